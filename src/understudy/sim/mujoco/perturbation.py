"""A simulator that is wrong on purpose, to show how much a result hangs on its being right."""

from __future__ import annotations

import math
from dataclasses import dataclass

import mujoco


@dataclass(frozen=True)
class Perturbation:
    """How a world departs from the one that every recording is made in."""

    friction: float = 1.0
    mass: float = 1.0
    noise: float = 1.0
    """Factors on every friction coefficient, every mass, and every sensor's deviation."""
    camera_shift: float = 0.0
    camera_tilt: float = 0.0
    """Metres to its right and radians further down than the robot believes each camera is."""
    delay: float = 0.0
    """Further seconds before a wheeled base obeys a command."""

    def apply(self, model: mujoco.MjModel, data: mujoco.MjData) -> None:
        """Change a new model's friction and masses."""
        if self != NOMINAL:
            model.geom_friction *= self.friction
            model.body_mass *= self.mass
            model.body_inertia *= self.mass
            extent = model.stat.extent  # It sets the cameras' clipping planes.
            mujoco.mj_setConst(model, data)
            model.stat.extent = extent


NOMINAL = Perturbation()
CASTER = Perturbation(0.8, 1.15, 2.0, camera_shift=0.02, camera_tilt=math.radians(2))
LOCOBOT = CASTER
WHEELED = Perturbation(0.6, 1.15, 2.0, camera_shift=0.01, camera_tilt=math.radians(1), delay=0.04)
