"""Bounds on the square tiles of an image, to rule out most of its pixels without placing them."""

from __future__ import annotations

import numpy as np

TILE = 16
"""Pixels along each side. Tiles at the bottom and the right may be smaller."""


def reduce_tiles(extreme: np.ufunc, image: np.ndarray) -> np.ndarray:
    """Return the least or greatest of each tile of an H×W image, by a ufunc like `np.fmin`."""
    return _reduce_rows(extreme, _reduce_rows(extreme, image).T.copy()).T


def _reduce_rows(extreme: np.ufunc, image: np.ndarray) -> np.ndarray:
    """Return each `TILE` rows as one. NumPy combines whole rows with vector instructions."""
    whole, width = len(image) // TILE, image.shape[1]
    bands = extreme.reduce(image[: whole * TILE].reshape(whole, TILE, width), axis=1)
    if len(image) % TILE:
        bands = np.vstack([bands, extreme.reduce(image[whole * TILE :])])
    return bands


def around(tiles: np.ndarray) -> tuple[slice, slice]:
    """Return the rows and columns of the least rectangle of pixels that holds a mask's tiles."""
    rows, columns = tiles.nonzero()
    if not len(rows):
        return slice(0), slice(0)
    return (
        slice(rows[0] * TILE, (rows[-1] + 1) * TILE),
        slice(columns.min() * TILE, (columns.max() + 1) * TILE),
    )
