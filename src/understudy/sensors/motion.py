"""The sensors of the robot's own motion."""

from __future__ import annotations

from typing import Any

import numpy as np

from understudy.messages import Reading
from understudy.perception.attitude import pose2d, roll_pitch
from understudy.sensors.sensor import Sensor


class Imu(Sensor):
    """Decodes to the base's roll and pitch."""

    name = "imu"
    message_types = ("sensor_msgs/Imu",)

    def decode(self, reading: Reading) -> np.ndarray:
        return np.array(roll_pitch(reading))

    def describe(self, reading: Reading) -> str:
        return "roll {:+.0f}°, pitch {:+.0f}°".format(*np.degrees(self.decode(reading)))

    def repeats(self, message: Any, previous: Any) -> bool:
        """An accelerometer is noisy. An IMU without one, such as Kobuki's, can rest on a value."""
        force = message.linear_acceleration
        fields = ("linear_acceleration", "angular_velocity", "orientation")
        same = all(getattr(message, field) == getattr(previous, field) for field in fields)
        return same and any((force.x, force.y, force.z))


class Odometry(Sensor):
    """Decodes to x, y and yaw in the odometry frame."""

    name = "odometry"
    message_types = ("nav_msgs/Odometry",)

    def decode(self, reading: Reading) -> np.ndarray:
        return np.array(pose2d(reading.message))

    def describe(self, reading: Reading) -> str:
        return "at x {:.2f} m, y {:.2f} m".format(*self.decode(reading))
