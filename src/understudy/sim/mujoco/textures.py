"""Seeded pictures of floors and walls: side×side×3 RGB of a square metre that repeats."""

from __future__ import annotations

import colorsys
from typing import Callable, Tuple

import cv2
import numpy as np

Texture = Callable[[np.random.Generator, int], np.ndarray]
Span = Tuple[float, float]
ANY_HUE = (0, 360)


def paint(random: np.random.Generator, hue: Span, saturation: Span, value: Span) -> np.ndarray:
    """Return RGB from 0 to 1, drawn evenly from each (least, greatest). Hue is in degrees."""
    degrees, *rest = (random.uniform(*span) for span in (hue, saturation, value))
    return np.array(colorsys.hsv_to_rgb(degrees / 360 % 1, *rest))


def clouds(random: np.random.Generator, side: int, cells: int | tuple[int, int]) -> np.ndarray:
    """Return side×side smooth noise of deviation about 1, with so many cells down and across."""
    rows, columns = (cells, cells) if isinstance(cells, int) else cells
    grid = random.standard_normal((rows, columns), np.float32)
    to_grid = np.array([[columns / side, 0, 0], [0, rows / side, 0]])
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return 1.5 * cv2.warpAffine(grid, to_grid, (side, side), None, flags, cv2.BORDER_WRAP)


def planks(random: np.random.Generator, side: int) -> np.ndarray:
    """Boards of wood, with their ends staggered."""
    count, (down, across) = random.integers(6, 13), _places(side)
    row = down * count
    along = across + random.random(count)[row.astype(int)]
    shade = _per_cell(random, row, along % 1, 0.1) + 0.06 * clouds(random, side, (96, 6))
    return _picture(_wood(random), shade - 0.35 * (_joint(row, 0.05) | _joint(along, 0.005)))


def parquet(random: np.random.Generator, side: int) -> np.ndarray:
    """Squares of short boards, each across its neighbours."""
    down, across = 2 * random.integers(2, 4) * _places(side)
    turned = (down.astype(int) + across.astype(int)) % 2 == 1
    row, column = np.where(turned, (down, 4 * across), (4 * down, across))
    shade = _per_cell(random, row, column, 0.13) + 0.04 * clouds(random, side, 64)
    return _picture(_wood(random), shade - 0.3 * (_joint(row, 0.06) | _joint(column, 0.06)))


def tiles(random: np.random.Generator, side: int) -> np.ndarray:
    """Square tiles, with grout that is lighter or darker."""
    count = random.integers(2, 8)
    row, column = count * _places(side)
    grout = _joint(row, 0.008 * count) | _joint(column, 0.008 * count)
    shade = _per_cell(random, row, column, 0.05) + 0.04 * clouds(random, side, 16)
    colour = paint(random, ANY_HUE, (0, 0.4), (0.4, 0.9))
    return _picture(colour, shade + random.uniform(-0.6, 0.3) * grout)


def lino(random: np.random.Generator, side: int) -> np.ndarray:
    """A chequer of two colours."""
    row, column = (2 * random.integers(1, 4) * _places(side)).astype(int)
    colours = np.array([paint(random, ANY_HUE, (0, 0.5), (0.3, 0.85)) for _ in range(2)])
    return _picture(colours[(row + column) % 2], 0.03 * clouds(random, side, 48))


def carpet(random: np.random.Generator, side: int) -> np.ndarray:
    """A pile of any colour, worn in patches."""
    shade = 0.1 * clouds(random, side, 128) + random.uniform(0.02, 0.1) * clouds(random, side, 7)
    return _picture(paint(random, ANY_HUE, (0.1, 0.65), (0.3, 0.7)), shade)


def concrete(random: np.random.Generator, side: int) -> np.ndarray:
    """Grey, with stains."""
    shade = sum(0.05 * clouds(random, side, cells) for cells in (3, 12, 96))
    return _picture(paint(random, (20, 60), (0, 0.12), (0.4, 0.75)), shade)


def terrazzo(random: np.random.Generator, side: int) -> np.ndarray:
    """Chips of three colours in pale cement."""
    colour = np.tile(paint(random, ANY_HUE, (0, 0.15), (0.6, 0.85)), (side, side, 1))
    for _ in range(3):
        colour[clouds(random, side, 56) > 1.6] = paint(random, ANY_HUE, (0, 0.55), (0.2, 0.9))
    return _picture(colour, 0.03 * clouds(random, side, 12))


def plaster(random: np.random.Generator, side: int) -> np.ndarray:
    """A painted wall."""
    shade = 0.03 * clouds(random, side, 5) + 0.02 * clouds(random, side, 96)
    return _picture(paint(random, ANY_HUE, (0, 0.5), (0.5, 0.95)), shade)


def bricks(random: np.random.Generator, side: int) -> np.ndarray:
    """Courses of bricks, in pale mortar."""
    down, across = _places(side)
    row = 14 * down
    column = (4 * across + row.astype(int) / 2) % 4
    mortar = (_joint(row, 0.13) | _joint(column, 0.04))[..., None]
    colour = np.where(mortar, 0.7, paint(random, (8, 40), (0.25, 0.6), (0.45, 0.75)))
    return _picture(colour, _per_cell(random, row, column, 0.1) + 0.05 * clouds(random, side, 64))


def stripes(random: np.random.Generator, side: int) -> np.ndarray:
    """Wallpaper."""
    column = (2 * random.integers(4, 14) * _places(side)[1]).astype(int)
    colours = np.array([paint(random, ANY_HUE, (0, 0.45), (0.5, 0.95)) for _ in range(2)])
    return _picture(colours[column % 2], 0.02 * clouds(random, side, 8))


FLOORS: dict[str, Texture] = {
    each.__name__: each for each in (planks, tiles, lino, carpet, concrete, parquet, terrazzo)
}
WALLS: dict[str, Texture] = {each.__name__: each for each in (plaster, bricks, planks, stripes)}


def _places(side: int) -> np.ndarray:
    """Return 2×side×side: how far down and across each pixel is, from 0 to 1."""
    return np.mgrid[:side, :side].astype(np.float32) / side


def _joint(place: np.ndarray, width: float) -> np.ndarray:
    return place % 1 < width


def _per_cell(
    random: np.random.Generator, row: np.ndarray, column: np.ndarray, deviation: float
) -> np.ndarray:
    """Return noise that is the same wherever the whole parts of `row` and `column` are."""
    row, column = row.astype(int), column.astype(int)
    return random.normal(0, deviation, (row.max() + 1, column.max() + 1))[row, column]


def _wood(random: np.random.Generator) -> np.ndarray:
    return paint(random, (22, 40), (0.3, 0.65), (0.35, 0.8))


def _picture(colour: np.ndarray, shade: np.ndarray | float) -> np.ndarray:
    return (255 * colour * (1 + np.asarray(shade))[..., None]).clip(0, 255).astype(np.uint8)
