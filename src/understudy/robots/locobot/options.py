"""The `arm` section of a robot."""

from __future__ import annotations

from understudy.config.options import RobotSection
from understudy.config.topics import Topic
from understudy.state import Gripper

GRIPPER_CODES: dict[int, Gripper] = {
    -1: "unknown", 0: "open", 1: "closing", 2: "holding", 3: "empty",
}  # fmt: skip
"""What the controller publishes on the `gripper` topic."""


class Arm(RobotSection):
    """The topics of a LoCoBot's arm, gripper and head."""

    name = "arm"

    joints: Topic = "/joint_states"
    goal: Topic = "/goal_dynamixel_position"
    halt: Topic = "/stop_execution"
    open: Topic = "/gripper/open"
    close: Topic = "/gripper/close"
    gripper: Topic = "/gripper/state"
    pan: Topic = "/pan/command"
    tilt: Topic = "/tilt/command"
