"""Measuring what a ruler cannot, from a robot that stands still on a flat, level floor."""
