"""Any differential, skid-steered or Ackermann base among obstacles, in MuJoCo."""

import understudy.sim.mujoco  # noqa: F401  It chooses the renderer, before MuJoCo loads.
