"""Each module is one node, and its `main` is what nodes/ runs."""
