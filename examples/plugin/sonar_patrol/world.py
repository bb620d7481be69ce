"""A simulator for the task, so that `collect`, `evaluate` and `sim:=true` work. It is optional."""

from __future__ import annotations

import math
import random

import numpy as np

from understudy import Reading, Termination
from understudy.messages import header, noetic
from understudy.sim.sensors import odometry
from understudy.state import Command, Pose2D, RobotState

LENGTH, MIN_RANGE, MAX_RANGE = 4.0, 0.02, 5.0
"""Metres."""


class Corridor:
    """A point robot between two walls, at x = 0 and x = `LENGTH`."""

    def __init__(self) -> None:
        self._pose = Pose2D(LENGTH / 2, 0.0, 0.0)
        self.rewind()

    def reset(self, seed: int, difficult: bool = False) -> None:
        self._pose = Pose2D(random.Random(seed).uniform(1.5, 3.0), 0.0, 0.0)

    def rewind(self) -> None:
        self._time = 1.0

    def advance(self, command: Command, seconds: float) -> None:
        x, y, yaw = self._pose
        x += command.linear * seconds * math.cos(yaw)
        self._pose = Pose2D(min(max(x, 0), LENGTH), y, yaw + command.angular * seconds)
        self._time += seconds

    def halt(self) -> None:
        """It has no inertia."""

    def state(self) -> RobotState:
        return RobotState(self._time, self._pose)

    def read(self, stream: str) -> Reading:
        if stream == "odometry":
            return Reading(odometry(header(self._time, "odom"), "base_link", self._pose))
        x, _, yaw = self._pose
        metres = (LENGTH - x if math.cos(yaw) > 0 else -x) / math.cos(yaw)
        sonar = noetic.sensor_msgs__msg__Range
        stamped = header(self._time, "sonar")
        return Reading(sonar(stamped, sonar.ULTRASOUND, 0.3, MIN_RANGE, MAX_RANGE, metres))

    def judge(self) -> Termination:
        return Termination()

    def intervene(self) -> None:
        self._pose = self._pose._replace(x=LENGTH / 2)

    def picture(self, width: int, height: int) -> np.ndarray:
        picture = np.full((height, width, 3), 255, np.uint8)
        picture[:, round(self._pose.x / LENGTH * (width - 1))] = 0
        return picture

    def close(self) -> None:
        """It holds nothing."""
