"""How CASTER's sensors err. The sizes are plausible for their kind, not measured on the robot."""

from __future__ import annotations

import math
from typing import Iterator, Sequence

import numpy as np

from understudy.state import Pose2D

RANGE_NOISE = 0.004
"""The standard deviation of a depth, per metre of depth."""
MAX_RANGE = 7.5
DROPOUT, EDGE_DROPOUT, EDGE = 0.01, 0.3, 0.05
"""The chance that a pixel is lost: anywhere, and where depth jumps by `EDGE` metres."""
PIXEL_NOISE = 2
ACCELEROMETER_NOISE, ACCELEROMETER_LAG = 0.05, 0.06
"""Its standard deviation in m/s², and the time constant of its low-pass filter."""
GYRO_BIAS, GYRO_WALK = 5e-4, 1e-3
"""Standard deviations of a run's steady drift in rad/s, and of its random walk in rad/√s."""


def deviates(random: np.random.Generator, scale: float) -> Iterator[float]:
    """Yield normal numbers of deviation `scale`. Drawing them singly would cost far more."""
    while True:
        yield from (scale * random.standard_normal(1024)).tolist()


def noisy_depth(depth: np.ndarray, random: np.random.Generator, scale: float) -> np.ndarray:
    """Return H×W metres as a time-of-flight imager gives them, with NaN for lost pixels."""
    edge = np.zeros(depth.shape, bool)
    edge[1:] = abs(np.diff(depth, axis=0)) > EDGE
    edge[:, 1:] |= abs(np.diff(depth, axis=1)) > EDGE
    lost = random.random(depth.shape, np.float32) < np.where(edge, EDGE_DROPOUT, DROPOUT)
    measured = depth * (1 + scale * RANGE_NOISE * random.standard_normal(depth.shape, np.float32))
    return np.where(lost | (depth > MAX_RANGE), np.nan, measured)


def noisy_colour(rgb: np.ndarray, random: np.random.Generator, scale: float) -> np.ndarray:
    """Return H×W×3 uint8 with grain, so that no two frames are the same."""
    most = round(scale * PIXEL_NOISE)
    grain = random.integers(-most, most + 1, rgb.shape, np.int16)
    return (rgb + grain).clip(0, 255).astype(np.uint8)


class Accelerometer:
    """Feels the robot's jolts as well as gravity."""

    def __init__(self, errors: Iterator[float]) -> None:
        """`errors` are from `deviates`."""
        self.force = (0.0, 0.0, 0.0)
        """Specific force in m/s²."""
        self._errors, self._smooth = errors, self.force

    def update(self, force: Sequence[float], seconds: float) -> None:
        """Sample the true specific force, `seconds` after the last time."""
        share, errors = -math.expm1(-seconds / ACCELEROMETER_LAG), self._errors
        x, y, z = self._smooth
        x, y, z = self._smooth = (
            x + (force[0] - x) * share,
            y + (force[1] - y) * share,
            z + (force[2] - z) * share,
        )
        self.force = (
            x + ACCELEROMETER_NOISE * next(errors),
            y + ACCELEROMETER_NOISE * next(errors),
            z + ACCELEROMETER_NOISE * next(errors),
        )


class DeadReckoning:
    """Odometry: distance from the tracks, which count on when they slip, and a gyro's heading."""

    def __init__(self, errors: Iterator[float], yaw: float) -> None:
        """`yaw` is the true heading at which the odometry reads zero."""
        self.pose = Pose2D(0.0, 0.0, 0.0)
        self._errors = errors
        self._error, self._bias = -yaw, GYRO_BIAS * next(errors)

    def update(self, speed: float, yaw: float, seconds: float) -> None:
        """Account for the tracks' mean `speed` over a time that ended at the true heading `yaw`."""
        self._error += self._bias * seconds + GYRO_WALK * math.sqrt(seconds) * next(self._errors)
        heading, run = math.remainder(yaw + self._error, math.tau), speed * seconds
        x, y, _ = self.pose
        self.pose = Pose2D(x + run * math.cos(heading), y + run * math.sin(heading), heading)
