"""The ground ahead as a plane, and the worst obstacle in each of 3×3 cells.

The level frame has its origin at the base and turns with it: x forward, y left, z against
gravity, in metres. docs/features.md defines every feature.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np

from understudy.config import Settings
from understudy.config.robot import Box
from understudy.errors import UnderstudyError
from understudy.messages import Features, Reading, Snapshot
from understudy.perception.attitude import roll_pitch
from understudy.perception.geometry import between, furthest_along, in_boxes, rotation_matrix
from understudy.perception.points import SLACK, Scan, rotate
from understudy.tasks.stepfield.options import Terrain, Window

CELLS = tuple(f"{a}_{b}" for a in ("near", "mid", "far") for b in ("left", "centre", "right"))
GROUND_NAMES = (
    "slope_forward",
    "slope_left",
    "offset",
    *(f"{cell}_{part}" for cell in CELLS for part in ("row", "col", "height")),
)
TERRAIN_NAMES = (*GROUND_NAMES, "roll", "pitch")

SUBCELLS = 10
"""Along each side of a cell."""
GRID = 3 * SUBCELLS
"""Subcells along each side of the window."""
MIDDLE = (SUBCELLS - 1) / 2
CENTRES = (np.arange(GRID) + 0.5) / GRID
OFF_CENTRE = np.tile(np.abs(np.arange(GRID) - (GRID - 1) / 2).reshape(3, SUBCELLS), (3, 1))
"""9×10: how far each column of each cell is from the window's centre line."""
COLUMN_WEIGHTS = np.zeros((2 * GRID - 1, GRID))
"""From each column and each edge between two, left to right, to the column that it counts in."""
COLUMN_WEIGHTS[range(GRID), np.arange(GRID).repeat(2)[1 : GRID + 1]] = 1
COLUMN_WEIGHTS += COLUMN_WEIGHTS[::-1, ::-1]
COLUMN_WEIGHTS /= COLUMN_WEIGHTS.sum(axis=1, keepdims=True)
MIN_SPREAD = 1e-3
"""Points whose standard deviation across some line is less, in metres, fix no plane."""
MAX_DROP = 1.5
"""Metres below the base, past which the window cannot hold the ground that it drives on."""
TIE = 1e-9
"""Heights closer than this, in metres, differ only by rounding."""


@dataclass(frozen=True, eq=False)
class Ground:
    """What a window holds. Cells run from near left to far right, as in `CELLS`."""

    plane: np.ndarray
    """slope_forward, slope_left and offset."""
    obstacles: np.ndarray
    """9×3: each cell's row, col and height."""
    coverage: np.ndarray
    """9: the share of each cell's subcells that hold a point."""

    def __post_init__(self) -> None:
        for array in (self.plane, self.obstacles, self.coverage):
            _read_only(array)

    @property
    def values(self) -> tuple[float, ...]:
        """The 30 features, in the order of `GROUND_NAMES`."""
        return (*self.plane.tolist(), *self.obstacles.ravel().tolist())


