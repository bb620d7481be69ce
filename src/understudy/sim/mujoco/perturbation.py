"""A simulator that is wrong on purpose, to show how much a result hangs on its being right."""

from __future__ import annotations

import math
from dataclasses import astuple, dataclass

import mujoco
import numpy as np

VARIATION = 0.75
"""How far a random perturbation may go towards its limit, which thus stays a test of the unseen."""


@dataclass(frozen=True)
class Perturbation:
    """How a world departs from the nominal one."""

    friction: float = 1.0
    mass: float = 1.0
    noise: float = 1.0
    """Factors on every friction coefficient, every mass, and every sensor's deviation."""
    camera_shift: float = 0.0
    camera_tilt: float = 0.0
    """Metres to its right and radians further down than the robot believes each camera is."""
    delay: float = 0.0
    """Further seconds before a wheeled base obeys a command."""

    @classmethod
    def random(cls, random: np.random.Generator, limit: Perturbation) -> Perturbation:
        """Return one that errs either way, in each respect by less than `limit` does."""
        nominal = np.array(astuple(NOMINAL))
        shares = random.uniform(-VARIATION, VARIATION, len(nominal))
        return cls(*(nominal + shares * (astuple(limit) - nominal)).tolist())

    def apply(self, model: mujoco.MjModel, data: mujoco.MjData) -> None:
        """Change a model's friction and masses from their nominal values."""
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
