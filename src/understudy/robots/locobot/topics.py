"""The LoCoBot's arm, gripper and head, on the topics of their controller."""

from __future__ import annotations

import math
import time
from dataclasses import replace
from typing import Any

import rospy
from sensor_msgs.msg import JointState
from std_msgs.msg import Empty, Float64, Int8

from understudy.config.robot import Robot
from understudy.messages import noetic
from understudy.robots.locobot.options import GRIPPER_CODES, Arm
from understudy.ros.backend import Messages, Part, SimulatedPart, Wiring
from understudy.ros.topics import Subscriber, listen
from understudy.state import Command, RobotState


def command_topics(arm: Arm) -> dict[str, type]:
    """Return the message class of each topic that the controller takes."""
    return {
        arm.goal: JointState,
        **dict.fromkeys((arm.halt, arm.open, arm.close), Empty),
        **dict.fromkeys((arm.pan, arm.tilt), Float64),
    }


class ArmTopics(Part):
    """What a robot's `arm` section adds to its base."""

    name = "arm"

    def __init__(self, robot: Robot) -> None:
        super().__init__(robot)
        arm = Arm.of(robot)
        assert arm is not None
        self._arm = arm
        self.wiring = Wiring(command_topics(arm), (arm.joints, arm.gripper))
        self._joints: dict[str, float] = {}
        self._joints_heard = -math.inf

    def connect(self) -> None:
        listen(self._arm.joints, noetic.sensor_msgs__msg__JointState, self._on_joints)
        self._gripper: Subscriber[Any] = Subscriber(self._arm.gripper)

    def read(self, state: RobotState) -> RobotState:
        code = self._gripper.latest
        gripper = GRIPPER_CODES.get(code.data, "unknown") if code else "unknown"
        return replace(state, joints=self._joints, gripper=gripper)

    def encode(self, command: Command) -> Messages:
        arm, messages = self._arm, {}
        if command.arm:
            messages[arm.goal] = JointState(position=command.arm)
        if command.head:
            messages[arm.pan], messages[arm.tilt] = map(Float64, command.head)
        if command.gripper:
            messages[arm.open if command.gripper == "open" else arm.close] = Empty()
        return messages

    def halt(self) -> Messages:
        return {self._arm.halt: Empty()}

    def problem(self) -> str | None:
        if time.monotonic() - self._joints_heard > self.robot.safety.sensor_timeout:
            return f"no joint_1 on {self._arm.joints}"
        return None

    def simulated(self) -> SimulatedPart:
        return SimulatedArm(self._arm)

    def _on_joints(self, message: Any) -> None:
        # The base publishes its wheels on the same topic.
        self._joints = {**self._joints, **dict(zip(message.name, map(float, message.position)))}
        if "joint_1" in message.name:
            self._joints_heard = time.monotonic()


class SimulatedArm(SimulatedPart):
    """Stands in for the controller."""

    def __init__(self, arm: Arm) -> None:
        self._arm = arm
        self._head = {arm.pan: 0.0, arm.tilt: 0.0}

    def obey(self, topic: str, message: Any, command: Command) -> Command | None:
        arm = self._arm
        if topic == arm.halt:
            return None
        if topic == arm.goal:
            return replace(command, arm=tuple(message.position))
        if topic in self._head:
            self._head[topic] = message.data
            return replace(command, head=(self._head[arm.pan], self._head[arm.tilt]))
        return replace(command, gripper="open" if topic == arm.open else "close")

    def report(self, state: RobotState) -> Messages:
        joints = JointState(name=list(state.joints), position=list(state.joints.values()))
        joints.header.stamp = rospy.Time.from_sec(state.time)
        code = next(code for code, name in GRIPPER_CODES.items() if name == state.gripper)
        return {self._arm.joints: joints, self._arm.gripper: Int8(code)}
