"""A LoCoBot in its arena, in MuJoCo."""

import understudy.sim.mujoco  # noqa: F401  It chooses the renderer, before MuJoCo loads.
