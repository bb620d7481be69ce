"""CASTER on NIST stepfields, in MuJoCo."""

import understudy.sim.mujoco  # noqa: F401  It chooses the renderer, before MuJoCo loads.
