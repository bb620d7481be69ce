"""The `map` kind of model."""
