"""Reaching a goal through clutter by lidar."""
