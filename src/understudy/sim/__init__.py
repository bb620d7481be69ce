"""MuJoCo stand-ins for the robots."""

import os

# Software rendering needs no display or GPU, and gives the same pixels on every machine.
os.environ.setdefault("MUJOCO_GL", "osmesa")
