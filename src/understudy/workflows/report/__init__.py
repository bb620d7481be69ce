"""One self-contained page: the data, what a clone learned from it, and how each driver did."""
