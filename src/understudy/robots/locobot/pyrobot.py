"""The `pyrobot` back end. It uses only the forms of PyRobot's calls that do not block."""

from __future__ import annotations

import math
from typing import Any

import rospy

from understudy.config.robot import Robot
from understudy.errors import UnderstudyError
from understudy.robots.locobot.options import Arm
from understudy.robots.locobot.topics import command_topics
from understudy.robots.mobile.backend import MobileBase
from understudy.state import Command

SOURCE = "https://github.com/facebookresearch/pyrobot"
PARTS = ("use_base", "use_arm", "use_camera")
BASE_TOPIC = "/navigation_velocity_smoother/raw_cmd_vel"


class PyRobot(MobileBase):
    """Sends through `pyrobot.Robot`. Make it after `init_node`, or PyRobot names the node.

    It reads the topics, since PyRobot's getters carry no time and would hide a dead driver. It
    halts by the topics too: PyRobot has no call that holds the arm, and `guard` must not need it.
    """

    name = "pyrobot"

    def __init__(self, robot: Robot, prefix: str = "") -> None:
        if Arm.of(robot) is None:
            raise UnderstudyError(
                f"backend:=pyrobot is for the original LoCoBot, and robot {robot.name} has no "
                "`arm` section; use backend:=topics"
            )
        super().__init__(robot, prefix)
        self._locobot: Any = None

    def connect(self) -> None:
        self._others.connect()
        if self.prefix:
            topics = (BASE_TOPIC, *command_topics(Arm()))
            rospy.names.get_resolved_mappings().update({t: self.prefix + t for t in topics})
        self._locobot = _start(self.robot)
        # Only now: a topic's first subscriber sets its class, and PyRobot needs its own.
        self._read_topics()

    def send(self, command: Command) -> None:
        locobot = self._locobot
        # With no duration set_vel publishes once and returns, so no call outlives a stop.
        locobot.base.set_vel(command.linear, command.angular, exe_time=0)
        if command.arm:
            locobot.arm.set_joint_positions(list(command.arm), plan=False, wait=False)
        if command.head:
            locobot.camera.set_pan_tilt(*command.head, wait=False)
        if command.gripper == "open":
            locobot.gripper.open(wait=False)
        elif command.gripper == "close":
            locobot.gripper.close(wait=False)

    def halt(self) -> None:
        if self._locobot:
            self._locobot.base.stop()
        super().halt()


def _start(robot: Robot) -> Any:
    try:
        from pyrobot import Robot as LoCoBot
    except ImportError as error:
        raise UnderstudyError(
            f"backend:=pyrobot cannot import PyRobot ({error}). It comes from {SOURCE}; "
            "PyPI's `pyrobot` is unrelated. backend:=topics needs neither"
        ) from None
    # Without these PyRobot only warns, and leaves the part half built.
    off = [part for part in PARTS if not rospy.get_param(f"/{part}", False)]
    if off and not rospy.get_param("/use_sim", False):
        wanted = " ".join(f"{part}:=true" for part in off)
        raise UnderstudyError(f"start locobot_control's main.launch with {wanted}")
    # PyRobot looks for them in the node's namespace.
    for part in PARTS:
        rospy.set_param(part, True)
    # With MoveIt on and absent it exits the process; with a planner it needs move_base.
    locobot = LoCoBot(
        "locobot",
        arm_config={"use_moveit": False},
        base_config={"base_planner": "none", "base_controller": "proportional"},
    )
    base, limits = robot.base, locobot.configs.BASE
    linear, angular = limits.MAX_ABS_FWD_SPEED, limits.MAX_ABS_TURN_SPEED
    if (base.max_linear or math.inf) > linear or (base.max_angular or math.inf) > angular:
        raise UnderstudyError(
            f"PyRobot clips speeds to {linear} m/s and {angular} rad/s; "
            "set max_linear and max_angular no higher"
        )
    return locobot
