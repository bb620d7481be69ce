"""A base's commands as messages: Twist, track speeds or AckermannDrive, stamped or not."""

from __future__ import annotations

from functools import lru_cache
from typing import Any

import rospy
from genpy.dynamic import generate_dynamic
from geometry_msgs.msg import Twist, TwistStamped
from std_msgs.msg import Float64

from understudy.config.robot import Robot
from understudy.state import Command

ACKERMANN = "ackermann_msgs/AckermannDrive"
ACKERMANN_STAMPED = f"""Header header
{ACKERMANN} drive
{"=" * 80}
MSG: std_msgs/Header
uint32 seq
time stamp
string frame_id
{"=" * 80}
MSG: {ACKERMANN}
float32 steering_angle
float32 steering_angle_velocity
float32 speed
float32 acceleration
float32 jerk
"""
"""Enough to give both types' checksums, so that ackermann_msgs need not be installed."""


@lru_cache(maxsize=None)
def ackermann_class(stamped: bool) -> type:
    """Return the rospy class of AckermannDrive or AckermannDriveStamped."""
    classes = generate_dynamic(f"{ACKERMANN}Stamped", ACKERMANN_STAMPED)
    return classes[f"{ACKERMANN}Stamped" if stamped else ACKERMANN]


class BaseCommands:
    """Turns commands into the messages that one robot's base takes, and back."""

    def __init__(self, robot: Robot) -> None:
        self._base = base = robot.base
        self._frame = robot.base_frame
        self.message_class: type
        if base.tracks:
            self.message_class = Float64
        elif base.ackermann:
            self.message_class = ackermann_class(base.stamped)
        else:
            self.message_class = TwistStamped if base.stamped else Twist
        self._track_speeds = dict.fromkeys(base.topics, 0.0)

    def encode(self, command: Command) -> dict[str, Any]:
        """Return the message for each of the base's topics."""
        base = self._base
        if tracks := base.tracks:
            difference = command.angular * tracks.separation / 2
            left, right = command.linear - difference, command.linear + difference
            return {tracks.left: Float64(left), tracks.right: Float64(right)}
        message = self.message_class()
        if base.stamped:
            message.header.stamp, message.header.frame_id = rospy.get_rostime(), self._frame
        body = self._body(message)
        if base.ackermann:
            body.speed, body.steering_angle = command.linear, command.steering
        else:
            body.linear.x, body.angular.z = command.linear, command.angular
        return {base.topics[0]: message}

    def decode(self, topic: str, message: Any) -> Command:
        """Return the command in force after a message. The other track keeps its last speed."""
        if tracks := self._base.tracks:
            self._track_speeds[topic] = message.data
            left, right = self._track_speeds.values()
            return Command((left + right) / 2, (right - left) / tracks.separation)
        body = self._body(message)
        if self._base.ackermann:
            return Command(body.speed, steering=body.steering_angle)
        return Command(body.linear.x, body.angular.z, sideways=body.linear.y)

    def _body(self, message: Any) -> Any:
        if not self._base.stamped:
            return message
        return message.drive if self._base.ackermann else message.twist
