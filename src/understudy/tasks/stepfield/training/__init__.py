"""A small network on the remembered map of the lane."""
