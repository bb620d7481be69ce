"""Finding the object to pick by its colour and its dimensions, and the room there is to drive.

Points are H×W×3 metres, aligned with the colour image: x forward, y left, z above the floor.
"""

from __future__ import annotations

import math
from dataclasses import dataclass

import cv2
import numpy as np

from understudy.errors import UnderstudyError
from understudy.tasks.pick.options import MAX_HEIGHT, Block

MAX_BLOBS = 20
FLOOR_TOLERANCE = 0.05
"""How far from z = 0 a rough calibration may put the floor."""
OBSTACLE_HEIGHTS = (MAX_HEIGHT + 0.01, 0.7)
"""Taller than any block, and low enough for the robot to hit."""
CLUTTER_HEIGHT, CLUTTER_RANGE = 0.018, 0.65
"""Depth tells a thing this low from the floor only within this range."""
NOSE = 0.18
"""Whatever is less far ahead than the front of the base is the robot itself."""
STRAY_POINTS = 10
"""This many points in the way are taken for the depth camera's speckle."""
ANGLES = np.radians(np.arange(-45, 45, 2))
SHADE, GLARE, CLIPPED = 0.4, 0.7, 245
"""The share of its value that a colour keeps in shade, and of its saturation if overexposed."""
DEPTH_ERROR = 0.007
"""What depth may add to or take from a side or a height at 1 m. It grows with the range squared."""
SMALLER, LARGER = 0.55, 1.4
"""How a thing's dimensions may compare with the block's."""
OBLONG = 1.25
"""A block that is so many times longer than wide must be gripped across its length."""


@dataclass(frozen=True)
class Sighting:
    """Where the block lies."""

    x: float
    y: float
    yaw: float
    """The direction of its length."""
    whole: bool = True
    """If the image's edge cuts it, it may be the corner of something larger."""

    @property
    def bearing(self) -> float:
        """Radians to the left of straight ahead."""
        return math.atan2(self.y, self.x)


def blobs(rgb: np.ndarray, block: Block, any_light: bool = False) -> list[np.ndarray]:
    """Return an H×W mask for each patch of the block's colour, largest first.

    `any_light` allows for shade and glare, and finds so much else that depth must check each patch.
    """
    return _patches(_coloured(rgb, block, any_light), block)


def find_block(rgb: np.ndarray, points: np.ndarray, block: Block) -> Sighting | None:
    """Return the largest thing on the floor that has the block's colour and its dimensions."""
    if rgb.shape[:2] != points.shape[:2]:
        raise UnderstudyError(
            f"the colour image is {rgb.shape[1]}×{rgb.shape[0]} and the depth image "
            f"{points.shape[1]}×{points.shape[0]}; use depth that is aligned to colour"
        )
    coloured = _coloured(rgb, block, any_light=True)
    if coloured.mean() > 0.1:  # The floor has the block's colour, so only height tells them apart.
        coloured &= points[..., 2] > block.dimensions[2] / 3
    sightings = (_measure(mask, points, block) for mask in _patches(coloured, block))
    return max(filter(None, sightings), key=lambda sighting: sighting.whole, default=None)


def symmetry(block: Block) -> float:
    """Return the least turn that leaves the block as easy to grip."""
    length, width, _ = block.dimensions
    return math.pi if length > OBLONG * width else math.pi / 2


def clear_ahead(points: np.ndarray, half_width: float) -> float:
    """Return how far ahead a lane is seen to be free. Floor that is not seen is not free."""
    x, y, z = np.moveaxis(points, -1, 0)
    lane = (np.abs(y) < half_width) & (x > NOSE)
    floor = np.sort(x[lane & (np.abs(z) < FLOOR_TOLERANCE)])
    walls = np.sort(x[lane & (z > OBSTACLE_HEIGHTS[0]) & (z < OBSTACLE_HEIGHTS[1])])
    seen = floor[-STRAY_POINTS] if len(floor) > STRAY_POINTS else 0.0
    return float(min(seen, walls[STRAY_POINTS]) if len(walls) > STRAY_POINTS else seen)


