"""Seeded tracks, in the wheeled simulator."""

import understudy.sim.mujoco  # noqa: F401  It chooses the renderer, before MuJoCo loads.
