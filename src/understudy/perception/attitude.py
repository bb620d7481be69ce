"""Which way up the robot is, and where. Radians and metres, REP 103."""

from __future__ import annotations

import math

from understudy.errors import UnderstudyError
from understudy.messages import Imu, Odometry, Reading, SensorMessage
from understudy.perception.geometry import transform_matrix

ABSENT = -1
"""The first entry of a covariance, when sensor_msgs/Imu has no such measurement."""


def roll_pitch(reading: Reading) -> tuple[float, float]:
    """Return the base's roll (left side up) and pitch (nose down), however the IMU is mounted."""
    imu = reading.message
    if not isinstance(imu, Imu):
        raise UnderstudyError(f"expected sensor_msgs/Imu, not {imu.__msgtype__}")
    x, y, z = (reading.pose[:3, :3] @ _up(imu)).tolist()
    if not 0 < math.hypot(x, y, z) < math.inf:
        raise UnderstudyError("the IMU's mount is not a rotation; check its transform")
    return math.atan2(y, z), math.atan2(-x, math.hypot(y, z))


def pose2d(odometry: SensorMessage) -> tuple[float, float, float]:
    """Return x, y and yaw in the odometry frame."""
    if not isinstance(odometry, Odometry):
        raise UnderstudyError(f"expected nav_msgs/Odometry, not {odometry.__msgtype__}")
    p, q = odometry.pose.pose.position, odometry.pose.pose.orientation
    try:
        matrix = transform_matrix((p.x, p.y, p.z), (q.x, q.y, q.z, q.w))
    except UnderstudyError as error:
        raise UnderstudyError(f"odometry: {error}") from None
    return p.x, p.y, math.atan2(matrix[1, 0], matrix[0, 0])


def _up(imu: Imu) -> tuple[float, float, float]:
    """Return a vector against gravity in the IMU's own frame, of any length."""
    q, a = imu.orientation, imu.linear_acceleration
    x, y, z, w = q.x, q.y, q.z, q.w
    oriented = imu.orientation_covariance[0] != ABSENT and 0.5 < math.hypot(x, y, z, w) < 2
    accelerated = (
        imu.linear_acceleration_covariance[0] != ABSENT and 0 < math.hypot(a.x, a.y, a.z) < math.inf
    )
    # Drivers that have no orientation often leave zeros or the identity in its place, unflagged.
    # Believing the identity would call the robot level while it tips over.
    if accelerated and (not oriented or x == y == z == 0):
        return a.x, a.y, a.z
    if oriented:
        return 2 * (x * z - y * w), 2 * (y * z + x * w), w * w + z * z - x * x - y * y
    raise UnderstudyError(
        "the IMU gives neither an orientation nor an acceleration, so roll and pitch are unknown"
    )
