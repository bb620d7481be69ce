"""Back ends read a robot's state, send it commands and halt it. None of their calls blocks."""

from __future__ import annotations

from understudy.config.robot import Robot
from understudy.ros.backends.pyrobot import PyRobotDrive
from understudy.ros.backends.topics import Drive, TopicDrive


def drive_for(robot: Robot) -> Drive:
    """Return the back end that the robot's settings name."""
    return PyRobotDrive(robot) if robot.backend == "pyrobot" else TopicDrive(robot)
