"""What the scripted expert knows of its surroundings, and the way through them. Metres, radians."""

from __future__ import annotations

import math

import cv2
import numpy as np
from scipy.ndimage import map_coordinates

from understudy.perception.laser import Beams
from understudy.state import Pose2D
from understudy.tasks.navigate.grid import cost_to_go

CELL, FINE = 0.1, 4
"""A way is found over cells of this size, and clearance measured on FINE×FINE parts of each."""
BEHIND, AHEAD, ASIDE = 2.0, 4.5, 3.5
"""How far the plan reaches, with the goal straight ahead."""
AROUND = np.moveaxis(
    np.mgrid[-BEHIND : AHEAD + CELL / 2 : CELL, -ASIDE : ASIDE + CELL / 2 : CELL], 0, -1
)
REACH = math.hypot(AHEAD, ASIDE)
UNSEEN = 0.7
"""What a metre through ground that the scan does not show costs, on top of the metre itself."""
NARROW = 40.0
"""The same for a metre where the robot does not fit. It is finite, so there is always a way."""
SURFACE = 0.1
"""A remembered return that lies no further than this behind a new one is the same thing."""
MAX_REMEMBERED = 4000


class Returns:
    """The last scan's returns, and those of earlier scans that are now out of sight."""

    def __init__(self) -> None:
        self._fixed = np.empty((0, 2))
        """In the odometry frame."""

    def update(self, beams: Beams, pose: Pose2D) -> np.ndarray:
        """Take in a scan. Return every point, as N×2 in the base frame."""
        old = turned(self._fixed - pose[:2], -pose.yaw)
        points = np.vstack([beams.points[:, :2], old[depth_behind(beams, old) > SURFACE]])
        points = points[np.hypot(*points.T) < REACH][:MAX_REMEMBERED]
        self._fixed = turned(points, pose.yaw) + pose[:2]
        return points


class Plan:
    """The cost of getting to the goal from each place nearby. Places are in the base frame."""

    def __init__(
        self, points: np.ndarray, beams: Beams, goal: np.ndarray, half_width: float
    ) -> None:
        # The grid faces the goal, so that the plan stays the same as the robot turns.
        self._bearing, self._half_width = math.atan2(goal[1], goal[0]), half_width
        empty = np.ones(FINE * np.array(AROUND.shape[:2]), np.uint8)
        cells = np.rint(FINE * self._cells(points)).astype(int)
        empty[tuple(cells[((cells >= 0) & (cells < empty.shape)).all(axis=1)].T)] = 0
        self._clearance = CELL / FINE * cv2.distanceTransform(empty, cv2.DIST_L2, 5)

        unseen = depth_behind(beams, turned(AROUND, self._bearing)) > 0
        costs = self.cost(self._clearance[::FINE, ::FINE]) + UNSEEN * unseen
        left = np.hypot(AROUND[..., 0] - math.hypot(*goal), AROUND[..., 1])
        ends = left <= max(left.min(), CELL)
        ends[-1] = True  # The way may go on past the far edge.
        self._to_go = cost_to_go(CELL * costs, np.where(ends, (1 + UNSEEN) * left, np.inf))

    def cost(self, clearance: np.ndarray) -> np.ndarray:
        """Return what a metre costs at some distance from the nearest obstacle."""
        spare = clearance - self._half_width
        return (
            1 + 8 * np.exp(-np.maximum(spare, 0) / 0.13) + NARROW * np.clip(2 - spare / 0.04, 0, 2)
        )

    def clearance(self, places: np.ndarray) -> np.ndarray:
        """Return how far each place is from the nearest point."""
        return _sample(self._clearance, FINE * self._cells(places))

    def to_go(self, places: np.ndarray) -> np.ndarray:
        """Return the least cost of going on from each place."""
        return _sample(self._to_go, self._cells(places))

    def _cells(self, places: np.ndarray) -> np.ndarray:
        return (turned(places, -self._bearing) + np.array([BEHIND, ASIDE])) / CELL


def turned(points: np.ndarray, angle: float) -> np.ndarray:
    """Return …×2 points turned anticlockwise about the origin."""
    cos, sin = math.cos(angle), math.sin(angle)
    return points @ np.array([[cos, sin], [-sin, cos]])


def depth_behind(beams: Beams, places: np.ndarray) -> np.ndarray:
    """Return how far each place lies beyond its beam's return; inf if no beam goes there."""
    x, y = np.moveaxis(places - beams.origin[:2], -1, 0)
    bearings, own = np.arctan2(y, x), beams.bearings
    order = np.argsort(own)
    beam = order[np.searchsorted(own[order], bearings).clip(max=len(own) - 1)]
    ranges = np.where(beams.no_return, beams.range_max, np.maximum(beams.ranges, 0))
    covered = abs(own[beam] - bearings) <= 1.5 * beams.step
    return np.where(covered, np.hypot(x, y) - ranges[beam], np.inf)


def _sample(grid: np.ndarray, cells: np.ndarray) -> np.ndarray:
    return map_coordinates(grid, np.moveaxis(cells, -1, 0), order=1, mode="nearest")
