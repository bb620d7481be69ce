"""Measuring how well a policy drives."""
