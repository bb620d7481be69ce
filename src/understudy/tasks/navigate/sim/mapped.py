"""Courses on a user's own map."""

from __future__ import annotations

from pathlib import Path

import numpy as np
from scipy import ndimage

from understudy.errors import UnderstudyError
from understudy.robots.mobile.sim.maps import load_map
from understudy.tasks.navigate.sim.course import ROOM, Course, trip

CELL = 0.06
"""About how many metres apart the places lie between which a way is found."""
WINDOW = 6.0
"""Metres to each side of a random place within which a course lies, however large the map is."""
ATTEMPTS = 50


class MapCourses:
    """A start and a goal for each seed."""

    def __init__(self, path: Path) -> None:
        self._path, self._map = path, load_map(path)
        self._free_by_row = self._map.free.sum(axis=1)

    def __call__(self, seed: int, difficult: bool, radius: float) -> Course:
        random = np.random.default_rng([seed, *b"course"])
        for _ in range(ATTEMPTS):
            points, clearance = self._window(random)
            if course := trip(points, clearance - radius, self._map.obstacles, random):
                return course
        raise UnderstudyError(
            f"{self._path}: found no two places 1 m apart with {2 * (radius + ROOM):.2f} m of free "
            "floor round each and a way between them; check the map's resolution and thresholds, "
            "and the robot's footprint"
        )

    def _window(self, random: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """Return some cells round a free one: where they lie, and how far from any wall."""
        free, resolution, counts = self._map.free, self._map.resolution, self._free_by_row
        row = random.choice(len(counts), p=counts / counts.sum())
        column = random.choice(np.flatnonzero(free[row]))
        reach, stride = round(WINDOW / resolution), max(round(CELL / resolution), 1)
        top, left = max(row - reach, 0), max(column - reach, 0)
        window = np.pad(free[top : row + reach, left : column + reach], 1)
        cells = ndimage.distance_transform_edt(window)[1:-1:stride, 1:-1:stride]
        rows, columns = stride * np.indices(cells.shape)
        points = self._map.centres(top + rows, left + columns).reshape(*cells.shape, 2)
        return points, resolution * (cells - 0.5)
