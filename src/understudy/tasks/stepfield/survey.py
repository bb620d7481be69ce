"""A height map of the lane, pieced together from range images.

The imager cannot see under the robot, so that ground must be remembered. Odometry gives only a
first guess at where a scan belongs, because tracks slip most where it matters.
"""

from __future__ import annotations

import math

import cv2
import numpy as np

from understudy.config import Settings
from understudy.errors import UnderstudyError
from understudy.messages import Snapshot
from understudy.perception.attitude import pose2d, roll_pitch
from understudy.perception.terrain import level_points
from understudy.tasks.stepfield.bearings import lane_heading, true_level, walls
from understudy.tasks.stepfield.relief import CELL, Relief

SHAPE = (140, 110)
HOME = np.array([50, 55])
"""The cell that the robot is kept in, by scrolling the map."""
SEARCH = 12
"""How many cells from where odometry puts it a scan may be matched."""
TRUST = 1e-6
"""The cost, in m² of mismatch, of each squared cell of that. It decides on a bare floor."""
MIN_POINTS = 500
WIDE_TURNS, FINE_TURNS = np.linspace(-1.2, 1.2, 121), np.linspace(-0.03, 0.03, 9)


class Survey:
    """Give it every snapshot in order. It starts afresh when one is not linked to the last."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self.pose = np.zeros(3)
        """The robot's x, y and yaw in the lane's frame, whose origin is where the map began."""
        self._heights = np.full(SHAPE, np.nan, np.float32)
        self._corner = np.zeros(2)
        self._walls = [-math.inf, math.inf]
        self._odometry: np.ndarray | None = None

    def update(self, snapshot: Snapshot) -> Relief:
        """Add a snapshot, and return the map with its gaps filled."""
        cloud = level_points(snapshot, self._settings)
        points = cloud[np.isfinite(cloud[..., 2])].T
        if points.shape[1] < MIN_POINTS:
            raise UnderstudyError(f"the range image has only {points.shape[1]} valid points")
        points = true_level(cloud, *roll_pitch(snapshot["imu"])).astype(np.float32) @ points
        odometry = np.array(pose2d(snapshot["odometry"].message))
        if snapshot.previous_action and self._odometry is not None:
            self._reckon(self._odometry, odometry)
        else:
            self._begin(points)
        self._odometry = odometry

        self.pose[2] = lane_heading(points, self.pose[2] + FINE_TURNS)
        cos, sin = math.cos(self.pose[2]), math.sin(self.pose[2])
        points[:2] = np.array([[cos, -sin], [sin, cos]], np.float32) @ points[:2]
        right, left = walls(points[1])
        # A wall that is hardly in view is still left out, by where it was last seen.
        low, high = np.subtract(self._walls, self.pose[1])
        low, high = (right if right > -math.inf else low), (left if left < math.inf else high)
        ground = points[:, (points[1] > low + CELL) & (points[1] < high - CELL)]
        self._scroll()
        shift, lift = _match(self._rasterise(ground), self._heights)
        self.pose[:2] += shift * CELL
        scan, old = self._rasterise(ground) + lift, self._heights
        self._heights = (np.fmax(scan, old) + np.fmin(scan, old)) / 2
        for side, wall in enumerate((right, left)):
            if math.isfinite(wall):
                self._walls[side] = self.pose[1] + wall
        (x, y), (right, left) = self._corner, self._walls
        return Relief(_fill(self._heights), (x, y), (right, left))

    def _begin(self, points: np.ndarray) -> None:
        self.pose = np.array([0, 0, lane_heading(points, WIDE_TURNS)])
        self._heights = np.full(SHAPE, np.nan, np.float32)
        self._corner, self._walls = -HOME * CELL, [-math.inf, math.inf]

    def _reckon(self, before: np.ndarray, after: np.ndarray) -> None:
        x, y, turn = after - before
        angle = self.pose[2] - before[2]
        cos, sin = math.cos(angle), math.sin(angle)
        self.pose += cos * x - sin * y, sin * x + cos * y, math.remainder(turn, math.tau)

    def _scroll(self) -> None:
        cells = np.round((self.pose[:2] - self._corner) / CELL - HOME)
        self._corner = self._corner + cells * CELL
        motion = np.array([[1, 0, -cells[1]], [0, 1, -cells[0]]])
        self._heights = cv2.warpAffine(
            self._heights, motion, SHAPE[::-1], flags=cv2.INTER_NEAREST, borderValue=math.nan
        )

    def _rasterise(self, points: np.ndarray) -> np.ndarray:
        """Return each cell's mean height, or NaN, for 3×N points about the robot."""
        row, column = np.rint((points[:2] + (self.pose[:2] - self._corner)[:, None]) / CELL)
        inside = (row >= 0) & (row < SHAPE[0]) & (column >= 0) & (column < SHAPE[1])
        index, size = (row * SHAPE[1] + column)[inside].astype(np.intp), SHAPE[0] * SHAPE[1]
        sums, counts = np.bincount(index, points[2, inside], size), np.bincount(index, None, size)
        return (sums / np.where(counts, counts, np.nan)).astype(np.float32).reshape(SHAPE)


def _match(scan: np.ndarray, heights: np.ndarray) -> tuple[np.ndarray, float]:
    """Return the shift in cells, and the lift in metres, that best lay a scan on the map."""
    ahead = np.s_[HOME[0] : -SEARCH, SEARCH:-SEARCH]
    scan, heights = scan[ahead], heights[HOME[0] - SEARCH :]
    new, old = np.nan_to_num(scan), np.nan_to_num(heights)
    in_new, in_old = (np.isfinite(each).astype(np.float32) for each in (scan, heights))

    def overlap(fixed: np.ndarray, moving: np.ndarray) -> np.ndarray:
        return cv2.matchTemplate(fixed, moving, cv2.TM_CCORR)

    count = overlap(in_old, in_new)
    if count.max() < MIN_POINTS:
        return np.zeros(2), 0.0
    count = count.clip(min=1)
    lift = (overlap(old, in_new) - overlap(in_old, new)) / count
    squares = overlap(old**2, in_new) - 2 * overlap(old, new) + overlap(in_old, new**2)
    cost = squares / count - lift**2 + TRUST * np.square(np.indices(count.shape) - SEARCH).sum(0)
    cost[count < count.max() / 3] = cost.max()
    row, column = np.add(np.unravel_index(cost[1:-1, 1:-1].argmin(), np.subtract(cost.shape, 2)), 1)
    best = (
        row + _vertex(cost[row - 1 : row + 2, column]),
        column + _vertex(cost[row, column - 1 : column + 2]),
    )
    return np.subtract(best, SEARCH), float(lift[row, column])


def _vertex(costs: np.ndarray) -> float:
    """Return where the parabola through three costs is least, in cells from the middle one."""
    before, middle, after = costs.tolist()
    return float(np.clip((before - after) / max(2 * (before - 2 * middle + after), 1e-9), -1, 1))


def _fill(heights: np.ndarray) -> np.ndarray:
    """Give a gap the lowest height near it, for what a post hides is lower than the post."""
    gaps = np.isnan(heights)
    if gaps.all():
        raise UnderstudyError("the range image shows no ground near the robot")
    lowest = cv2.erode(np.where(gaps, np.float32(1e3), heights), np.ones((5, 5), np.uint8))
    typical = np.float32(np.percentile(heights[~gaps], 20))
    return np.where(gaps, np.where(lowest < 1e3, lowest, typical), heights)
