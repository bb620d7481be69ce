"""Rigid transforms, as 4×4 matrices, and boxes. Metres and radians, REP 103."""

from __future__ import annotations

import math
from itertools import product
from typing import Sequence

import numpy as np

from understudy.config.robot import Box, Mount
from understudy.errors import UnderstudyError


def rotation_matrix(roll: float, pitch: float, yaw: float = 0.0) -> np.ndarray:
    """Return the 3×3 rotation about the fixed x, y and z axes, in that order."""
    cr, cp, cy = math.cos(roll), math.cos(pitch), math.cos(yaw)
    sr, sp, sy = math.sin(roll), math.sin(pitch), math.sin(yaw)
    return np.array(
        [
            [cy * cp, cy * sp * sr - sy * cr, cy * sp * cr + sy * sr],
            [sy * cp, sy * sp * sr + cy * cr, sy * sp * cr - cy * sr],
            [-sp, cp * sr, cp * cr],
        ]
    )


def mount_matrix(mount: Mount) -> np.ndarray:
    """Return the transform from a mounted sensor's frame to the base frame."""
    matrix = np.eye(4)
    matrix[:3, :3] = rotation_matrix(*mount.rpy)
    matrix[:3, 3] = mount.xyz
    return matrix


def transform_matrix(xyz: Sequence[float], quaternion_xyzw: Sequence[float]) -> np.ndarray:
    """Return the transform that tf gives as a translation and a quaternion of any length."""
    length = math.hypot(*quaternion_xyzw)
    if not (0 < length < math.inf and all(map(math.isfinite, xyz))):
        raise UnderstudyError(
            f"translation {tuple(xyz)} with quaternion {tuple(quaternion_xyzw)} is not a pose"
        )
    x, y, z, w = (part / length for part in quaternion_xyzw)
    return np.array(
        [
            [1 - 2 * (y * y + z * z), 2 * (x * y - z * w), 2 * (x * z + y * w), xyz[0]],
            [2 * (x * y + z * w), 1 - 2 * (x * x + z * z), 2 * (y * z - x * w), xyz[1]],
            [2 * (x * z - y * w), 2 * (y * z + x * w), 1 - 2 * (x * x + y * y), xyz[2]],
            [0, 0, 0, 1],
        ]
    )


def between(values: np.ndarray, limits: tuple[float, float]) -> np.ndarray:
    """Return which values lie within two limits, or on one."""
    return (values >= limits[0]) & (values <= limits[1])


def in_boxes(planes: np.ndarray, boxes: Sequence[Box]) -> np.ndarray:
    """Return which of 3×H×W points lie in some box."""
    (x, y, z), found = planes, np.zeros(planes.shape[1:], bool)
    for box in boxes:
        found |= between(x, box.x) & between(y, box.y) & between(z, box.z)
    return found


def furthest_along(direction: np.ndarray, boxes: Sequence[Box]) -> float:
    """Return how far some boxes reach along a unit vector, which is -inf if there are none."""
    a, b, c = direction.tolist()
    corners = (corner for box in boxes for corner in product(box.x, box.y, box.z))
    return max((a * x + b * y + c * z for x, y, z in corners), default=-math.inf)
