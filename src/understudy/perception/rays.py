"""The direction that each pixel of a calibrated camera looks in."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property, lru_cache

import cv2
import numpy as np

from understudy.errors import UnderstudyError, unknown
from understudy.messages import CameraInfo
from understudy.perception.tiles import reduce_tiles

COEFFICIENTS = {"plumb_bob": (4, 5), "rational_polynomial": (8, 12, 14), "equidistant": (4,)}
"""How many coefficients each distortion model may have."""


@dataclass(frozen=True, eq=False)
class Rays:
    """Each pixel's point at depth 1, in the sensor's frame."""

    axes: tuple[np.ndarray, ...]
    """x, y and z as float32, each of which broadcasts to H×W.

    With no distortion they are one row, one column and one number, and cost next to nothing.
    """

    @cached_property
    def planes(self) -> np.ndarray:
        """All of them, as a read-only 3×H×W."""
        planes = np.array(np.broadcast_arrays(*self.axes))
        planes.flags.writeable = False
        return planes

    @cached_property
    def tile_boxes(self) -> tuple[np.ndarray, np.ndarray]:
        """The centre and half size of a box around each tile's rays: two of 3×rows×columns."""
        low, high = (
            np.array(np.broadcast_arrays(*(reduce_tiles(extreme, a) for a in self.axes)), float)
            for extreme in (np.fmin, np.fmax)
        )
        return (high + low) / 2, (high - low) / 2

    def crop(self, rows: slice | np.ndarray, columns: slice) -> Rays:
        """Return those of some rows and columns."""
        part = (axis[rows] if len(axis) > 1 else axis for axis in self.axes)
        return Rays(tuple(axis[:, columns] if axis.shape[1] > 1 else axis for axis in part))


def rays(info: CameraInfo | None, width: int, height: int) -> np.ndarray:
    """Return a read-only 3×H×W float32 array: each pixel's point at depth 1, optical frame."""
    return camera_rays(info, width, height).planes


def camera_rays(info: CameraInfo | None, width: int, height: int) -> Rays:
    """Return a camera's `Rays`, which are worked out once for each calibration."""
    if info is None:
        raise UnderstudyError("the depth image has no CameraInfo, so its pixels cannot be placed")
    fx, _, cx, _, fy, cy = map(float, info.K[:6])
    if not (fx and fy and np.isfinite([fx, fy, cx, cy, *info.D]).all()):
        raise UnderstudyError("the depth camera is not calibrated: its CameraInfo has no valid K")

    # K describes the whole sensor, of which the image may be a binned part (REP 104).
    roi, bin_x, bin_y = info.roi, info.binning_x or 1, info.binning_y or 1
    expected = (roi.width or info.width) // bin_x, (roi.height or info.height) // bin_y
    if expected != (width, height):
        raise UnderstudyError(
            f"the depth image is {width}×{height}, but its CameraInfo describes "
            f"{expected[0]}×{expected[1]}; is it another camera's?"
        )
    pinhole = fx / bin_x, fy / bin_y, (cx - roi.x_offset) / bin_x, (cy - roi.y_offset) / bin_y
    return _rays(width, height, pinhole, info.distortion_model, tuple(map(float, info.D)))


@lru_cache(maxsize=8)
def _rays(
    width: int, height: int, pinhole: tuple[float, ...], model: str, distortion: tuple[float, ...]
) -> Rays:
    fx, fy, cx, cy = pinhole
    x, y = np.meshgrid((np.arange(width) - cx) / fx, (np.arange(height) - cy) / fy, sparse=True)
    if any(distortion) or model == "equidistant":
        xy = np.dstack(np.broadcast_arrays(x, y)).reshape(-1, 1, 2)
        x, y = _undistort(xy, model, np.array(distortion)).T.reshape(2, height, width)
    return Rays(tuple(np.array(axis, np.float32, order="C") for axis in (x, y, [[1]])))


def _undistort(xy: np.ndarray, model: str, distortion: np.ndarray) -> np.ndarray:
    if model not in COEFFICIENTS:
        raise unknown("distortion model", model, COEFFICIENTS)
    if len(distortion) not in COEFFICIENTS[model]:
        raise UnderstudyError(f"{len(distortion)} distortion coefficients do not fit {model}")
    if model == "equidistant":
        return cv2.fisheye.undistortPoints(xy, np.eye(3), distortion)
    # OpenCV's default of five rounds leaves the corners of a wide lens pixels out.
    until = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 50, 1e-8)
    return cv2.undistortPointsIter(xy, np.eye(3), distortion, None, None, until)
