"""The ground ahead as a plane, and the worst obstacle in each of 3×3 cells.

The level frame has its origin at the base and turns with it: x forward, y left, z against
gravity, in metres. docs/features.md defines every feature.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from understudy.config import Settings
from understudy.config.task import Terrain, Window
from understudy.errors import UnderstudyError
from understudy.messages import Features, Snapshot
from understudy.perception.attitude import roll_pitch
from understudy.perception.geometry import rotation_matrix
from understudy.perception.points import points, rotate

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
MIN_SPREAD = 1e-3
"""Points whose standard deviation across some line is less, in metres, fix no plane."""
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

    @property
    def values(self) -> tuple[float, ...]:
        """The 30 features, in the order of `GROUND_NAMES`."""
        return (*self.plane.tolist(), *self.obstacles.ravel().tolist())


def terrain_features(snapshot: Snapshot, settings: Settings) -> Features:
    """Return the 30 features of the ground, then roll and pitch, with each cell's coverage."""
    ground = describe_ground(level_points(snapshot, settings), terrain_of(settings).window)
    values = (*ground.values, *roll_pitch(snapshot["imu"]))
    return Features(snapshot.id, TERRAIN_NAMES, values, tuple(ground.coverage.tolist()))


def level_points(snapshot: Snapshot, settings: Settings) -> np.ndarray:
    """Return H×W×3 float32 in the level frame, NaN where invalid or on the robot's own body."""
    base = points(snapshot[terrain_of(settings).stream])
    x, y, z = np.moveaxis(base, -1, 0)
    for box in settings.robot.body:
        body = _between(x, box.x) & _between(y, box.y) & _between(z, box.z)
        x[body] = y[body] = z[body] = np.nan
    return rotate(rotation_matrix(*roll_pitch(snapshot["imu"])), base)


def terrain_of(settings: Settings) -> Terrain:
    """Return the task's terrain settings, or raise if it has none."""
    if settings.task.terrain is None:
        raise UnderstudyError(f"task {settings.task.name} has no `terrain` section")
    return settings.task.terrain


def in_window(xyz: np.ndarray, window: Window) -> np.ndarray:
    """Return which of …×3 level points are valid and in the window. Raises if none is."""
    x, y, z = np.moveaxis(xyz, -1, 0)
    inside = _between(x, window.x) & _between(y, window.y) & np.isfinite(z)
    if inside.any():
        return inside
    valid = xyz[np.isfinite(xyz).all(axis=-1)]
    if not len(valid):
        raise UnderstudyError("the range data has no valid pixel or point outside the robot's body")
    low, high = valid.min(axis=0), valid.max(axis=0)
    raise UnderstudyError(
        f"no point lies in the window (x {window.x[0]:g} to {window.x[1]:g}, "
        f"y {window.y[0]:g} to {window.y[1]:g} m); the {len(valid):,} valid points span "
        f"x {low[0]:.2f} to {high[0]:.2f}, y {low[1]:.2f} to {high[1]:.2f} m"
    )


def describe_ground(xyz: np.ndarray, window: Window) -> Ground:
    """Describe those of …×3 level points that are finite and lie in the window."""
    inside = in_window(xyz, window)
    x, y, z = (axis[inside].astype(np.float64) for axis in np.moveaxis(xyz, -1, 0))
    means = _subcell_means(x, y, z, window)
    plane = _fit_plane(x, y, z)

    centres = (np.arange(GRID) + 0.5) / GRID
    ahead = window.x[0] + centres * (window.x[1] - window.x[0])
    left = window.y[1] - centres * (window.y[1] - window.y[0])
    heights = means - (plane[0] * ahead[:, None] + plane[1] * left + plane[2])
    cells = heights.reshape(3, SUBCELLS, 3, SUBCELLS).swapaxes(1, 2).reshape(9, SUBCELLS, SUBCELLS)
    obstacles = [_obstacle(cell, index % 3) for index, cell in enumerate(cells)]
    return Ground(plane, np.array(obstacles), np.isfinite(cells).mean(axis=(1, 2)))


def _between(values: np.ndarray, limits: tuple[float, float]) -> np.ndarray:
    return (values >= limits[0]) & (values <= limits[1])


def _subcell_means(x: np.ndarray, y: np.ndarray, z: np.ndarray, window: Window) -> np.ndarray:
    """Return GRID×GRID mean heights, near to far by left to right, NaN where there is no point.

    Columns are counted outwards from the centre line, so that a point on an edge and its mirror
    image fall in mirrored subcells. The line itself is a column, shared between its neighbours.
    """
    (near, far), (right, left), half = window.x, window.y, GRID // 2
    row = np.floor((x - near) * (GRID / (far - near))).clip(0, GRID - 1)
    across = ((left + right) / 2 - y) * (GRID / (left - right))
    column = np.copysign(np.minimum(np.ceil(np.abs(across)), half), across)
    index = (row * (GRID + 1) + column + half).astype(np.intp)

    size = GRID * (GRID + 1)
    totals = np.stack([np.bincount(index, z, size), np.bincount(index, None, size)])
    totals = totals.reshape(2, GRID, GRID + 1)
    totals[..., [half - 1, half + 1]] += totals[..., [half]] / 2
    sums, counts = np.delete(totals, half, axis=-1)
    return sums / np.where(counts > 0, counts, np.nan)


def _fit_plane(x: np.ndarray, y: np.ndarray, z: np.ndarray) -> np.ndarray:
    """Return the least-squares a, b, c of z = a·x + b·y + c, from moments about the centroid."""
    if len(z) < 3:
        raise UnderstudyError(f"too few points in the window to fit a plane: {len(z)}")
    centroid = np.array([x.mean(), y.mean()])
    x, y = x - centroid[0], y - centroid[1]
    xy = x @ y
    moments = np.array([[x @ x, xy], [xy, y @ y]])
    if np.linalg.eigvalsh(moments)[0] < len(z) * MIN_SPREAD**2:
        raise UnderstudyError(
            f"the {len(z):,} points in the window lie along one line, so no plane fits them"
        )
    slopes = np.linalg.solve(moments, [x @ z, y @ z])
    return np.append(slopes, z.mean() - slopes @ centroid)


def _obstacle(heights: np.ndarray, side: int) -> tuple[float, float, float]:
    """Return row, col and height of a cell's extreme subcell. `side` is 0, 1 or 2 from the left.

    Ties go to a post before a hole, then to the nearest row, then towards the centre line. Twins
    on either side of that line give their middle, the one answer that a mirror leaves true.
    """
    seen = heights[~np.isnan(heights)]
    if not len(seen):
        return MIDDLE, MIDDLE, 0.0
    top, bottom = seen.max(), seen.min()
    height = top if top >= -bottom - TIE else bottom
    tied = np.abs(heights - height) <= TIE
    row = int(tied.any(axis=1).argmax())
    columns = np.flatnonzero(tied[row])
    off_centre = np.abs((side - 1) * SUBCELLS + columns - MIDDLE)
    return row, columns[off_centre == off_centre.min()].mean(), height


def unseen_ground(snapshot: Snapshot, settings: Settings) -> str:
    """Return why too little of the ground ahead is seen to drive onto it, or empty."""
    terrain = settings.task.terrain
    if terrain is None:
        return ""
    try:
        seen = np.mean(terrain_features(snapshot, settings).coverage)
    except UnderstudyError as error:
        return f"cannot see the ground ahead: {error}"
    if seen >= terrain.min_coverage:
        return ""
    return f"cannot see the ground ahead: {seen:.0%} seen, {terrain.min_coverage:.0%} needed"
