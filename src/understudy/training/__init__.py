"""Turning demonstrations into models."""
