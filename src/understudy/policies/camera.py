"""The camera that a model learned through, and whether another is close enough to it."""

from __future__ import annotations

import math
from functools import lru_cache
from typing import Any, Sequence

import numpy as np
from pydantic import PositiveFloat, PositiveInt

from understudy.config.robot import Mount
from understudy.config.section import Section
from understudy.errors import UnderstudyError
from understudy.messages import CompressedImage, Image, Reading, SensorMessage
from understudy.perception.compressed import declared_size
from understudy.perception.geometry import rotation_matrix

# Wider than a head's backlash or the spread between two cameras of one make, and narrower than
# the 0.1 rad between usual tilts, which moves the floor in view by a third of a metre.
MAX_SHIFT = 0.05
MAX_TURN = math.radians(4)
MAX_VIEW_CHANGE = math.radians(4)
MAX_ASPECT_CHANGE = 0.05


class Lens(Section):
    """A pinhole camera's image size and intrinsics, in pixels."""

    width: PositiveInt
    height: PositiveInt
    fx: PositiveFloat
    fy: PositiveFloat
    cx: float
    cy: float

    @property
    def field_of_view(self) -> tuple[float, float]:
        """Radians across and down."""
        return 2 * math.atan(self.width / 2 / self.fx), 2 * math.atan(self.height / 2 / self.fy)


class Camera(Section):
    """What is known of one image or range stream."""

    mount: Mount
    lens: Lens | None
    """None for a stream without a calibration, such as a point cloud."""
    aspect: PositiveFloat | None = None
    """The image's width over its height: all that tells cameras apart where there is no lens."""

    @staticmethod
    def of(reading: Reading) -> Camera:
        """Return the camera that took a reading."""
        info = reading.info
        pinhole = info and (info.width, info.height, *info.K)
        return _camera(tuple(reading.pose.flat), pinhole, _aspect(reading.message))

    def difference(self, other: Camera) -> str:
        """Return how `other` departs from this camera beyond the tolerances, or empty."""
        return self._moved(other) or self._zoomed(other)

    def _moved(self, other: Camera) -> str:
        if Mount() in (self.mount, other.mount):  # The pose is unknown.
            return ""
        shift = math.dist(self.mount.xyz, other.mount.xyz)
        if shift > MAX_SHIFT:
            return f"is {shift * 100:.0f} cm from where it was (limit {MAX_SHIFT * 100:.0f} cm)"
        cosine = (np.vdot(_rotation(self.mount), _rotation(other.mount)) - 1) / 2
        turn = math.acos(min(max(cosine, -1), 1))
        if turn > MAX_TURN:
            return f"is turned {_degrees(turn)} from how it was (limit {_degrees(MAX_TURN)})"
        return ""

    def _zoomed(self, other: Camera) -> str:
        if self.lens is None or other.lens is None:
            return self._reshaped(other)
        ours, theirs = self.lens.field_of_view, other.lens.field_of_view
        if all(abs(a - b) <= MAX_VIEW_CHANGE for a, b in zip(ours, theirs)):
            return ""
        return f"has a field of view of {_degrees(*theirs)}, not {_degrees(*ours)}"

    def _reshaped(self, other: Camera) -> str:
        ours, theirs = self.aspect, other.aspect
        if not (ours and theirs) or math.isclose(ours, theirs, rel_tol=MAX_ASPECT_CHANGE):
            return ""
        return f"has an aspect ratio of {theirs:.2f}, not {ours:.2f}"


def usual_camera(cameras: Sequence[Camera]) -> Camera:
    """Return the camera that is nearest to the median pose, field of view and aspect ratio."""
    turns = np.array([_rotation(camera.mount) for camera in cameras])
    traits = np.hstack(
        [
            [camera.mount.xyz for camera in cameras],
            turns.reshape(-1, 9),
            [camera.lens.field_of_view if camera.lens else (0, 0) for camera in cameras],
            [[camera.aspect or 0] for camera in cameras],
        ]
    )
    return cameras[np.abs(traits - np.median(traits, axis=0)).sum(axis=1).argmin()]


@lru_cache(maxsize=16)
def _camera(
    transform: tuple[float, ...], pinhole: tuple[Any, ...] | None, aspect: float | None
) -> Camera:
    """Remembered, since the camera is checked at every step and seldom moves on the robot."""
    pose, lens = np.reshape(transform, (4, 4)), None
    if not (np.isfinite(pose).all() and np.linalg.det(pose[:3, :3]) > 0.5):
        raise UnderstudyError("a camera's transform to the base is not a pose")
    if pinhole and np.isfinite(pinhole).all():
        width, height, fx, _, cx, _, fy, cy, *_ = pinhole
        if min(fx, fy, width, height) > 0:
            lens = Lens(width=width, height=height, fx=fx, fy=fy, cx=cx, cy=cy)
    mount = Mount(xyz=tuple(pose[:3, 3]), rpy=_rpy(pose[:3, :3]))
    return Camera(mount=mount, lens=lens, aspect=aspect)


def _aspect(message: SensorMessage) -> float | None:
    size: Sequence[int] | None = None
    if isinstance(message, Image):
        size = message.width, message.height
    elif isinstance(message, CompressedImage):
        size = declared_size(message.data.tobytes())
    return size[0] / size[1] if size and all(size) else None


def _rotation(mount: Mount) -> np.ndarray:
    return rotation_matrix(*mount.rpy)


def _rpy(matrix: np.ndarray) -> tuple[float, float, float]:
    """Return roll, pitch and yaw. Unlike SciPy's, this is silent in gimbal lock."""
    yaw = math.atan2(matrix[1, 0], matrix[0, 0])
    rest = rotation_matrix(0, 0, -yaw) @ matrix
    return math.atan2(-rest[1, 2], rest[1, 1]), math.atan2(-rest[2, 0], rest[0, 0]), yaw


def _degrees(*angles: float) -> str:
    return "×".join(f"{math.degrees(angle):.0f}°" for angle in angles)
