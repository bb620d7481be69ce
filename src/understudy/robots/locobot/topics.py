"""The original LoCoBot's arm, gripper and head, on the topics of PyRobot's controller."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import rospy
from sensor_msgs.msg import JointState
from std_msgs.msg import Empty, Float64

from understudy.config.robot import Robot
from understudy.robots.locobot.description import mismatches
from understudy.robots.locobot.joints import Joints
from understudy.robots.locobot.options import Arm, arm_of
from understudy.ros.backend import Part, Publish, SimulatedPart, Wiring
from understudy.ros.topics import Subscriber
from understudy.state import Command, Gripper, RobotState

GRIPPER_CODES: dict[int, Gripper] = {
    -1: "unknown", 0: "open", 1: "closing", 2: "holding", 3: "empty",
}  # fmt: skip
"""What the controller publishes on the `gripper` topic."""


def command_topics(arm: Arm) -> dict[str, type]:
    """Return the message class of each topic that the controller takes."""
    return {
        arm.goal: JointState,
        **dict.fromkeys((arm.halt, arm.open, arm.close), Empty),
        **dict.fromkeys((arm.pan, arm.tilt), Float64),
    }


class ArmTopics(Part):
    """What a robot's `arm` section adds to its base.

    A halt makes each joint's present angle its goal, and a loaded joint then sags from there. So
    one is sent only if a goal has been since the last, by us or by anyone else.
    """

    name = "arm"

    def __init__(self, robot: Robot) -> None:
        super().__init__(robot)
        arm = arm_of(robot)
        assert isinstance(arm, Arm)
        self._arm = arm
        self.wiring = Wiring(command_topics(arm), (arm.joints, arm.gripper))
        self._may_move = True

    def inspect(self) -> list[str]:
        urdf = str(rospy.get_param("/robot_description", ""))
        return mismatches(self._arm, urdf, self.robot.base_frame)

    def attach(self, publish: Publish, prefix: str) -> None:
        super().attach(publish, prefix)
        arm = self._arm
        for topic in (arm.goal, arm.pan, arm.tilt, arm.open):
            cls = self.wiring.commands[topic]
            rospy.Subscriber(prefix + topic, cls, self._on_goal, tcp_nodelay=True)

    def connect(self) -> None:
        self._joints = Joints(self.robot, self._arm.joints)
        self._gripper: Subscriber[Any] = Subscriber(self._arm.gripper)

    def read(self, state: RobotState) -> RobotState:
        code = self._gripper.latest
        gripper = GRIPPER_CODES.get(code.data, "unknown") if code else "unknown"
        return replace(state, joints=self._joints.positions, gripper=gripper)

    def send(self, command: Command) -> None:
        arm = self._arm
        if command.arm:
            self.publish({arm.goal: JointState(position=command.arm)})
        if command.head:
            self.publish({arm.pan: Float64(command.head[0]), arm.tilt: Float64(command.head[1])})
        if command.gripper:
            self.publish({arm.open if command.gripper == "open" else arm.close: Empty()})

    def halt(self) -> None:
        if self._may_move:
            self._may_move = False
            self.publish({self._arm.halt: Empty()})

    def problem(self, driving: bool) -> str | None:
        return self._joints.problem()

    def simulated(self) -> SimulatedPart:
        from understudy.robots.locobot.simulated import SimulatedController

        return SimulatedController(self._arm)

    def _on_goal(self, _: object) -> None:
        self._may_move = True
