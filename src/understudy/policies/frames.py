"""From a snapshot to a network's input. Training and the robot both come through here."""

from __future__ import annotations

import math

import cv2
import numpy as np

from understudy.errors import UnderstudyError
from understudy.messages import Snapshot
from understudy.perception import decode
from understudy.perception.locobot import find_robot
from understudy.perception.overhead import Overhead
from understudy.policies.card import Crop, ImageInputs

MAX_CROP_SAMPLES = 2048
"""Along one side, before they are averaged."""


def frame(snapshot: Snapshot, inputs: ImageInputs) -> np.ndarray:
    """Return bytes of `inputs.shape`."""
    size = (inputs.width, inputs.height)
    colour = decode.colour_view(snapshot[inputs.colour].message)
    if inputs.crop:
        return _cropped(colour, snapshot, inputs, inputs.crop)
    colour = _shrunk(colour, size)
    if inputs.depth is None:
        return colour
    # Depth is sampled, since an average across an edge is a surface that is not there.
    metres = decode.depth(snapshot[inputs.depth].message)
    metres = cv2.resize(metres, size, interpolation=cv2.INTER_NEAREST_EXACT)
    seen = np.isfinite(metres) & (metres > 0)
    if not seen.any():
        raise UnderstudyError(f"the {inputs.depth!r} stream's image has no valid pixel")
    return np.dstack([colour, np.where(seen, _levels(metres, inputs), 0).astype(np.uint8)])


def _shrunk(image: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """Resize by averaging, which keeps a block a few pixels wide that sampling could step over.

    OpenCV averages quickly only when it halves. A bilinear step of less than two skips no pixel.
    """
    width, height = size
    while image.shape[0] >= 4 * height and image.shape[1] >= 4 * width:
        half = (image.shape[1] // 2, image.shape[0] // 2)
        image = cv2.resize(image, half, interpolation=cv2.INTER_AREA)
    if 2 * height < image.shape[0] < 4 * height and 2 * width < image.shape[1] < 4 * width:
        image = cv2.resize(image, (2 * width, 2 * height), interpolation=cv2.INTER_LINEAR)
    return cv2.resize(image, size, interpolation=cv2.INTER_AREA)


def _cropped(colour: np.ndarray, snapshot: Snapshot, inputs: ImageInputs, crop: Crop) -> np.ndarray:
    """Return the colour and the height of a fan of floor that spreads from the robot's middle.

    A row is a distance ahead and a column a bearing, as in the robot's own camera. The far edge,
    at the top, spans `crop.y`.
    """
    assert inputs.depth
    view = Overhead.of(snapshot[inputs.depth])
    if colour.shape[:2] != view.heights.shape:
        raise UnderstudyError(
            f"the {inputs.colour!r} and {inputs.depth!r} images differ in size; "
            "use depth that is aligned to colour"
        )
    x, y, yaw = find_robot(view)
    ahead = _samples(crop.x, inputs.height, view.pixel)[:, None]
    left = _samples(crop.y, inputs.width, view.pixel) * ahead / crop.x[1]
    cos, sin = math.cos(yaw), math.sin(yaw)
    places = np.dstack([x + ahead * cos - left * sin, y + ahead * sin + left * cos])
    colour, heights = (
        _shrunk(view.sample(image, places), (inputs.width, inputs.height))
        for image in (colour, view.heights)
    )
    return np.dstack([colour, _levels(heights, inputs).astype(np.uint8)])


def _samples(span: tuple[float, float], cells: int, pixel: float) -> np.ndarray:
    """Return places from a span's end to its start: as many in each cell as it covers pixels."""
    start, end = span
    count = cells * int(np.clip(round((end - start) / cells / pixel), 1, MAX_CROP_SAMPLES // cells))
    return end + (start - end) * (np.arange(count) + 0.5) / count


def _levels(metres: np.ndarray, inputs: ImageInputs) -> np.ndarray:
    return np.interp(metres, inputs.depth_range, (1, 255)).round()
