"""An elevation map of the lane, pieced together from range images.

The imager cannot see under the robot, so that ground must be remembered. Odometry gives only a
first guess at where a scan belongs, because tracks slip most where it matters. The scan is then
matched to the map, whatever the shape of the ground.
"""

from __future__ import annotations

import math

import cv2
import numpy as np

from understudy.config import Settings
from understudy.errors import UnderstudyError
from understudy.messages import Snapshot
from understudy.perception.attitude import pose2d, roll_pitch
from understudy.perception.geometry import rotation_matrix
from understudy.tasks.stepfield.mapping.alignment import lane_heading, true_tilt, walls
from understudy.tasks.stepfield.mapping.elevation import CELL, ElevationMap, Pose
from understudy.tasks.stepfield.terrain import level_points

SHAPE = (140, 110)
HOME = np.array([50, 55])
"""The cell that the robot is kept in, by scrolling the map."""
SEARCH = 12
"""How many cells from where odometry puts it a scan may be matched."""
TRUST = 1e-6
"""The cost, in m² of mismatch, of each squared cell of that. It decides on a bare floor."""
MIN_POINTS = 500
WIDE_TURNS, FINE_TURNS = np.linspace(-1.2, 1.2, 121), np.linspace(-0.03, 0.03, 9)


class Mapper:
    """Give it every snapshot in order. It starts afresh when one is not linked to the last."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._pose = np.zeros(3)
        """The robot's x, y and yaw in the lane's frame, whose origin is where the map began."""
        self._z = 0.0
        self._heights = np.full(SHAPE, np.nan, np.float32)
        self._corner = np.zeros(2)
        self._walls = [-math.inf, math.inf]
        self._odometry: np.ndarray | None = None

    def update(self, snapshot: Snapshot) -> tuple[ElevationMap, Pose]:
        """Add a snapshot. Return the map with its gaps filled, and the robot's place on it."""
        if not snapshot.previous_action:
            self._odometry = None  # Now, in case this step fails and the next is linked to it.
        cloud = level_points(snapshot, self._settings)
        planes = np.moveaxis(cloud, -1, 0).reshape(3, -1)
        points = planes.compress(np.isfinite(planes[2]), axis=1)
        if points.shape[1] < MIN_POINTS:
            raise UnderstudyError(f"the range image has only {points.shape[1]} valid points")
        felt = roll_pitch(snapshot["imu"])
        seen = true_tilt(cloud, *felt)
        squared = (rotation_matrix(*seen) @ rotation_matrix(*felt).T).astype(np.float32) @ points
        odometry = np.array(pose2d(snapshot["odometry"].message))
        if self._odometry is not None:
            self._reckon(self._odometry, odometry)
        else:
            self._begin(squared)
        self._odometry = odometry

        # Only ground with upright, straight faces can be trusted to have level ones too.
        heading = lane_heading(squared, self._pose[2] + FINE_TURNS)
        roll, pitch = felt if heading is None else seen
        if heading is not None:
            points, self._pose[2] = squared, heading
        cos, sin = math.cos(self._pose[2]), math.sin(self._pose[2])
        points[:2] = np.array([[cos, -sin], [sin, cos]], np.float32) @ points[:2]
        right, left = (-math.inf, math.inf) if heading is None else walls(points[1])
        # A wall that is hardly in view is still left out, by where it was last seen.
        low, high = np.subtract(self._walls, self._pose[1])
        low, high = (right if right > -math.inf else low), (left if left < math.inf else high)
        ground = points.compress((points[1] > low + CELL) & (points[1] < high - CELL), axis=1)
        self._scroll()
        shift, self._z = _match(self._rasterise(ground), self._heights) or (np.zeros(2), self._z)
        self._pose[:2] += shift * CELL
        scan, old = self._rasterise(ground) + self._z, self._heights
        self._heights = (np.fmax(scan, old) + np.fmin(scan, old)) / 2
        x, y, yaw = self._pose.tolist()
        for side, (wall, outwards) in enumerate([(right, -1), (left, 1)]):
            if math.isfinite(wall):
                self._walls[side] = y + wall
            elif outwards * (self._walls[side] - y) < 0:  # The robot has gone round its end.
                self._walls[side] = outwards * math.inf
        elevation = ElevationMap.smoothed(_fill(self._heights), self._corner.tolist(), self._walls)
        return elevation, Pose(x, y, self._z, roll, pitch, yaw)

    def _begin(self, points: np.ndarray) -> None:
        self._pose, self._z = np.array([0, 0, lane_heading(points, WIDE_TURNS) or 0.0]), 0.0
        self._heights = np.full(SHAPE, np.nan, np.float32)
        self._corner, self._walls = -HOME * CELL, [-math.inf, math.inf]

    def _reckon(self, before: np.ndarray, after: np.ndarray) -> None:
        x, y, turn = after - before
        angle = self._pose[2] - before[2]
        cos, sin = math.cos(angle), math.sin(angle)
        self._pose += cos * x - sin * y, sin * x + cos * y, math.remainder(turn, math.tau)

    def _scroll(self) -> None:
        cells = np.round((self._pose[:2] - self._corner) / CELL - HOME)
        self._corner = self._corner + cells * CELL
        motion = np.array([[1, 0, -cells[1]], [0, 1, -cells[0]]])
        self._heights = cv2.warpAffine(
            self._heights, motion, SHAPE[::-1], flags=cv2.INTER_NEAREST, borderValue=math.nan
        )

    def _rasterise(self, points: np.ndarray) -> np.ndarray:
        """Return each cell's mean height, or NaN, for 3×N points about the robot."""
        row, column = np.rint((points[:2] + (self._pose[:2] - self._corner)[:, None]) / CELL)
        inside = (row >= 0) & (row < SHAPE[0]) & (column >= 0) & (column < SHAPE[1])
        index, size = (row * SHAPE[1] + column)[inside].astype(np.intp), SHAPE[0] * SHAPE[1]
        sums, counts = np.bincount(index, points[2, inside], size), np.bincount(index, None, size)
        return (sums / np.where(counts, counts, np.nan)).astype(np.float32).reshape(SHAPE)


def _match(scan: np.ndarray, heights: np.ndarray) -> tuple[np.ndarray, float] | None:
    """Return the shift in cells and lift in metres that best lay a scan on the map, if any do."""
    ahead = np.s_[HOME[0] : -SEARCH, SEARCH:-SEARCH]
    scan, heights = scan[ahead], heights[HOME[0] - SEARCH :]
    new, old = np.nan_to_num(scan), np.nan_to_num(heights)
    in_new, in_old = (np.isfinite(each).astype(np.float32) for each in (scan, heights))

    def overlap(fixed: np.ndarray, moving: np.ndarray) -> np.ndarray:
        return cv2.matchTemplate(fixed, moving, cv2.TM_CCORR)

    count = overlap(in_old, in_new)
    if count.max() < MIN_POINTS:
        return None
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
    known = np.where(gaps, np.float32(np.inf), heights)
    beside, around = (cv2.erode(known, np.ones((side, side), np.uint8)) for side in (3, 9))
    # A lost pixel leaves a speck, on a post as often as not. A shadow is wider.
    speck = cv2.boxFilter(gaps.view(np.uint8), -1, (3, 3), normalize=False) <= 3
    lowest = np.where(speck, beside, around)
    typical = np.float32(np.percentile(heights[~gaps], 20))
    return np.where(gaps, np.where(lowest < 1e3, lowest, typical), heights)
