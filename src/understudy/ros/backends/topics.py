"""Commanding a robot through its drivers' own topics."""

from __future__ import annotations

from typing import Protocol

import rospy
from geometry_msgs.msg import Twist
from sensor_msgs.msg import JointState
from std_msgs.msg import Empty, Float64

from understudy.config.robot import Robot
from understudy.state import Command


class Drive(Protocol):
    """The sending half of a back end."""

    def send(self, command: Command) -> None:
        """Pass one tick's command on."""

    def halt(self) -> None:
        """Stop the base, and hold the arm where it is."""


class TopicDrive:
    """A Twist or two track speeds for the base, and the LoCoBot controller's topics for an arm."""

    def __init__(self, robot: Robot) -> None:
        self._tracks, self._arm = robot.base.tracks, robot.arm
        types = {robot.base.twist: Twist}
        if tracks := self._tracks:
            types = {tracks.left: Float64, tracks.right: Float64}
        if arm := self._arm:
            types.update({arm.goal: JointState, arm.pan: Float64, arm.tilt: Float64})
            types.update(dict.fromkeys((arm.halt, arm.open, arm.close), Empty))
        self._twist = robot.base.twist
        self._publishers = {
            topic: rospy.Publisher(topic, cls, queue_size=1, tcp_nodelay=True)
            for topic, cls in types.items()
        }

    def send(self, command: Command) -> None:
        publishers = self._publishers
        if tracks := self._tracks:
            difference = command.angular * tracks.separation / 2
            publishers[tracks.left].publish(command.linear - difference)
            publishers[tracks.right].publish(command.linear + difference)
        else:
            twist = Twist()
            twist.linear.x, twist.angular.z = command.linear, command.angular
            publishers[self._twist].publish(twist)
        if arm := self._arm:
            if command.arm:
                publishers[arm.goal].publish(position=command.arm)
            if command.head:
                publishers[arm.pan].publish(command.head[0])
                publishers[arm.tilt].publish(command.head[1])
            if command.gripper:
                publishers[arm.open if command.gripper == "open" else arm.close].publish()

    def halt(self) -> None:
        self.send(Command())
        if self._arm:
            self._publishers[self._arm.halt].publish()
