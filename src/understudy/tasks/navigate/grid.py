"""Shortest paths over a grid of square cells."""

from __future__ import annotations

from functools import lru_cache

import numpy as np
from scipy.sparse import csr_matrix
from scipy.sparse.csgraph import dijkstra

MOVES = [
    (down, right) for down in range(-2, 3) for right in range(-2, 3) if np.gcd(down, right) == 1
]
"""A king's and a knight's, with which no path is over 3% longer than a straight line."""


def cost_to_go(costs: np.ndarray, ends: np.ndarray) -> np.ndarray:
    """Return each cell's least cost of getting to an end.

    Args:
        costs: H×W: what it costs to travel one cell's width there. It is inf where none may.
        ends: H×W: what is still to pay on stopping there. It is inf where no path may end.
    """
    origins, targets, half_lengths, firsts = _edges(*costs.shape)
    flat, stops = costs.ravel(), np.flatnonzero(np.isfinite(ends))
    # One further node leads to every end.
    graph = csr_matrix(
        (
            np.append(half_lengths * (flat[origins] + flat[targets]), ends.flat[stops]),
            np.append(targets, stops),
            np.append(firsts, len(targets) + len(stops)),
        ),
        shape=(flat.size + 1, flat.size + 1),
    )
    return dijkstra(graph, indices=flat.size)[:-1].reshape(costs.shape)


@lru_cache(maxsize=2)
def _edges(height: int, width: int) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Return each edge's two cells and half its length, and where each cell's edges begin."""
    down, right = np.transpose(MOVES)
    rows, columns = np.indices((height, width)).reshape(2, -1, 1)
    rows, columns = rows + down, columns + right
    inside = (rows >= 0) & (rows < height) & (columns >= 0) & (columns < width)
    origins, moves = np.nonzero(inside)
    firsts = np.append(0, inside.sum(axis=1).cumsum())
    return origins, (rows * width + columns)[inside], np.hypot(down, right)[moves] / 2, firsts
