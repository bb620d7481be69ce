"""What stands between a command and a wheel or a servo on the real robot: its lags and errors."""

from __future__ import annotations

import math
from typing import NamedTuple, Sequence

import numpy as np

from understudy.robots.locobot.options import Arm, Manipulator
from understudy.state import Command, Pose2D

SERVO_OFFSET, SERVO_PLAY = 0.005, 0.003
"""Deviations, in radians, of an arm joint's zero for the run, and of where it stops each time."""
ENCODER_STEP = math.tau / 4096


class Limiter(NamedTuple):
    """A base's greatest accelerations: m/s², rad/s², and how much harder it brakes."""

    linear: float
    angular: float
    braking: float


SMOOTHER = Limiter(1.0, 2.0, 1.5)
"""PyRobot's velocity smoother."""
KOBUKI_LIMITER = Limiter(0.5, 3.5, 1.2)
"""The driver's own, which Interbotix turns on."""


class Wheels:
    """Odometry counts the wheels' turns; the floor sees them less what they slip."""

    def __init__(self, random: np.random.Generator, friction: float, limiter: Limiter) -> None:
        """`friction` is the floor's, as a share of the usual."""
        self._grip = 1 - (1 - random.uniform(0.95, 1.0)) / friction
        self._turn_grip = random.uniform(0.96, 1.02)
        self._veer = random.uniform(-0.04, 0.04)
        self._limiter = limiter
        self.odometry = Pose2D(0.0, 0.0, 0.0)
        self._linear = self._angular = 0.0

    def roll(self, linear: float, angular: float, seconds: float) -> tuple[float, float]:
        """Follow a commanded velocity, and return the base's true one if nothing is in its way."""
        if not (linear or angular or self._linear or self._angular):
            return 0.0, 0.0
        limiter = self._limiter
        linear = self._linear = self._smooth(self._linear, linear, limiter.linear * seconds)
        angular = self._angular = self._smooth(self._angular, angular, limiter.angular * seconds)
        x, y, yaw = self.odometry
        self.odometry = Pose2D(
            x + linear * seconds * math.cos(yaw),
            y + linear * seconds * math.sin(yaw),
            math.remainder(yaw + angular * seconds, math.tau),
        )
        return linear * self._grip, angular * self._turn_grip + linear * self._veer

    def stop(self) -> None:
        """Stand still at once."""
        self._linear = self._angular = 0.0

    def _smooth(self, speed: float, wanted: float, most: float) -> float:
        if speed * (wanted - speed) < 0:
            most *= self._limiter.braking
        return towards(speed, wanted, most)


class Servos:
    """The arm's and then the head's. Each moves a set-point, from which its joint sags."""

    def __init__(
        self, random: np.random.Generator, arm: Manipulator, angles: Sequence[float], error: float
    ) -> None:
        """`error` is a further deviation of each arm joint's zero."""
        self._random, self._arm = random, arm
        self._count = count = len(arm.arm_joints)
        self._offset = random.normal(0, math.hypot(SERVO_OFFSET, error), count)
        misread = random.uniform(-ENCODER_STEP, ENCODER_STEP, count) - self._offset
        self.report_errors = [*misread.tolist(), 0.0, 0.0]
        """What each encoder reads, less its joint's true angle."""
        self._arm_goal: tuple[float, ...] | None = None
        self._move_time = arm.seconds_for(0)
        # Lists, since NumPy takes longer over seven numbers than the physics does over a tick.
        self._setpoints = [angle - off for angle, off in zip(angles, self.report_errors)]
        self._goals = self._setpoints.copy()
        self._speeds = [Arm.joint_speed] * count + [arm.head_speed] * 2

    def follow(self, command: Command, seconds: float) -> list[float]:
        """Take any new goals, and return the angles to hold meanwhile."""
        count = self._count
        self._move_time = command.arm_time or self._move_time
        if command.arm is not None and command.arm != self._arm_goal:
            self._arm_goal = command.arm
            play = self._random.normal(0, SERVO_PLAY, count)
            self._goals[:count] = (command.arm + self._offset + play).tolist()
            if self._move_time:
                ways = zip(self._goals[:count], self._setpoints)
                self._speeds[:count] = [abs(goal - at) / self._move_time for goal, at in ways]
        if command.head is not None:
            self._goals[count:] = command.head
        if self._setpoints != self._goals:
            self._setpoints = [
                towards(angle, goal, speed * seconds)
                for angle, goal, speed in zip(self._setpoints, self._goals, self._speeds)
            ]
        return self._setpoints

    def stop(self, angles: Sequence[float]) -> None:
        """Make the joints' true angles their goals, so that a loaded one sags afresh."""
        self._goals, self._setpoints, self._arm_goal = list(angles), list(angles), None


def towards(value: float, goal: float, most: float) -> float:
    """Return `value`, moved towards `goal` by no more than `most`."""
    return value + most if goal > value + most else value - most if goal < value - most else goal
