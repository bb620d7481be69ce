"""The ground as a grid of heights, and the part of it that matters to a tracked robot.

The lane's frame has x down the lane and y to its left. Metres, radians.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import NamedTuple, Sequence

import cv2
import numpy as np

CELL = 0.02
ROWS, ROW_PITCH, REARMOST = 28, 0.05, -0.375
STRIPS, STRIP_PITCH = 18, 0.045
"""A patch of ground turns with the robot. Its rows run from the tail, its strips from the right."""
UNIT = 0.2
"""A patch's heights are in this many metres."""

RIGHT_TRACK, BELLY, LEFT_TRACK = range(4, 6), range(6, 12), range(12, 14)
"""The strips under each part of a robot as wide as CASTER."""
LINES = np.array([-3, -1, 0, 1, 3])
"""The lines that are weighed, in strips to the left of the present one."""
BRIDGE = 4
"""A track spans the ground between posts up to this many rows to either side."""
SLOPES = np.linspace(-1, 1, 7, dtype=np.float32) * np.float32(ROW_PITCH / UNIT)

ROW_SIZE = STRIPS + 2 * len(LINES) + 1
_strips, _leans, _foulings, _rest = np.split(np.arange(ROW_SIZE), [STRIPS, -len(LINES) - 1, -1])
ROW_MIRROR = np.concatenate([_strips[::-1], _leans[::-1], _foulings[::-1], _rest])
ROW_SIGNS = np.where(np.isin(np.arange(ROW_SIZE), _leans), -1, 1)
"""A described row's mirror image is `row[ROW_MIRROR] * ROW_SIGNS`."""


class Pose(NamedTuple):
    """Where the robot's base is in the lane's frame, and how it lies."""

    x: float
    y: float
    z: float
    roll: float
    pitch: float
    yaw: float


@dataclass(frozen=True, eq=False)
class ElevationMap:
    """Heights with no gaps, between two walls."""

    heights: np.ndarray
    """X×Y float32."""
    corner: tuple[float, float]
    """Where the middle of cell [0, 0] is."""
    walls: tuple[float, float]
    """The y of the right and of the left wall, infinite where there is none."""

    @classmethod
    def smoothed(
        cls, heights: np.ndarray, corner: Sequence[float], walls: Sequence[float]
    ) -> ElevationMap:
        """Return the ground inside the walls, blurred so that a patch misses no post's edge."""
        lane = corner[1] + CELL * np.arange(heights.shape[1])
        inside = np.flatnonzero((lane > walls[0] + CELL) & (lane < walls[1] - CELL))
        blurred = cv2.GaussianBlur(heights[:, inside], (3, 3), 0.6)
        return cls(blurred, (corner[0], lane[inside[0]]), (walls[0], walls[1]))

    def patch(self, pose: Pose) -> np.ndarray:
        """Return ROWS×STRIPS heights above the robot's base. The map's edge goes on for ever."""
        cos, sin = math.cos(pose.yaw), math.sin(pose.yaw)
        rightmost = -STRIP_PITCH * (STRIPS - 1) / 2
        x = pose.x - self.corner[0] + cos * REARMOST - sin * rightmost
        y = pose.y - self.corner[1] + sin * REARMOST + cos * rightmost
        to_map = [[STRIP_PITCH * cos, ROW_PITCH * sin, y], [-STRIP_PITCH * sin, ROW_PITCH * cos, x]]
        ground = cv2.warpAffine(
            self.heights,
            np.array(to_map) / CELL,
            (STRIPS, ROWS),
            flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
            borderMode=cv2.BORDER_REPLICATE,
        )
        return (ground - np.float32(pose.z)) / np.float32(UNIT)


def describe(patches: np.ndarray) -> np.ndarray:
    """Return N×ROWS×ROW_SIZE for N patches.

    A row holds its heights; for each line, how far the tracks would lean there, and how far the
    ground would stand into the belly; and the height of the tracks on the present line.
    """
    ground = np.ascontiguousarray(patches.clip(-2.5, 2.5).T)
    right, left = (_taut(ground[np.add.outer(t, LINES)].max(0)) for t in (RIGHT_TRACK, LEFT_TRACK))
    under = (np.arange(len(BELLY), dtype=np.float32)[:, None, None, None] + 1.6) / 8.2
    fouling = (ground[np.add.outer(BELLY, LINES)] - right - under * (left - right)).max(axis=0)
    level = (left + right)[LINES == 0] / 2
    return np.concatenate([ground, 1.5 * (left - right), 3 * fouling.clip(min=-0.1), level]).T


def _taut(posts: np.ndarray) -> np.ndarray:
    """Return the upper hull of lines×ROWS×N heights: the lowest of the slopes that clear them."""
    padded = np.pad(posts, ((0, 0), (BRIDGE, BRIDGE), (0, 0)), mode="edge")
    clear = np.full(1, -np.inf, np.float32)
    for offset in range(-BRIDGE, BRIDGE + 1):
        shifted = padded[:, BRIDGE + offset :][:, :ROWS]
        clear = np.maximum(clear, shifted - offset * SLOPES[:, None, None, None])
    return clear.min(axis=0)
