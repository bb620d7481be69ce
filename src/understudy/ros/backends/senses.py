"""Reading a robot's state from its topics.

Both back ends read this way: PyRobot's getters carry no time, so a dead driver would go on
repeating its last value unnoticed.
"""

from __future__ import annotations

import time
from functools import partial
from typing import Any

import rospy

from understudy.config.robot import Robot
from understudy.errors import UnderstudyError
from understudy.messages import Odometry, noetic
from understudy.perception.attitude import pose2d
from understudy.robots.locobot.options import GRIPPER_CODES
from understudy.ros.topics import Subscriber, listen
from understudy.state import Contact, Pose2D, RobotState

JointState = noetic.sensor_msgs__msg__JointState
Vector3 = noetic.geometry_msgs__msg__Vector3

EVENT_FIELDS: dict[Contact, str] = {"bumper": "bumper", "cliff": "sensor", "wheel_drop": "wheel"}
"""The field of each Kobuki event that says which of its sensors changed."""


class Senses:
    """The reading half of a back end."""

    def __init__(self, robot: Robot) -> None:
        self._robot = robot
        odometry = robot.streams.get("odometry")
        self._odometry = Subscriber(odometry.topic, Odometry) if odometry else None
        self._attitude = Subscriber("attitude", Vector3)
        self._battery: Subscriber[Any] | None = (
            Subscriber(robot.base.battery) if robot.base.battery else None
        )
        self._joints: dict[str, float] = {}
        self._joints_heard = -float("inf")
        self._gripper: Subscriber[Any] | None = None
        if robot.arm:
            listen(robot.arm.joints, JointState, self._on_joints)
            self._gripper = Subscriber(robot.arm.gripper)
        self._pressed: set[tuple[Contact, int]] = set()
        self._touched: set[Contact] = set()
        self._unreadable = ""
        for contact in EVENT_FIELDS:
            if topic := getattr(robot.base, contact):
                listen(topic, None, partial(self._on_event, contact))

    def state(self) -> RobotState:
        """Return the newest of everything."""
        attitude = self._attitude.latest or Vector3(0, 0, 0)
        gripper = self._gripper and self._gripper.latest
        # A contact that came and went between two ticks still counts once.
        touched, self._touched = self._touched, set()
        return RobotState(
            rospy.get_time(),
            self._pose(),
            roll=attitude.x,
            pitch=attitude.y,
            joints=self._joints,
            gripper=GRIPPER_CODES.get(gripper.data, "unknown") if gripper else "unknown",
            contacts=frozenset(touched | {contact for contact, _ in self._pressed.copy()}),
            voltage=self._voltage(),
        )

    def problem(self) -> str:
        """Say what is wrong with the topics that the observer does not watch."""
        arm, timeout = self._robot.arm, self._robot.safety.sensor_timeout
        if arm and time.monotonic() - self._joints_heard > timeout:
            return f"no joint_1 on {arm.joints}"
        return self._unreadable

    def _pose(self) -> Pose2D | None:
        odometry = self._odometry and self._odometry.latest
        try:
            return Pose2D(*pose2d(odometry)) if odometry else None
        except UnderstudyError:  # As from a driver that is starting. Motions that need it say so.
            return None

    def _voltage(self) -> float | None:
        battery = self._battery and self._battery.latest
        if not battery:
            return None
        # sensor_msgs/BatteryState is in volts, and Kobuki's SensorState in tenths.
        return battery.voltage if hasattr(battery, "voltage") else battery.battery / 10

    def _on_joints(self, message: Any) -> None:
        # The base publishes its wheels on the same topic.
        self._joints = {**self._joints, **dict(zip(message.name, map(float, message.position)))}
        if "joint_1" in message.name:
            self._joints_heard = time.monotonic()

    def _on_event(self, contact: Contact, event: Any) -> None:
        if not (hasattr(event, "state") and hasattr(event, EVENT_FIELDS[contact])):
            self._unreadable = f"{getattr(self._robot.base, contact)} is not a Kobuki event topic"
            return
        sensor = contact, getattr(event, EVENT_FIELDS[contact])
        if event.state:
            self._pressed.add(sensor)
            self._touched.add(contact)
        else:
            self._pressed.discard(sensor)
