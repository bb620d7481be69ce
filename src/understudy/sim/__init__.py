"""MuJoCo stand-ins for the robots."""
