"""The robot's own motion. No model takes it unasked, since one that copies it never sets off."""

from __future__ import annotations

import numpy as np

from understudy.encoders.encoder import Encoder
from understudy.errors import UnderstudyError
from understudy.messages import Snapshot


class SpeedEncoder(Encoder):
    """The forward speed in m/s and the turn rate in rad/s that odometry reports."""

    name = "speed"
    can_be_novel = False

    @property
    def shape(self) -> tuple[int, ...]:
        return (2,)

    @property
    def streams(self) -> tuple[str, ...]:
        return ("odometry",)

    def encode(self, snapshot: Snapshot) -> np.ndarray:
        twist = snapshot["odometry"].message.twist.twist
        speeds = np.array([twist.linear.x, twist.angular.z], self.dtype)
        if not np.isfinite(speeds).all():
            raise UnderstudyError("the odometry's speeds are not finite")
        return speeds

    def mirror(self, samples: np.ndarray) -> np.ndarray:
        return samples * np.array([1, -1], samples.dtype)
