"""A LaserScan as real drivers send it, in the base frame. Metres and radians, REP 117."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from understudy.errors import UnderstudyError
from understudy.messages import LaserScan, Reading

SHORTEST = 1e-6
MAX_BEAMS = 100_000
MAX_SPAN = 1.05 * math.tau
"""Some drivers repeat a few beams of a full turn. More than this is a scan in degrees."""


@dataclass(frozen=True, eq=False)
class Beams:
    """One scan's beams in the base frame, in the message's order."""

    origin: np.ndarray
    """The scanner's x, y and z."""
    directions: np.ndarray
    """N×3 unit vectors."""
    ranges: np.ndarray
    """N distances from the scanner, as `ranges` gives them."""
    range_min: float
    range_max: float
    step: float
    """The angle between two neighbours, which is never negative."""

    @property
    def returned(self) -> np.ndarray:
        """Which beams met something at a known distance."""
        return np.isfinite(self.ranges)

    @property
    def too_close(self) -> np.ndarray:
        """Which beams met something nearer than `range_min`. Few drivers say so."""
        return self.ranges == -np.inf

    @property
    def no_return(self) -> np.ndarray:
        """Which beams tell nothing: what lies there may be far, near, black or glass."""
        return ~(self.ranges < np.inf)

    @property
    def bearings(self) -> np.ndarray:
        """Each beam's direction, anticlockwise from the robot's front, from -π to π."""
        return np.arctan2(self.directions[:, 1], self.directions[:, 0])

    @property
    def points(self) -> np.ndarray:
        """M×3 places where something is. What is too close is put at `range_min`."""
        (met,) = (self.ranges < np.inf).nonzero()
        planes = self.directions.T.take(met, axis=1)  # NumPy is far quicker on 3×M.
        planes *= np.maximum(self.ranges.take(met), self.range_min)
        planes += self.origin[:, None]
        return planes.T


def beams(reading: Reading) -> Beams:
    """Return a scan's beams, however the scanner is mounted."""
    scan, pose = reading.message, reading.pose
    distances = ranges(scan)
    turn = tuple(pose[:3, :2].ravel().tolist())
    directions = _directions(scan.angle_min, scan.angle_increment, len(distances), turn)
    return Beams(
        pose[:3, 3], directions, distances,
        scan.range_min, scan.range_max, abs(scan.angle_increment),
    )  # fmt: skip


def ranges(scan: LaserScan) -> np.ndarray:
    """Return the ranges by REP 117: -inf too close, +inf nothing in range, and NaN unknown.

    A driver's 0, or an error code below `range_min`, is unknown.
    """
    _check(scan)
    metres = np.array(scan.ranges, np.float32)
    metres[(metres < max(scan.range_min, SHORTEST)) & (metres != -np.inf)] = np.nan
    metres[metres > scan.range_max] = np.inf
    return metres


@lru_cache(maxsize=16)
def _directions(first: float, step: float, count: int, turn: tuple[float, ...]) -> np.ndarray:
    """`turn` holds the scanner's x and y axes in the base frame."""
    turned = first + step * np.arange(count)
    planes = np.reshape(turn, (3, 2)) @ np.stack([np.cos(turned), np.sin(turned)])
    planes.flags.writeable = False
    return planes.T


def _check(scan: LaserScan) -> None:
    if not isinstance(scan, LaserScan):
        raise UnderstudyError(f"expected sensor_msgs/LaserScan, not {scan.__msgtype__}")
    count, step = len(scan.ranges), scan.angle_increment
    if not 2 <= count <= MAX_BEAMS:
        raise UnderstudyError(f"the scan has {count} beams, and needs 2 to {MAX_BEAMS:,}")
    if not (math.isfinite(scan.angle_min) and 0 < abs(step) * (count - 1) <= MAX_SPAN):
        raise UnderstudyError(
            f"the scan's {count} beams start at {scan.angle_min:g} and are {step:g} apart; "
            "angles must be radians, and span at most a turn"
        )
    if not 0 <= scan.range_min < scan.range_max:
        raise UnderstudyError(
            f"the scan's range_min is {scan.range_min:g} and its range_max {scan.range_max:g}, "
            "so no range is valid"
        )