class GroundView:
    """One range reading of the ground. Each part is worked out when first asked for, and kept.

    Its arrays are read-only, because everything that reads a snapshot shares them.
    """

    def __init__(
        self, reading: Reading, imu: Reading, body: tuple[Box, ...], window: Window
    ) -> None:
        self._scan, self._body, self._window = Scan.of(reading), body, window
        self.roll_pitch = roll_pitch(imu)
        if abs(self.roll_pitch[0]) > math.pi / 2:
            raise UnderstudyError(
                "the IMU says that the robot is upside down; unless it is, check the IMU's mount"
            )
        self._to_base = reading.pose[:3]
        self._levelling = rotation_matrix(*self.roll_pitch)
        self._to_level = self._levelling @ self._to_base

    @cached_property
    def points(self) -> np.ndarray:
        """H×W×3 float32 in the level frame, NaN where invalid or on the robot's own body."""
        return _read_only(self._levelled(self._scan))

    def thinned(self, pixels: int) -> tuple[np.ndarray, np.ndarray]:
        """Return the `points` and the ranges of an even grid of about so many pixels."""
        every = slice(None, None, max(1, round(math.sqrt(self._scan.samples.size / pixels))))
        scan = self._scan.crop(every, every)
        return self._levelled(scan), scan.ranges()

    @cached_property
    def ground(self) -> Ground:
        """What the window holds."""
        _, level, inside = self._ahead
        ground = _describe([plane[inside] for plane in level], self._window)
        middle = (sum(self._window.x) / 2, sum(self._window.y) / 2, 1)
        if (height := float(ground.plane @ middle)) < -MAX_DROP:
            raise UnderstudyError(
                f"the ground lies {-height:.1f} m below the robot; unless that is a drop, "
                "check the depth's unit and the camera's mount"
            )
        return ground

    def range_changes(self, earlier: GroundView | None) -> np.ndarray:
        """Return the change in range of each pixel that is in the window now, and valid in both.

        Raises if nothing is in the window, even with no earlier view.
        """
        region, _, inside = self._ahead
        if earlier is None or earlier._scan.samples.shape != self._scan.samples.shape:
            return np.empty(0)
        now, then = self._scan.crop(*region), earlier._scan.crop(*region)
        changes = now.ranges() - then.ranges()
        (ahead,) = then.place(earlier._to_level[:1])
        return changes[earlier._off_body(then, ahead, inside & ~np.isnan(changes))]

    @cached_property
    def _ahead(self) -> tuple[tuple[slice, slice], np.ndarray, np.ndarray]:
        """The pixels around the window, their 3×H×W level points, and which are ground in it.

        The window is a small part of most images, and the rest need never be placed.
        """
        window = self._window
        region = self._scan.region(self._to_level[:2], np.array([window.x, window.y]))
        part = self._scan.crop(*region)
        level = part.place(self._to_level)
        inside = self._off_body(part, level[0], _in_window(level, window))
        if not inside.any():
            raise _empty_window(self.points, window)
        return region, level, inside

    def _levelled(self, scan: Scan) -> np.ndarray:
        base = scan.place(self._to_base)
        np.copyto(base, np.nan, where=in_boxes(base, self._body))
        return rotate(self._levelling, base.transpose(1, 2, 0))

    def _off_body(self, scan: Scan, ahead: np.ndarray, chosen: np.ndarray) -> np.ndarray:
        """Clear the robot's body from an H×W mask of a scan's pixels, given their level x."""
        # Few rows of the window, and mostly none, come as near as the body's foremost corner.
        nose = furthest_along(self._levelling[0], self._body)
        rows = (chosen & (ahead <= nose + SLACK)).any(axis=1)
        if rows.any():
            chosen[rows] &= ~in_boxes(scan.crop(rows).place(self._to_base), self._body)
        return chosen


_latest_view = lru_cache(maxsize=1)(GroundView)


def ground_view(snapshot: Snapshot, settings: Settings) -> GroundView:
    """Return a snapshot's `GroundView`: the same one to each of a step's drivers and checks."""
    terrain = Terrain.required(settings)
    readings = snapshot[terrain.stream], snapshot["imu"]
    return _latest_view(*readings, settings.robot.body, terrain.window)


def terrain_features(snapshot: Snapshot, settings: Settings) -> Features:
    """Return the 30 features of the ground, then roll and pitch, with each cell's coverage."""
    view = ground_view(snapshot, settings)
    values = (*view.ground.values, *view.roll_pitch)
    return Features(snapshot.id, TERRAIN_NAMES, values, tuple(view.ground.coverage.tolist()))


def level_points(snapshot: Snapshot, settings: Settings) -> np.ndarray:
    """Return read-only H×W×3 float32 in the level frame, NaN where invalid or on the body."""
    return ground_view(snapshot, settings).points


def in_window(xyz: np.ndarray, window: Window) -> np.ndarray:
    """Return which of …×3 level points are valid and in the window. Raises if none is."""
    inside = _in_window(np.moveaxis(xyz, -1, 0), window)
    if not inside.any():
        raise _empty_window(xyz, window)
    return inside


def describe_ground(xyz: np.ndarray, window: Window) -> Ground:
    """Describe those of …×3 level points that are finite and lie in the window."""
    inside = in_window(xyz, window)
    return _describe([axis[inside].astype(np.float64) for axis in np.moveaxis(xyz, -1, 0)], window)


def _in_window(planes: np.ndarray, window: Window) -> np.ndarray:
    x, y, z = planes
    return between(x, window.x) & between(y, window.y) & np.isfinite(z)


def _empty_window(xyz: np.ndarray, window: Window) -> UnderstudyError:
    """Return the error for …×3 level points of which none is in the window."""
    valid = xyz[np.isfinite(xyz).all(axis=-1)]
    if not len(valid):
        return UnderstudyError(
            "the range data has no valid pixel or point outside the robot's body"
        )
    low, high = valid.min(axis=0), valid.max(axis=0)
    return UnderstudyError(
        f"no point lies in the window (x {window.x[0]:g} to {window.x[1]:g}, "
        f"y {window.y[0]:g} to {window.y[1]:g} m); the {len(valid):,} valid points span "
        f"x {low[0]:.2f} to {high[0]:.2f}, y {low[1]:.2f} to {high[1]:.2f} m"
    )


