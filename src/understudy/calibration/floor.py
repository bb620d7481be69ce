"""Mounts from the one direction that a standing robot knows: up."""

from __future__ import annotations

import math

import numpy as np
from scipy.spatial.transform import Rotation

from understudy.errors import UnderstudyError

MAX_ERROR = math.radians(35)
"""How wrong the rough mount may be. With much more, a wall could pass for the floor."""
THICKNESS = 0.015
"""Metres from the plane within which a point is floor."""
MIN_SHARE = 0.2
"""Of the valid points."""
SAMPLE, TRIALS = 4000, 400


def floor_pose(xyz: np.ndarray, rough: np.ndarray) -> np.ndarray:
    """Return the sensor's 4×4 pose that puts the floor at z = 0.

    `xyz` is …×3, placed in the base frame by the pose `rough`. A floor cannot show x, y or
    heading, so those are kept.
    """
    random = np.random.default_rng(0)
    valid = xyz[np.isfinite(xyz).all(axis=-1)].astype(float) - rough[:3, 3]
    if len(valid) < 100:
        raise UnderstudyError("the range image has almost no valid pixel; is the lens covered?")
    sample = random.permutation(valid)[:SAMPLE]
    a, b, c = random.choice(sample, (3, TRIALS))
    normals = np.cross(b - a, c - a)
    normals *= np.sign(normals[:, 2:]) / np.linalg.norm(normals, axis=1, keepdims=True).clip(1e-12)
    heights = -(normals * a).sum(axis=1)
    near = np.abs(normals @ sample.T + heights[:, None]) < THICKNESS
    shares = near.mean(axis=1) * (normals[:, 2] > math.cos(MAX_ERROR)) * (heights > 2 * THICKNESS)
    if shares.max() < MIN_SHARE:
        raise UnderstudyError(
            f"no floor fills {MIN_SHARE:.0%} of the range image; face open, flat floor, and check "
            f"that the camera's `mount` or tf is right to within {math.degrees(MAX_ERROR):.0f}°"
        )
    normal, height = normals[shares.argmax()], heights[shares.argmax()]
    for _ in range(3):
        floor = valid[np.abs(valid @ normal + height) < THICKNESS]
        normal = np.linalg.eigh(np.cov(floor.T))[1][:, 0]
        normal *= np.sign(normal[2])
        height = -floor.mean(axis=0) @ normal
    pose = _upright(rough, normal)
    pose[2, 3] = height
    return pose


def imu_pose(roll: float, pitch: float, rough: np.ndarray) -> np.ndarray:
    """Return the IMU's 4×4 pose under which this roll and pitch, read under `rough`, are zero."""
    up = np.array([-math.tan(pitch), math.sin(roll), math.cos(roll)]) * math.cos(pitch)
    if up[2] < math.cos(MAX_ERROR):
        raise UnderstudyError(
            f"the IMU reads roll {math.degrees(roll):.0f}° and pitch {math.degrees(pitch):.0f}°, "
            "and gravity cannot tell which way it faces; first give it a rough `mount`"
        )
    return _upright(rough, up)


def _upright(pose: np.ndarray, up: np.ndarray) -> np.ndarray:
    """Turn a pose by the least that takes the unit vector `up` to the z axis."""
    turned = pose.copy()
    turn = Rotation.from_quat([up[1], -up[0], 0, 1 + up[2]])
    turned[:3, :3] = turn.as_matrix() @ pose[:3, :3]
    return turned
