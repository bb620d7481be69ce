"""Colour cameras, and range cameras of any make."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import cv2
import numpy as np

from understudy.config.topics import IMAGES
from understudy.errors import UnderstudyError
from understudy.messages import CompressedImage, Image, PointCloud2, Reading
from understudy.perception import decode
from understudy.perception.points import ranges
from understudy.sensors.sensor import Sensor

JPEG_QUALITY = 90
SPARSE = 4099
"""Bytes between those compared first, which nearly always shows that two frames differ."""


class _Camera(Sensor):
    def repeats(self, message: Any, previous: Any) -> bool:
        """A real camera's noise makes every frame differ."""
        new, old = message.data, previous.data
        return np.array_equal(new[::SPARSE], old[::SPARSE]) and np.array_equal(new, old)


class Colour(_Camera):
    """Decodes to H×W×3 RGB bytes."""

    name = "colour"
    message_types = IMAGES

    def decode(self, reading: Reading) -> np.ndarray:
        return decode.colour(reading.message)

    def describe(self, reading: Reading) -> str:
        return _size(self.decode(reading), reading)

    def picture(self, reading: Reading) -> np.ndarray:
        return self.decode(reading)

    def compress(self, reading: Reading) -> Reading:
        """A raw frame becomes a JPEG."""
        image = reading.message
        if not isinstance(image, Image):
            return reading
        bgr = cv2.cvtColor(decode.colour_view(image), cv2.COLOR_RGB2BGR)
        jpeg = cv2.imencode(".jpg", bgr, (cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY))[1].ravel()
        message = CompressedImage(image.header, "bgr8; jpeg compressed bgr8", jpeg)
        return replace(reading, message=message)


class Range(_Camera):
    """Decodes to H×W metres, NaN where there is no return: an image's depths, a cloud's ranges."""

    name = "range"
    message_types = (*IMAGES, "sensor_msgs/PointCloud2")

    def decode(self, reading: Reading) -> np.ndarray:
        is_cloud = isinstance(reading.message, PointCloud2)
        return ranges(reading) if is_cloud else decode.depth(reading.message)

    def describe(self, reading: Reading) -> str:
        metres = self.decode(reading)
        valid = np.isfinite(metres).mean()
        if not valid:
            raise UnderstudyError("the range image has no valid pixel; is the lens covered?")
        return f"{_size(metres, reading)}, {valid:.0%} valid"

    def picture(self, reading: Reading) -> np.ndarray:
        """Red is near, blue far and black invalid."""
        metres = ranges(reading) if reading.info else self.decode(reading)
        valid = np.isfinite(metres)
        if not valid.any():
            return np.zeros((*metres.shape, 3), np.uint8)
        near, far = np.percentile(metres[valid], (1, 99))
        # With less, a flat floor's noise looks like rubble; with more, the horizon takes the scale.
        span = np.clip(far - near, 0.5, 1.2)
        nearness = 1 - (np.where(valid, metres, far) - near) / span
        levels = (20 + 225 * nearness.clip(0, 1)).astype(np.uint8)
        return cv2.applyColorMap(levels, cv2.COLORMAP_TURBO)[..., ::-1] * valid[..., None]

    def compress(self, reading: Reading) -> Reading:
        """A raw depth image becomes a PNG of millimetres, as compressedDepth would send it."""
        image = reading.message
        if not isinstance(image, Image):
            return reading
        millimetres = np.rint(decode.depth(image) * 1000)
        samples = np.where(millimetres < 2**16, millimetres, 0).astype(np.uint16)
        png = cv2.imencode(".png", samples)[1].ravel()
        data = np.concatenate([np.zeros(decode.DEPTH_HEADER.size, np.uint8), png])
        message = CompressedImage(image.header, "16UC1; compressedDepth png", data)
        return replace(reading, message=message)


def _size(pixels: np.ndarray, reading: Reading) -> str:
    encoding = reading.message.encoding if isinstance(reading.message, Image) else ""
    return f"{pixels.shape[1]}×{pixels.shape[0]} {encoding}".strip()
