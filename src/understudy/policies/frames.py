"""From a snapshot to a network's input. Training and the robot both come through here."""

from __future__ import annotations

import cv2
import numpy as np

from understudy.errors import UnderstudyError
from understudy.messages import Snapshot
from understudy.perception import decode
from understudy.policies.card import ImageInputs


def frame(snapshot: Snapshot, inputs: ImageInputs) -> np.ndarray:
    """Return bytes of `inputs.shape`."""
    size = (inputs.width, inputs.height)
    # Averaging keeps a block a few pixels wide, which sampling could step over.
    colour = decode.colour(snapshot[inputs.colour].message)
    colour = cv2.resize(colour, size, interpolation=cv2.INTER_AREA)
    if inputs.depth is None:
        return colour
    # Depth is sampled, since an average across an edge is a surface that is not there.
    metres = decode.depth(snapshot[inputs.depth].message)
    metres = cv2.resize(metres, size, interpolation=cv2.INTER_NEAREST_EXACT)
    seen = np.isfinite(metres) & (metres > 0)
    if not seen.any():
        raise UnderstudyError(f"the {inputs.depth!r} stream's image has no valid pixel")
    levels = np.where(seen, np.interp(metres, inputs.depth_range, (1, 255)).round(), 0)
    return np.dstack([colour, levels.astype(np.uint8)])
