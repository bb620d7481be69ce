"""Image messages as arrays, by their declared encoding. Needs no ROS."""

from __future__ import annotations

import struct

import cv2
import numpy as np

from understudy.errors import UnderstudyError, unknown
from understudy.messages import CompressedImage, Image, SensorMessage
from understudy.perception.buffers import check_size, rows
from understudy.perception.compressed import decompress
from understudy.perception.rvl import decode_rvl

# Layout: channels, and OpenCV's conversion to RGB. It names a Bayer pattern by its second row.
LAYOUTS = {
    "rgb": (3, None),
    "bgr": (3, cv2.COLOR_BGR2RGB),
    "rgba": (4, cv2.COLOR_RGBA2RGB),
    "bgra": (4, cv2.COLOR_BGRA2RGB),
    "mono": (1, cv2.COLOR_GRAY2RGB),
    "bayer_rggb": (1, cv2.COLOR_BayerBG2RGB),
    "bayer_bggr": (1, cv2.COLOR_BayerRG2RGB),
    "bayer_gbrg": (1, cv2.COLOR_BayerGR2RGB),
    "bayer_grbg": (1, cv2.COLOR_BayerGB2RGB),
}
# Encoding: sample type, channels, conversion.
COLOUR_ENCODINGS = {
    **{f"{name}8": ("u1", *layout) for name, layout in LAYOUTS.items()},
    **{f"{name}16": ("u2", *layout) for name, layout in LAYOUTS.items()},
    **dict.fromkeys(("yuv422", "uyvy"), ("u1", 2, cv2.COLOR_YUV2RGB_UYVY)),
    **dict.fromkeys(("yuv422_yuy2", "yuyv"), ("u1", 2, cv2.COLOR_YUV2RGB_YUY2)),
    # What cv_bridge calls an OpenCV image that was published without an encoding.
    "8UC1": ("u1", *LAYOUTS["mono"]),
    "8UC3": ("u1", *LAYOUTS["bgr"]),
    "8UC4": ("u1", *LAYOUTS["bgra"]),
}
PLANAR_ENCODINGS = {"nv21": cv2.COLOR_YUV2RGB_NV21, "nv12": cv2.COLOR_YUV2RGB_NV12}
"""Brightness, and then half as many rows of colour."""
DEPTH_ENCODINGS = {"16UC1": "u2", "mono16": "u2", "32FC1": "f4", "64FC1": "f8"}
DEPTH_HEADER = struct.Struct("<iff")
"""What compressedDepth puts before its PNG: a format, and two terms that restore inverse depth."""


def colour(message: SensorMessage) -> np.ndarray:
    """Return an Image or CompressedImage as a new H×W×3 uint8 RGB array."""
    return np.require(colour_view(message), requirements=["C_CONTIGUOUS", "OWNDATA"])


def colour_view(message: SensorMessage) -> np.ndarray:
    """Return the same as `colour`, but as a view of the message if possible."""
    if isinstance(message, CompressedImage):
        pixels, encoding = _compressed_colour(message)
        conversion = _colour_encoding(encoding)[2]
    elif isinstance(message, Image) and message.encoding.lower() in PLANAR_ENCODINGS:
        pixels, conversion = _planes(message), PLANAR_ENCODINGS[message.encoding.lower()]
    else:
        image = _image(message)
        sample, channels, conversion = _colour_encoding(image.encoding)
        if channels == 2 and image.width % 2:
            raise UnderstudyError(f"a {image.encoding} image needs an even width: {image.width}")
        pixels = _pixels(image, sample, channels)
    rgb = pixels if conversion is None else cv2.cvtColor(pixels, conversion)
    return rgb if rgb.dtype == np.uint8 else cv2.convertScaleAbs(rgb, alpha=255 / _full_scale(rgb))


def depth(message: SensorMessage) -> np.ndarray:
    """Return H×W float32 metres along the optical axis, NaN where there is no measurement."""
    return as_metres(depth_samples(message))