def clutter_ahead(points: np.ndarray, half_width: float) -> float:
    """Return how far ahead the first thing in a lane is, however low. Infinity is none."""
    x, y, z = np.moveaxis(points, -1, 0)
    near = (np.abs(y) < half_width) & (x > NOSE) & (x < CLUTTER_RANGE)
    things = np.sort(x[near & (z > CLUTTER_HEIGHT)])
    return float(things[STRAY_POINTS]) if len(things) > STRAY_POINTS else math.inf


def _coloured(rgb: np.ndarray, block: Block, any_light: bool) -> np.ndarray:
    """Return H×W bytes: 1 where a pixel has the block's colour, and else 0."""
    hue, saturation, value = cv2.split(cv2.cvtColor(rgb, cv2.COLOR_RGB2HSV))
    # OpenCV counts hue in steps of two degrees.
    off_hue = np.abs((np.arange(256) * 2 - block.hue + 180) % 360 - 180)
    right_hue = cv2.LUT(hue, (off_hue <= block.hue_tolerance).astype(np.uint8))
    right_hue &= value >= math.ceil(255 * block.min_value * (SHADE if any_light else 1))
    saturated = saturation >= math.ceil(255 * block.min_saturation)
    if any_light:
        saturated |= (value >= CLIPPED) & (saturation >= 255 * GLARE * block.min_saturation)
    return right_hue & saturated


def _patches(mask: np.ndarray, block: Block) -> list[np.ndarray]:
    _, labels, stats, _ = cv2.connectedComponentsWithStats(mask)
    areas = stats[1:, cv2.CC_STAT_AREA]
    largest = np.argsort(-areas)[:MAX_BLOBS]
    return [labels == index + 1 for index in largest if areas[index] >= block.min_area * mask.size]


def _measure(mask: np.ndarray, points: np.ndarray, block: Block) -> Sighting | None:
    """Return where a patch lies, if it has the block's dimensions."""
    patch = points[mask]
    patch = patch[np.isfinite(patch[:, 2])]
    if len(patch) < block.min_area * mask.size / 2:
        return None
    length, width, height = block.dimensions
    middle, top = np.median(patch[:, :2], axis=0), np.quantile(patch[:, 2], 0.95)
    error = DEPTH_ERROR * (middle @ middle + 0.3)  # The camera is some 0.55 m up.
    if not SMALLER * height - error < top < LARGER * height + error:
        return None
    # Depth cameras smear an edge along the ray, which leaves points far behind it and lower down.
    body = patch[patch[:, 2] >= top - abs(top) / 2, :2]
    distances = np.linalg.norm(body - middle, axis=1)
    body = body[distances <= max(LARGER * length, 2 * np.median(distances))]
    cut_off = bool(mask[-1].any())
    axes, near, far = _fit_rectangle(body, cut_off)
    if cut_off and length > OBLONG * width:
        # What is left may be shorter than it is wide, so the width is the side that suits it.
        lengthwise = np.argmax(np.abs(far - near - width))
    else:
        lengthwise = np.argmax(far - near)
    sides = np.roll((length, width), lengthwise)
    too_small = np.any(far - near < SMALLER * sides - error) and not cut_off
    if too_small or np.any(far - near > LARGER * sides + 2 * error):
        return None
    x, y = (
        np.minimum(far - 0.48 * sides, (near + far) / 2) if cut_off else (near + far) / 2
    ) @ axes
    along = axes[lengthwise]
    yaw = math.remainder(math.atan2(along[1], along[0]), symmetry(block))
    whole = not (mask[[0, -1]].any() or mask[:, [0, -1]].any())
    return Sighting(float(x), float(y), yaw, whole)


def _fit_rectangle(body: np.ndarray, cut_off: bool) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the two axes of N×2 points, pointing away from the robot, and the ends along each."""
    cos, sin = np.cos(ANGLES), np.sin(ANGLES)
    axes = np.stack([np.stack([cos, sin], -1), np.stack([-sin, cos], -1)], 1)
    axes[axes[..., 0] < 0] *= -1
    along = axes @ body[:: len(body) // 500 + 1].T
    # Along its own sides a rectangle spans least. The image's edge cuts its far sides last.
    start = along.mean(axis=-1) if cut_off else along.min(axis=-1)
    best = np.argmin((along.max(axis=-1) - start).sum(axis=-1))
    near, far = np.quantile(along[best], (0.02, 0.98), axis=-1)
    return axes[best], near, far
