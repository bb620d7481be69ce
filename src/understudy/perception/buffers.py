"""The limits on sensor data, and the row layout that images and clouds share."""

from __future__ import annotations

import numpy as np

from understudy.errors import UnderstudyError

MAX_PIXELS = 4096 * 4096
"""The most pixels in an image, or points in a cloud: twice a 4K frame."""


def check_size(kind: str, width: int, height: int) -> None:
    """Raise unless a frame has some pixels, and not too many."""
    if width <= 0 or height <= 0:
        raise UnderstudyError(f"the {kind} is empty: {width}×{height}")
    if width * height > MAX_PIXELS:
        raise UnderstudyError(
            f"the {kind} is {width}×{height}, past the limit of {MAX_PIXELS:,} pixels"
        )


def rows(kind: str, data: np.ndarray, height: int, step: int, used: int) -> np.ndarray:
    """Return a height×`used` view of bytes whose rows begin every `step`, less their padding."""
    if step < used:
        raise UnderstudyError(f"the {kind}'s rows need {used} bytes, but its step is {step}")
    if len(data) < height * step:
        raise UnderstudyError(f"the {kind} is cut short: {len(data):,} bytes of {height * step:,}")
    return np.frombuffer(data, np.uint8, height * step).reshape(height, step)[:, :used]
