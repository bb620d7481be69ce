"""RVL, the lossless depth coding that compressedDepth offers beside PNG (Wilson, 2017).

It is a stream of variable-length numbers: how many pixels have no return, how many have one, and
the change in depth at each of those; and so on to the end of the image.
"""

from __future__ import annotations

import struct

import numpy as np

from understudy.errors import UnderstudyError
from understudy.perception.buffers import check_size

SIZE = struct.Struct("<II")
MAX_NIBBLES = 9
"""Of one number: enough for a run through the largest image."""
DAMAGED = "the RVL depth image is damaged or cut short"


def decode_rvl(data: bytes) -> np.ndarray:
    """Return H×W uint16 samples, given the width and height followed by the coded pixels."""
    if len(data) < SIZE.size + 4:
        raise UnderstudyError(DAMAGED)
    width, height = SIZE.unpack_from(data)
    check_size("RVL depth image", width, height)
    numbers = _numbers(np.frombuffer(data, "<u4", (len(data) - SIZE.size) // 4, SIZE.size))
    has_return = np.zeros(width * height, bool)
    is_change = np.zeros(len(numbers), bool)
    pixel = at = 0
    while pixel < len(has_return):
        if at + 2 > len(numbers):
            raise UnderstudyError(DAMAGED)
        skipped, run = numbers[at : at + 2].tolist()
        pixel, at = pixel + skipped + run, at + 2 + run
        if pixel > len(has_return) or at > len(numbers):
            raise UnderstudyError(DAMAGED)
        has_return[pixel - run : pixel] = is_change[at - run : at] = True
    changes = numbers[is_change]
    samples = np.zeros(len(has_return), np.uint16)
    # The sign of a change is in its lowest bit.
    samples[has_return] = np.cumsum(np.where(changes % 2, -(changes + 1) // 2, changes // 2))
    return samples.reshape(height, width)


def _numbers(words: np.ndarray) -> np.ndarray:
    """A nibble holds three bits of a number, lowest first, and its top bit says if more follow."""
    nibbles = (words[:, None] >> np.arange(28, -4, -4, dtype=np.uint32)).ravel() & 15
    ends = np.flatnonzero(nibbles < 8) + 1
    lengths = np.diff(ends, prepend=0)
    if not len(ends) or lengths.max() > MAX_NIBBLES:
        raise UnderstudyError(DAMAGED)
    starts = ends - lengths
    places = np.arange(ends[-1]) - np.repeat(starts, lengths)
    return np.add.reduceat((nibbles[: ends[-1]] & 7).astype(np.int64) << 3 * places, starts)
