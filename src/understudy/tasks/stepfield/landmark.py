"""The ground ahead as a view by which a stuck robot knows that it has not moved."""

from __future__ import annotations

import numpy as np

from understudy.config import Settings
from understudy.encoders.landmarks import MIN_POINTS, Landmark
from understudy.messages import Snapshot
from understudy.tasks.stepfield.options import Terrain
from understudy.tasks.stepfield.terrain import ground_view, in_window

UNEVEN = 0.03
"""Metres by which the ground ahead must depart from an even slope."""
ROCKING = 0.065
"""Metres by which the ranges of rough ground may change as a stuck robot rocks."""
RANGE_PIXELS = 2000
"""About how many pixels of a range image are compared."""


def range_landmark(snapshot: Snapshot, settings: Settings) -> Landmark | None:
    """Return the ranges of the terrain window, if the ground down its middle is uneven."""
    terrain = Terrain.required(settings)
    level, metres = ground_view(snapshot, settings).thinned(RANGE_PIXELS)
    inside = in_window(level, terrain.window)
    left, right = terrain.window.y
    middle = np.abs(level[..., 1] - (left + right) / 2) < (right - left) / 4
    x, _, z = level[inside & middle].T
    if len(x) < MIN_POINTS:
        return None
    slope = np.stack([x, np.ones_like(x)], axis=1)
    unevenness = np.abs(z - slope @ np.linalg.lstsq(slope, z, rcond=None)[0])
    if np.quantile(unevenness, 0.9) < UNEVEN:
        return None
    tolerance = max(terrain.stuck_threshold, min(1.3 * float(unevenness.mean()), ROCKING))
    return Landmark(np.where(inside, metres, np.nan), tolerance)
