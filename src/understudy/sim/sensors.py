"""Arrays as the messages that real drivers publish."""

from __future__ import annotations

import math

import numpy as np
from scipy.spatial.transform import Rotation

from understudy.messages import CameraInfo, Header, Image, Imu, LaserScan, Odometry, noetic
from understudy.state import Pose2D

Point = noetic.geometry_msgs__msg__Point
Quaternion = noetic.geometry_msgs__msg__Quaternion
Vector3 = noetic.geometry_msgs__msg__Vector3


def colour_image(header: Header, rgb: np.ndarray) -> Image:
    """Return H×W×3 uint8 as `rgb8`."""
    return _image(header, rgb, "rgb8")


def depth_image(header: Header, metres: np.ndarray) -> Image:
    """Return H×W depths, NaN where invalid, as `16UC1` millimetres (REP 118)."""
    millimetres = np.rint(metres * 1000)
    return _image(header, np.where(millimetres < 2**16, millimetres, 0).astype("<u2"), "16UC1")


def camera_info(header: Header, width: int, height: int, focal: float) -> CameraInfo:
    """Return the calibration of a centred pinhole camera; `focal` is in pixels."""
    k = np.array([[focal, 0, (width - 1) / 2], [0, focal, (height - 1) / 2], [0, 0, 1]])
    p = np.column_stack([k, np.zeros(3)])
    whole = noetic.sensor_msgs__msg__RegionOfInterest(0, 0, 0, 0, False)
    return CameraInfo(
        header, height, width, "plumb_bob", np.zeros(5), k.ravel(), np.eye(3).ravel(), p.ravel(),
        0, 0, whole,
    )  # fmt: skip


def accelerometer(header: Header, acceleration: np.ndarray) -> Imu:
    """Return an IMU message that has specific force in m/s², and no orientation or rate."""
    absent = np.array([-1.0] + [0.0] * 8)
    force = Vector3(*map(float, acceleration))
    return Imu(header, Quaternion(0, 0, 0, 0), absent, Vector3(0, 0, 0), absent, force, np.zeros(9))


def imu(header: Header, rotation: np.ndarray, rate: np.ndarray, acceleration: np.ndarray) -> Imu:
    """Return an IMU message that also has an orientation, given as 3×3, and a rate in rad/s."""
    orientation = Quaternion(*Rotation.from_matrix(rotation).as_quat().tolist())
    turning, force = Vector3(*rate.tolist()), Vector3(*acceleration.tolist())
    return Imu(header, orientation, np.zeros(9), turning, np.zeros(9), force, np.zeros(9))


def laser_scan(
    header: Header,
    ranges: np.ndarray,
    angles: tuple[float, float],
    limits: tuple[float, float],
    rate: float,
) -> LaserScan:
    """Return a sweep taken in an instant. `angles` are of the first beam and the last."""
    step, metres = (angles[1] - angles[0]) / (len(ranges) - 1), ranges.astype(np.float32)
    return LaserScan(header, *angles, step, 0.0, 1 / rate, *limits, metres, metres[:0])


def odometry(
    header: Header, child_frame: str, pose: Pose2D, velocity: tuple[float, float] = (0, 0)
) -> Odometry:
    """Return planar odometry. `velocity` is in m/s ahead, and rad/s."""
    rotation = Quaternion(0, 0, math.sin(pose.yaw / 2), math.cos(pose.yaw / 2))
    placed = noetic.geometry_msgs__msg__Pose(Point(pose.x, pose.y, 0), rotation)
    twist = noetic.geometry_msgs__msg__Twist(Vector3(velocity[0], 0, 0), Vector3(0, 0, velocity[1]))
    return Odometry(
        header,
        child_frame,
        noetic.geometry_msgs__msg__PoseWithCovariance(placed, np.zeros(36)),
        noetic.geometry_msgs__msg__TwistWithCovariance(twist, np.zeros(36)),
    )


def _image(header: Header, pixels: np.ndarray, encoding: str) -> Image:
    pixels = np.ascontiguousarray(pixels)
    height, width = pixels.shape[:2]
    return Image(header, height, width, encoding, 0, pixels.strides[0], pixels.view("u1").ravel())
