"""Turning bags of continuous driving, recorded by other tools, into episodes."""
