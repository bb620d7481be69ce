"""Obstacles in a depth image or a point cloud: whatever stands up from a flat floor."""

from __future__ import annotations

import math

import numpy as np

from understudy.config.robot import Mount
from understudy.control.obstacles.outline import Outline, on_floor
from understudy.control.obstacles.travel import Moment
from understudy.control.obstacles.view import Sight, View, sector_of
from understudy.messages import PointCloud2, Reading
from understudy.perception.decode import depth_samples
from understudy.perception.geometry import mount_matrix
from understudy.perception.points import Scan
from understudy.perception.rays import Rays

SECTORS = 360
COLUMNS, MOST_POINTS = 160, 20_000
"""About so much of an image or a cloud is looked at."""
LOWEST, SLOPE = 0.05, 0.04
"""The floor lies under so many metres, and so many more per metre, since no mount is exact."""
THICKNESS = 0.15
"""Metres behind a sector's nearest point within which its height is measured."""
PAST = 0.1
"""Metres past an obstacle's place that must be seen, for it to count as gone."""
BLIND = 0.5
"""With this share of the middle half of its columns showing nothing, a camera is blind."""
LEAST_VALID = 0.03
"""A column with a smaller share of valid pixels shows nothing, since a covered lens has specks."""
LEVEL = mount_matrix(Mount(xyz=(0, 0, 0.1), rpy=(-math.pi / 2, 0, -math.pi / 2)))
"""Stands in for a pose that is not known. Only what is at the camera's height then counts."""
FIELD_OF_VIEW = math.radians(70)
"""Stands in for a calibration that is not known."""


class DepthView(View):
    """Keeps the nearest obstacle in each degree, also once it has passed under the view."""

    def _sight(
        self, reading: Reading, earlier: np.ndarray, moment: Moment, outline: Outline
    ) -> Sight:
        is_cloud = isinstance(reading.message, PointCloud2)
        is_optical = not is_cloud or "optical" in reading.message.header.frame_id
        pose = LEVEL if is_optical and np.array_equal(reading.pose, np.eye(4)) else reading.pose
        planes = (Scan.of(reading) if is_cloud else _thinned(reading)).place(pose[:3])
        valid = np.isfinite(planes[0])
        points = planes[:, valid].T
        points = points[:: len(points) // MOST_POINTS + 1]
        points = points[~outline.is_own(points)]
        middle = np.array_split(valid.mean(axis=0) < LEAST_VALID, 4)[1:3]
        is_grid = is_optical and not (is_cloud and reading.message.height == 1)
        blind = not len(points) or (is_grid and np.concatenate(middle).mean() > BLIND)
        backwards = pose[0, 2 if is_optical else 0] < -0.5
        self.blind_ahead, self.blind_behind = blind and not backwards, blind and backwards

        sectors, distances, slopes = _as_seen(points, pose)
        lowest = _least(slopes, sectors)
        self.sees_behind = bool(lowest[SECTORS // 2] < math.inf)
        heights = points[:, 2]
        standing = (heights > LOWEST + SLOPE * distances) & (heights < outline.height)
        obstacles = _least(distances[standing], sectors[standing])
        nearest, furthest = obstacles[sectors], -_least(-distances, sectors)
        face = standing & (distances < nearest + THICKNESS)
        tops = -_least(-heights[face], sectors[face])
        chosen = standing & (distances == nearest)

        def replaces(old: np.ndarray, ages: np.ndarray) -> np.ndarray:
            sectors, distances, slopes = _as_seen(old, pose)
            # Floor up to a thing's foot is no sign that it has gone: the rest may be too near.
            is_shown = (obstacles[sectors] < math.inf) | (furthest[sectors] > distances + PAST)
            return is_shown & (slopes >= lowest[sectors])

        return Sight(np.column_stack([points[chosen, :2], tops[sectors[chosen]]]), replaces)


def _thinned(reading: Reading) -> Scan:
    if reading.info:
        scan = Scan.of(reading)
    else:
        samples = depth_samples(reading.message)
        focal = samples.shape[1] / 2 / math.tan(FIELD_OF_VIEW / 2)
        y, x = ((np.arange(size, dtype=np.float32) - size / 2) / focal for size in samples.shape)
        scan = Scan(Rays((x[None], y[:, None], np.ones((1, 1), np.float32))), samples)
    every = slice(None, None, max(scan.samples.shape[1] // COLUMNS, 1))
    return scan.crop(every, every)


def _as_seen(points: np.ndarray, pose: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the sector, level distance and elevation of N×3 points, from the sensor."""
    offsets = points - pose[:3, 3]
    places = on_floor(offsets)
    return sector_of(places, SECTORS), abs(places), np.arctan2(offsets[:, 2], abs(places))


def _least(values: np.ndarray, sectors: np.ndarray) -> np.ndarray:
    """Return the least value in each sector, or infinity."""
    least = np.full(SECTORS, math.inf)
    np.minimum.at(least, sectors, values)
    return least
