"""Commanding a LoCoBot through PyRobot, using only the forms of its calls that do not block."""

from __future__ import annotations

import rospy

from understudy.config.robot import Robot
from understudy.errors import UnderstudyError
from understudy.ros.backends.topics import TopicDrive
from understudy.state import Command

SOURCE = "https://github.com/facebookresearch/pyrobot"
PARTS = ("use_base", "use_arm", "use_camera")


class PyRobotDrive:
    """A `Drive` on `pyrobot.Robot`. Build it after `init_node`, or PyRobot names the node."""

    def __init__(self, robot: Robot) -> None:
        try:
            from pyrobot import Robot as PyRobot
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
        self._robot = PyRobot(
            "locobot",
            arm_config={"use_moveit": False},
            base_config={"base_planner": "none", "base_controller": "proportional"},
        )
        limits = self._robot.configs.BASE
        if (
            robot.base.max_linear > limits.MAX_ABS_FWD_SPEED
            or robot.base.max_angular > limits.MAX_ABS_TURN_SPEED
        ):
            raise UnderstudyError(
                f"PyRobot clips speeds to {limits.MAX_ABS_FWD_SPEED} m/s and "
                f"{limits.MAX_ABS_TURN_SPEED} rad/s; lower max_linear and max_angular to those"
            )
        self._topics = TopicDrive(robot)

    def send(self, command: Command) -> None:
        robot = self._robot
        # With no duration set_vel publishes once and returns, so no call outlives a stop.
        robot.base.set_vel(command.linear, command.angular, exe_time=0)
        if command.arm:
            robot.arm.set_joint_positions(list(command.arm), plan=False, wait=False)
        if command.head:
            robot.camera.set_pan_tilt(*command.head, wait=False)
        if command.gripper:
            (robot.gripper.open if command.gripper == "open" else robot.gripper.close)(wait=False)

    def halt(self) -> None:
        self._robot.base.stop()
        self._topics.halt()  # PyRobot has no call that holds the arm.
