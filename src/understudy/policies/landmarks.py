"""Views by which a place can be known again. Flat floor gives none: it looks alike all over."""

from __future__ import annotations

from dataclasses import dataclass

import cv2
import numpy as np

from understudy.config import Settings
from understudy.messages import Snapshot
from understudy.perception.terrain import in_window, look_at, terrain_of

THUMBNAIL = (16, 12)
AHEAD = np.s_[:9, 6:10]
"""Where an edge must shift if the robot drives: not a corridor's sides, nor its own nose."""
EDGE, SAME_COLOUR = 25, 1.0
"""In bytes: between two cells of a thumbnail, and RMS between two thumbnails."""
RELIEF = 0.03
"""Metres by which the ground ahead must depart from an even slope."""
ROCKING = 0.065
"""Metres by which the ranges of rough ground may change as a stuck robot rocks."""
RANGE_PIXELS, MIN_POINTS = 2000, 20
"""About how many pixels of a range image are looked at, and the fewest that tell anything."""


@dataclass(frozen=True, eq=False)
class Landmark:
    """A small image, NaN where nothing was seen."""

    pixels: np.ndarray
    tolerance: float
    """The RMS change within which a view is the same."""

    def matches(self, other: Landmark) -> bool:
        """Whether the robot seems not to have moved between the two."""
        if self.pixels.shape != other.pixels.shape:
            return False
        changes = np.square(self.pixels - other.pixels)
        changes = changes[~np.isnan(changes)]
        return len(changes) >= MIN_POINTS and bool(changes.mean() < self.tolerance**2)


def image_landmark(frame: np.ndarray) -> Landmark | None:
    """Return the view in a frame from a camera on the robot, if an edge crosses its path."""
    small = cv2.resize(frame, THUMBNAIL, interpolation=cv2.INTER_AREA)[..., :3].astype(np.float32)
    edged = np.abs(np.diff(small[AHEAD], axis=0)).max() > EDGE
    return Landmark(small, SAME_COLOUR) if edged else None


def range_landmark(snapshot: Snapshot, settings: Settings) -> Landmark | None:
    """Return the ranges of the terrain window, if the ground down its middle is uneven."""
    terrain = terrain_of(settings)
    level, metres = look_at(snapshot, settings).thinned(RANGE_PIXELS)
    inside = in_window(level, terrain.window)
    left, right = terrain.window.y
    middle = np.abs(level[..., 1] - (left + right) / 2) < (right - left) / 4
    x, _, z = level[inside & middle].T
    if len(x) < MIN_POINTS:
        return None
    slope = np.stack([x, np.ones_like(x)], axis=1)
    unevenness = np.abs(z - slope @ np.linalg.lstsq(slope, z, rcond=None)[0])
    if np.quantile(unevenness, 0.9) < RELIEF:
        return None
    tolerance = max(terrain.stuck_threshold, min(1.3 * float(unevenness.mean()), ROCKING))
    return Landmark(np.where(inside, metres, np.nan), tolerance)
