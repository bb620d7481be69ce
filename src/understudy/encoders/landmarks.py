"""Views by which a place can be known again. Flat floor gives none: it looks alike all over."""

from __future__ import annotations

from dataclasses import dataclass

import cv2
import numpy as np

THUMBNAIL = (16, 12)
AHEAD = np.s_[:9, 6:10]
"""Where an edge must shift if the robot drives: not a corridor's sides, nor its own nose."""
EDGE, SAME_COLOUR = 25, 1.0
"""In bytes: between two cells of a thumbnail, and RMS between two thumbnails."""
MIN_POINTS = 20
"""The fewest pixels that tell anything."""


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
