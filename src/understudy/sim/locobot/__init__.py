"""A LoCoBot in its arena."""
