"""From sensor messages to pixels, points and poses."""
