"""A camera's frame as a network's input."""

from __future__ import annotations

import math
from typing import ClassVar

import cv2
import numpy as np
from pydantic import Field, PositiveFloat, model_validator

from understudy.config.robot import Mount
from understudy.config.section import Section
from understudy.encoders.encoder import Encoder
from understudy.encoders.landmarks import Landmark, image_landmark
from understudy.errors import UnderstudyError
from understudy.messages import CompressedImage, SensorMessage, Snapshot
from understudy.perception import decode
from understudy.perception.buffers import check_size
from understudy.perception.compressed import JPEG, declared_size
from understudy.perception.geometry import rotation_matrix

MIN_SIDE, MAX_SIDE = 32, 1024
MAX_MIRROR_ERROR = math.radians(10)
"""How far an image's axis may be from the robot's left-right axis, for a flip to be a mirror."""
JPEG_REDUCTIONS = {
    8: cv2.IMREAD_REDUCED_COLOR_8,
    4: cv2.IMREAD_REDUCED_COLOR_4,
    2: cv2.IMREAD_REDUCED_COLOR_2,
}


class ImageOptions(Section):
    """The streams of one frame, and its size in pixels."""

    colour: str
    depth: str | None = None
    height: int = Field(default=96, ge=MIN_SIDE, le=MAX_SIDE)
    width: int = Field(default=128, ge=MIN_SIDE, le=MAX_SIDE)
    depth_range: tuple[float, PositiveFloat] = (0.0, 4.0)
    """The metres that map to bytes 1 and 255. Byte 0 means no return."""
    quick_jpeg: bool = False
    """Whether a large JPEG is decoded at a half, a quarter or an eighth of its size."""

    @model_validator(mode="after")
    def _ordered(self) -> ImageOptions:
        if self.depth_range[0] >= self.depth_range[1]:
            raise ValueError("depth_range is [least, greatest]")
        return self


class ImageEncoder(Encoder):
    """Height×width×channels bytes: red, green, blue and perhaps depth.

    The network itself scales the bytes, so this is all the preprocessing there is.
    """

    name = "image"
    dtype = np.uint8
    Options: ClassVar[type[Section]] = ImageOptions
    options: ImageOptions

    @property
    def shape(self) -> tuple[int, ...]:
        return self.options.height, self.options.width, 4 if self.options.depth else 3

    @property
    def streams(self) -> tuple[str, ...]:
        colour, depth = self.options.colour, self.options.depth
        return (colour, depth) if depth else (colour,)

    def encode(self, snapshot: Snapshot) -> np.ndarray:
        options = self.options
        size = (options.width, options.height)
        message = snapshot[options.colour].message
        reduced = reduced_jpeg(message, size) if options.quick_jpeg else None
        colour = shrink(decode.colour_view(message) if reduced is None else reduced, size)
        if options.depth is None:
            return colour
        # Depth is sampled, since an average across an edge is a surface that is not there.
        metres = decode.depth(snapshot[options.depth].message)
        metres = cv2.resize(metres, size, interpolation=cv2.INTER_NEAREST_EXACT)
        seen = np.isfinite(metres) & (metres > 0)
        if not seen.any():
            raise UnderstudyError(f"the {options.depth!r} stream's image has no valid pixel")
        return np.dstack([colour, np.where(seen, self.levels(metres), 0).astype(np.uint8)])

    def levels(self, metres: np.ndarray) -> np.ndarray:
        """Return metres as the values of the fourth channel."""
        return np.interp(metres, self.options.depth_range, (1, 255)).round()

    def mirror(self, samples: np.ndarray) -> np.ndarray:
        """Flip along the image's axis that runs from the robot's left to its right."""
        name = self.options.colour
        mount = self.settings.robot.streams[name].mount or Mount()
        rotation = rotation_matrix(*mount.rpy)
        across, down = abs(rotation[1, :2]) > math.cos(MAX_MIRROR_ERROR)
        # An optical frame's z looks ahead or down. If z points up, this is the frame of the
        # camera's body (REP 103), or the identity of an unknown pose: y then runs across the image.
        if across or (down and rotation[2, 2] > math.sqrt(0.5)):
            return samples[:, :, ::-1]
        if down:
            return samples[:, ::-1]
        raise UnderstudyError(
            f"the camera {name!r} is turned to one side or askew, so no flip of its image shows "
            "the mirrored scene; train with --no-mirror"
        )

    def landmark(self, snapshot: Snapshot, sample: np.ndarray) -> Landmark | None:
        # To a camera on the ceiling, whose mount is a placeholder, a turn changes next to nothing.
        stream = self.settings.robot.streams.get(self.options.colour)
        return image_landmark(sample) if stream and stream.is_on_robot else None


def reduced_jpeg(message: SensorMessage, size: tuple[int, int]) -> np.ndarray | None:
    """Return a JPEG as RGB at the least scale that still has `size`, if that saves any work."""
    if not isinstance(message, CompressedImage) or message.format.startswith("bayer"):
        return None
    data = message.data.tobytes()
    whole = declared_size(data) if data.startswith(JPEG) else None
    if whole is None:
        return None  # The full decoder says what is wrong with it.
    check_size("compressed image", *whole)
    for factor, flag in JPEG_REDUCTIONS.items():
        if whole[0] >= factor * size[0] and whole[1] >= factor * size[1]:
            pixels = cv2.imdecode(
                np.frombuffer(data, np.uint8), flag | cv2.IMREAD_IGNORE_ORIENTATION
            )
            if pixels is None or "compressed rgb" in message.format:
                return pixels
            return cv2.cvtColor(pixels, cv2.COLOR_BGR2RGB)
    return None


def shrink(image: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """Resize by averaging, which keeps an object a few pixels wide that sampling could step over.

    OpenCV averages quickly only when it halves. A bilinear step of less than two skips no pixel.
    """
    width, height = size
    while image.shape[0] >= 4 * height and image.shape[1] >= 4 * width:
        half = (image.shape[1] // 2, image.shape[0] // 2)
        image = cv2.resize(image, half, interpolation=cv2.INTER_AREA)
    if 2 * height < image.shape[0] < 4 * height and 2 * width < image.shape[1] < 4 * width:
        image = cv2.resize(image, (2 * width, 2 * height), interpolation=cv2.INTER_LINEAR)
    return cv2.resize(image, size, interpolation=cv2.INTER_AREA)