def depth_samples(message: SensorMessage) -> np.ndarray:
    """Return H×W depths as the image holds them, and as a view if possible."""
    if isinstance(message, CompressedImage):
        return _compressed_depth(message)
    image = _image(message)
    if image.encoding not in DEPTH_ENCODINGS:
        raise unknown("depth encoding", image.encoding, DEPTH_ENCODINGS)
    return _pixels(image, DEPTH_ENCODINGS[image.encoding], 1)[..., 0]


def as_metres(samples: np.ndarray) -> np.ndarray:
    """Return depth samples as new float32 metres, NaN where there is no measurement.

    Integers are millimetres and floats are metres (REP 118). Zero, negative and infinite values
    (REP 117's too near and too far) are no measurement.
    """
    if samples.dtype.kind == "u":
        metres = samples.astype(np.float32)
        metres /= 1000
        np.copyto(metres, np.nan, where=samples == 0)
        return metres
    with np.errstate(over="ignore", invalid="ignore"):
        metres = samples.astype(np.float32)
    metres[(metres <= 0) | (metres == np.inf)] = np.nan
    return metres


def _image(message: SensorMessage) -> Image:
    if not isinstance(message, Image):
        raise UnderstudyError(f"expected an image, not {message.__msgtype__}")
    return message


def _colour_encoding(name: str) -> tuple[str, int, int | None]:
    if name not in COLOUR_ENCODINGS:
        raise unknown("colour encoding", name, [*COLOUR_ENCODINGS, *PLANAR_ENCODINGS])
    return COLOUR_ENCODINGS[name]


def _pixels(image: Image, sample: str, channels: int) -> np.ndarray:
    """Return H×W×channels in this machine's byte order, as a view if possible."""
    check_size("image", image.width, image.height)
    stored = np.dtype((">" if image.is_bigendian else "<") + sample)
    used = image.width * channels * stored.itemsize
    packed = np.ascontiguousarray(rows("image", image.data, image.height, image.step, used))
    return packed.view(stored).astype(sample, copy=False).reshape(image.height, -1, channels)


def _planes(image: Image) -> np.ndarray:
    check_size("image", image.width, image.height)
    if image.width % 2 or image.height % 2:
        raise UnderstudyError(
            f"a {image.encoding} image needs an even size: {image.width}×{image.height}"
        )
    planes = rows("image", image.data, image.height * 3 // 2, image.step, image.width)
    return np.ascontiguousarray(planes)


def _full_scale(samples: np.ndarray) -> int:
    """Cameras of 10 and 12 bits also say 16. Taken at their word, they would be all but black."""
    brightest = samples.max()
    return next(scale for scale in (2**10 - 1, 2**12 - 1, 2**16 - 1) if brightest <= scale)


def _compressed_colour(message: CompressedImage) -> tuple[np.ndarray, str]:
    """Return pixels and their encoding. A format is "jpeg", or "rgb8; jpeg compressed bgr8"."""
    if "compressedDepth" in message.format:
        raise UnderstudyError(f"expected a colour image, not {message.format!r}")
    pixels = decompress(bytes(message.data))
    if pixels.ndim == 2:
        original = message.format.partition(";")[0]
        return pixels, original if original.startswith("bayer") else "mono8"
    order = "rgb" if "compressed rgb" in message.format else "bgr"
    return pixels[..., :3], f"{order}8"


def _compressed_depth(message: CompressedImage) -> np.ndarray:
    """Return H×W integer millimetres or float metres."""
    data, has_header = bytes(message.data), "compressedDepth" in message.format
    unpack = decode_rvl if "rvl" in message.format else decompress
    samples = unpack(data[DEPTH_HEADER.size :] if has_header else data)
    if samples.ndim != 2 or samples.dtype != np.uint16:
        raise UnderstudyError(f"expected a 16-bit depth image, not {message.format!r}")
    if not (has_header and message.format.startswith("32FC1")):
        return samples
    _, scale, shift = DEPTH_HEADER.unpack_from(data)
    with np.errstate(all="ignore"):
        return np.where(samples == 0, np.nan, scale / (samples - shift))
