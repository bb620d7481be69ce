"""Seeded stepfields. A course is an array of post heights in metres, indexed [row, column].

Row 0 is the first that the robot meets, and column 0 is on its right.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

POST = 0.09
"""A post's width in metres, which is also the unit of its height."""
SIDE = 11
FIELDS = 2
LAYOUTS = ("flat", "hill", "diagonal")
LOW = (0.5, 1.0, 2.0)
TALL = (2.0, 3.0, 4.0)
GREATEST_STEP = 2.0
"""How many units a post may stand above its neighbour, or above the floor at either end."""


@dataclass(frozen=True)
class Level:
    """The chance of each height, how loosely the posts are packed, and what the walls are like."""

    low: tuple[float, float, float]
    """Of `LOW`, for each ordinary post."""
    tall: tuple[float, float, float]
    """Of `TALL`, for each field's ridge or tall posts."""
    looseness: float
    """The share of a track's travel that the loosest posts take from it."""
    wall_friction: float
    """Against the tracks' rubber."""


# The published results rest on `paper` and `standard`. A test pins their courses.
LEVELS = {
    "paper": Level((0.45, 0.5, 0.05), (1.0, 0.0, 0.0), looseness=0.75, wall_friction=1.2),
    "easy": Level((0.45, 0.5, 0.05), (1.0, 0.0, 0.0), looseness=0.36, wall_friction=0.7),
    "standard": Level((0.65, 0.2, 0.15), (0.15, 0.75, 0.1), looseness=0.36, wall_friction=0.7),
    "hard": Level((0.6, 0.2, 0.2), (0.0, 0.3, 0.7), looseness=0.36, wall_friction=0.7),
}


def random_course(random: np.random.Generator, level: Level) -> np.ndarray:
    """Return two fields in a row, each of a layout drawn at random."""
    layouts = random.choice(LAYOUTS, FIELDS)
    units = np.vstack([_field(random, layout, level) for layout in layouts])
    units[[0, -1]] = units[[0, -1]].clip(max=GREATEST_STEP)
    return POST * _shore_up(units)


def _field(random: np.random.Generator, layout: str, level: Level) -> np.ndarray:
    """Return one field's heights, in units."""
    units = random.choice(LOW, (SIDE, SIDE), p=level.low)
    top = random.choice(TALL, p=level.tall)
    row, column = np.indices(units.shape) - SIDE // 2
    if layout == "flat":
        square = (abs(row) == 3) & (abs(column) == 3)
        cross = (row * column == 0) & (abs(row + column) == 3)
        return np.where(square if random.random() < 0.5 else cross, top, units)
    from_ridge = abs(row if layout == "hill" else row + random.choice((-1, 1)) * column)
    flank = np.maximum(units, top - random.integers(1, 3, units.shape))
    return np.select([from_ridge == 0, from_ridge == 1], [top, flank], units)


def _shore_up(units: np.ndarray) -> np.ndarray:
    """Raise each post that lies too far below a neighbour."""
    beside = ndimage.generate_binary_structure(2, 1)
    tallest = ndimage.maximum_filter(units, footprint=beside, mode="nearest")
    return np.maximum(units, tallest - GREATEST_STEP)
