"""Finding a coloured block on the floor, and the room there is to drive.

Points are H×W×3 metres, aligned with the colour image: x forward, y left, z above the floor.
"""

from __future__ import annotations

import math
from dataclasses import dataclass

import cv2
import numpy as np

from understudy.errors import UnderstudyError
from understudy.tasks.pick.options import Block

MAX_BLOBS = 20
FLOOR_TOLERANCE = 0.05
"""How far from z = 0 a rough calibration may put the floor."""
OBSTACLE_HEIGHTS = (0.08, 0.7)
"""Taller than any block, and low enough for the robot to hit."""
NOSE = 0.18
"""Whatever is less far ahead than the front of the base is the robot itself."""
STRAY_POINTS = 10
"""This many points in the way are taken for the depth camera's speckle."""
ANGLES = np.radians(np.arange(-45, 45, 2))


@dataclass(frozen=True)
class Sighting:
    """Where the block lies."""

    x: float
    y: float
    yaw: float
    """The direction of one of its sides, within an eighth of a turn of straight ahead."""

    @property
    def bearing(self) -> float:
        """Radians to the left of straight ahead."""
        return math.atan2(self.y, self.x)


def blobs(rgb: np.ndarray, block: Block) -> list[np.ndarray]:
    """Return an H×W mask for each patch of the block's colour, largest first."""
    hsv = cv2.cvtColor(rgb, cv2.COLOR_RGB2HSV)
    # OpenCV counts hue in steps of two degrees.
    off_hue = np.abs((np.arange(256) * 2 - block.hue + 180) % 360 - 180)
    right_hue = cv2.LUT(hsv[..., 0], (off_hue <= block.hue_tolerance).astype(np.uint8))
    least = (0, math.ceil(block.min_saturation * 255), math.ceil(block.min_value * 255))
    mask = right_hue & cv2.inRange(hsv, least, (255, 255, 255))
    _, labels, stats, _ = cv2.connectedComponentsWithStats(mask)
    areas = stats[1:, cv2.CC_STAT_AREA]
    largest = np.argsort(-areas)[:MAX_BLOBS]
    return [labels == index + 1 for index in largest if areas[index] >= block.min_area * mask.size]


def find_block(rgb: np.ndarray, points: np.ndarray, block: Block) -> Sighting | None:
    """Return the largest patch of the block's colour that has its size and lies on the floor."""
    if rgb.shape[:2] != points.shape[:2]:
        raise UnderstudyError(
            f"the colour image is {rgb.shape[1]}×{rgb.shape[0]} and the depth image "
            f"{points.shape[1]}×{points.shape[0]}; use depth that is aligned to colour"
        )
    for mask in blobs(rgb, block):
        patch = points[mask]
        patch = patch[np.isfinite(patch[:, 2])]
        if len(patch) < block.min_area * mask.size / 2:
            continue
        low, high = np.quantile(patch, (0.1, 0.9), axis=0)
        on_floor = -FLOOR_TOLERANCE < high[2] < block.size + FLOOR_TOLERANCE
        if on_floor and 0.25 < max(high - low) / block.size < 2.5:
            top = patch[patch[:, 2] > high[2] - block.size / 4, :2]
            return _fit_square(top, block.size, cut_off=bool(mask[-1].any()))
    return None


def clear_ahead(points: np.ndarray, half_width: float) -> float:
    """Return how far ahead a lane is seen to be free. Floor that is not seen is not free."""
    x, y, z = np.moveaxis(points, -1, 0)
    lane = (np.abs(y) < half_width) & (x > NOSE)
    floor = np.sort(x[lane & (np.abs(z) < FLOOR_TOLERANCE)])
    walls = np.sort(x[lane & (z > OBSTACLE_HEIGHTS[0]) & (z < OBSTACLE_HEIGHTS[1])])
    seen = floor[-STRAY_POINTS] if len(floor) > STRAY_POINTS else 0.0
    return float(min(seen, walls[STRAY_POINTS]) if len(walls) > STRAY_POINTS else seen)


def _fit_square(top: np.ndarray, size: float, cut_off: bool) -> Sighting:
    """Fit the top face's N×2 points by its two far sides, which the image's edge cuts last."""
    # Depth cameras smear an edge along the ray, which leaves points far behind the block.
    distances = np.linalg.norm(top - np.median(top, axis=0), axis=1)
    top = top[distances <= max(size, np.median(distances))]
    cos, sin = np.cos(ANGLES), np.sin(ANGLES)
    sides = np.stack([np.stack([cos, sin], -1), np.stack([-sin, cos], -1)], 1)
    sides[sides[..., 0] < 0] *= -1
    along = sides @ top.T
    # Along its own sides, a square reaches least far beyond its points' mean.
    best = np.argmin((along.max(axis=-1) - along.mean(axis=-1)).sum(axis=-1))
    near, far = np.quantile(along[best], (0.02, 0.98), axis=-1)
    middle = far - 0.48 * size if cut_off else (near + far) / 2
    x, y = middle @ sides[best]
    return Sighting(float(x), float(y), float(ANGLES[best]))