def _describe(planes: list[np.ndarray], window: Window) -> Ground:
    """Describe the points in a window, given as their x, y and z."""
    x, y, z = planes[0], planes[1], planes[2].astype(np.float64)
    means = _subcell_means(x, y, z, window)
    plane = _fit_plane(x, y, z)

    ahead = window.x[0] + CENTRES * (window.x[1] - window.x[0])
    left = window.y[1] - CENTRES * (window.y[1] - window.y[0])
    heights = means - (plane[0] * ahead[:, None] + plane[1] * left + plane[2])
    cells = heights.reshape(3, SUBCELLS, 3, SUBCELLS).swapaxes(1, 2).reshape(9, SUBCELLS, SUBCELLS)
    coverage = np.isfinite(cells).reshape(9, -1).sum(axis=1) / SUBCELLS**2
    obstacles = np.where(coverage[:, None] > 0, _obstacles(cells), (MIDDLE, MIDDLE, 0.0))
    return Ground(plane, obstacles, coverage)


def _read_only(array: np.ndarray) -> np.ndarray:
    array.flags.writeable = False
    return array


def _subcell_means(x: np.ndarray, y: np.ndarray, z: np.ndarray, window: Window) -> np.ndarray:
    """Return GRID×GRID mean heights, near to far by left to right, NaN where there is no point.

    A point's floor plus its ceiling, in subcells from the centre line, is odd inside a column and
    even on an edge. `COLUMN_WEIGHTS` then splits the edges, alike on either side.
    """
    (near, far), (right, left), places = window.x, window.y, len(COLUMN_WEIGHTS)
    # In place and in 16 bits, to stay within the processor's cache.
    row, across = x - near, (left + right) / 2 - y
    row *= GRID / (far - near)
    across *= GRID / (left - right)
    column = np.floor(across)
    column += np.ceil(across, out=across)
    index = row.astype(np.int16).clip(0, GRID - 1) * places + (GRID - 1)
    index += column.astype(np.int16).clip(1 - GRID, GRID - 1)
    index = index.astype(np.intp)
    sums, counts = (
        np.bincount(index, weights, GRID * places).reshape(GRID, places) @ COLUMN_WEIGHTS
        for weights in (z, None)
    )
    return sums / np.where(counts > 0, counts, np.nan)


def _fit_plane(x: np.ndarray, y: np.ndarray, z: np.ndarray) -> np.ndarray:
    """Return the least-squares a, b, c of z = a·x + b·y + c, from moments about the centroid."""
    count = len(z)
    if count < 3:
        raise UnderstudyError(f"too few points in the window to fit a plane: {count}")
    x, y = x.astype(np.float64), y.astype(np.float64)
    mean_x, mean_y, mean_z = (axis.sum() / count for axis in (x, y, z))
    x -= mean_x
    y -= mean_y
    xx, xy, yy, xz, yz = x @ x, x @ y, y @ y, x @ z, y @ z
    least_eigenvalue = (xx + yy) / 2 - math.hypot((xx - yy) / 2, xy)
    if least_eigenvalue < count * MIN_SPREAD**2:
        raise UnderstudyError(
            f"the {count:,} points in the window lie along one line, so no plane fits them"
        )
    determinant = xx * yy - xy * xy
    a, b = (xz * yy - yz * xy) / determinant, (yz * xx - xz * xy) / determinant
    return np.array([a, b, mean_z - a * mean_x - b * mean_y])


def _obstacles(cells: np.ndarray) -> np.ndarray:
    """Return row, col and height of the extreme subcell in each of 9×10×10 that has one.

    Ties go to a post before a hole, then to the nearest row, then towards the centre line. Twins
    on either side of that line give their middle, the one answer that a mirror leaves true.
    """
    top, bottom = np.fmax.reduce(cells, axis=(1, 2)), np.fmin.reduce(cells, axis=(1, 2))
    height = np.where(top >= -bottom - TIE, top, bottom)
    tied = np.abs(cells - height[:, None, None]) <= TIE
    row = tied.any(axis=2).argmax(axis=1)
    off_centre = np.where(tied[np.arange(9), row], OFF_CENTRE, np.inf)
    nearest = off_centre == off_centre.min(axis=1, keepdims=True)
    return np.column_stack([row, nearest @ np.arange(SUBCELLS) / nearest.sum(axis=1), height])


def unseen_ground(snapshot: Snapshot, settings: Settings) -> str | None:
    """Return why too little of the ground ahead is seen to drive onto it, if that is so."""
    terrain = Terrain.required(settings)
    try:
        seen = np.mean(terrain_features(snapshot, settings).coverage)
    except UnderstudyError as error:
        return f"cannot see the ground ahead: {error}"
    if seen >= terrain.min_coverage:
        return None
    return f"cannot see the ground ahead: {seen:.0%} seen, {terrain.min_coverage:.0%} needed"
