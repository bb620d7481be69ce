"""JPEG and PNG, checked before OpenCV sees them.

OpenCV allocates whatever size a header claims, and fills in the rest of a truncated JPEG.
"""

from __future__ import annotations

import struct

import cv2
import numpy as np

from understudy.errors import UnderstudyError
from understudy.perception.buffers import check_size

PNG = b"\x89PNG\r\n\x1a\n"
JPEG = b"\xff\xd8"
JPEG_FRAME_MARKERS = set(range(0xC0, 0xD0)) - {0xC4, 0xC8, 0xCC}


def decompress(data: bytes) -> np.ndarray:
    """Return the pixels as stored: H×W or H×W×C in OpenCV's order, of 8 or 16 bits."""
    if not data.startswith((PNG, JPEG)):
        raise UnderstudyError("the compressed image is neither JPEG nor PNG")
    size = declared_size(data)
    if size is None:
        raise UnderstudyError("the compressed image is cut short")
    check_size("compressed image", *size)
    pixels = cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_UNCHANGED)
    if pixels is None:
        raise UnderstudyError("the compressed image is damaged")
    return pixels


def declared_size(data: bytes) -> tuple[int, ...] | None:
    """Return the width and height of a whole JPEG or PNG, or else None."""
    if data.startswith(PNG):
        return _png_size(data)
    return _jpeg_size(data) if data.startswith(JPEG) else None


def _png_size(data: bytes) -> tuple[int, ...] | None:
    """Return width and height, or None if the file does not reach its end."""
    return struct.unpack_from(">II", data, 16) if data.rfind(b"IEND\xaeB`\x82") > 24 else None


def _jpeg_size(data: bytes) -> tuple[int, ...] | None:
    """Return width and height, or None if the file does not reach its end."""
    at, end = len(JPEG), data.rfind(b"\xff\xd9")
    while at + 9 <= end and data[at] == 0xFF:
        marker, length, _, height, width = struct.unpack_from(">BHBHH", data, at + 1)
        if marker in JPEG_FRAME_MARKERS:
            return width, height
        at += 1 if marker == 0xFF else 2 + length  # 0xFF may repeat as padding
    return None
