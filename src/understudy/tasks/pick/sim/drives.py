"""What stands between a command and a joint on the real robot, with its lags and errors."""

from __future__ import annotations

import math
from typing import Literal, Sequence

import numpy as np

from understudy.robots.locobot.kinematics import JOINT_LIMIT, JOINT_SPEED
from understudy.state import Gripper, Pose2D
from understudy.tasks.pick.sim.robot_model import FINGER_OPEN, FINGER_SHUT

ACCELERATION, ANGULAR_ACCELERATION, BRAKING = 1.0, 2.0, 1.5
"""The Kobuki's velocity smoother: m/s², rad/s², and how much harder it brakes."""
SERVO_OFFSET, SERVO_PLAY = 0.005, 0.003
"""Deviations, in radians, of where an arm joint stops: for the run, and for each goal."""
REPORT_ERROR = 0.03
FINGER_SPEED = 0.012


class Wheels:
    """Odometry counts the wheels' turns; the floor sees them less what they slip."""

    def __init__(self, random: np.random.Generator, friction: float) -> None:
        """`friction` is the floor's, as a share of the usual."""
        self._grip = 1 - (1 - random.uniform(0.95, 1.0)) / friction
        self._turn_grip = random.uniform(0.96, 1.02)
        self._veer = random.uniform(-0.04, 0.04)
        self.odometry = Pose2D(0.0, 0.0, 0.0)
        self._linear = self._angular = 0.0

    def roll(self, linear: float, angular: float, seconds: float) -> tuple[float, float]:
        """Follow a commanded velocity, and return the base's true one if nothing is in its way."""
        if not (linear or angular or self._linear or self._angular):
            return 0.0, 0.0
        linear = self._linear = _smooth(self._linear, linear, ACCELERATION * seconds)
        angular = self._angular = _smooth(self._angular, angular, ANGULAR_ACCELERATION * seconds)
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


class Servos:
    """The arm's five and the head's two. The arm's stop a little off, and report less well."""

    def __init__(self, random: np.random.Generator, angles: Sequence[float], error: float) -> None:
        self._random = random
        self._offset = random.normal(0, math.hypot(SERVO_OFFSET, error), 5)
        self._arm_goal: tuple[float, ...] | None = None
        # Lists, since NumPy takes longer over seven numbers than the physics does over a tick.
        self._goals, self._setpoints = list(angles), list(angles)
        self._held = _within_limits(angles)
        self.report_errors = [*random.uniform(-REPORT_ERROR, REPORT_ERROR, 5).tolist(), 0.0, 0.0]

    def follow(
        self, arm: tuple[float, ...] | None, head: tuple[float, float] | None, seconds: float
    ) -> list[float]:
        """Take any new goals, and return the seven angles to hold meanwhile."""
        if arm is not None and arm != self._arm_goal:
            self._arm_goal = arm
            self._goals[:5] = (arm + self._offset + self._random.normal(0, SERVO_PLAY, 5)).tolist()
        if head is not None:
            self._goals[5:] = head
        if self._setpoints != self._goals:
            most = JOINT_SPEED * seconds
            self._setpoints = [
                angle + _clip(goal - angle, most)
                for angle, goal in zip(self._setpoints, self._goals)
            ]
            self._held = _within_limits(self._setpoints)
        return self._held

    def stop(self) -> None:
        """Hold every joint where it is."""
        self._goals, self._arm_goal = self._setpoints.copy(), None


class Fingers:
    """The gripper's controller. Like the real one, it notices a slip only when told to close."""

    def __init__(self) -> None:
        self.state: Gripper = "open"
        self._goal = self._setpoint = FINGER_OPEN

    def follow(
        self, command: Literal["open", "close"] | None, position: float, seconds: float
    ) -> float:
        """Take any command and a finger's true position, and return the position to push for."""
        if command == "open" and self.state != "open":
            self.state, self._goal = "unknown", FINGER_OPEN
            self._setpoint = max(self._setpoint, position)
        elif command == "close":
            self.state, self._goal = "closing", FINGER_SHUT
        self._setpoint += _clip(self._goal - self._setpoint, FINGER_SPEED * seconds)
        if self.state == "unknown" and position > FINGER_OPEN - 0.001:
            self.state = "open"
        elif self.state == "closing" and math.isclose(self._setpoint, FINGER_SHUT):
            self.state = "holding" if position > FINGER_SHUT + 0.002 else "empty"
        return self._setpoint


def _smooth(speed: float, wanted: float, most: float) -> float:
    if speed * (wanted - speed) < 0:
        most *= BRAKING
    return speed + _clip(wanted - speed, most)


def _within_limits(angles: Sequence[float]) -> list[float]:
    return [_clip(angle, JOINT_LIMIT) for angle in angles]


def _clip(value: float, most: float) -> float:
    return most if value > most else -most if value < -most else value
