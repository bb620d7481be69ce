"""The base's driver: from commands to wheel speeds, and from the wheels to odometry."""

from __future__ import annotations

import math
from collections import deque
from typing import Sequence

import numpy as np

from understudy.config.base import Base
from understudy.config.simulation import Simulated
from understudy.robots.mobile.sim.chassis import Chassis
from understudy.state import Command, Pose2D

FULL_LOCK = 1.2
"""Radians past which no wheel steers, if the robot file gives no limit."""
WHEEL_ERROR, GYRO_ERROR, GYRO_BIAS = 0.005, 0.005, 0.001
"""Deviations between runs: of a wheel's size and the gyro's scale, as shares; and in rad/s."""


class Drive:
    """Obeys each command late, within the base's limits of speed and acceleration."""

    def __init__(self, base: Base, options: Simulated, chassis: Chassis, late: float) -> None:
        """`late` is a further delay in seconds."""
        self._chassis, self._wheels = chassis, chassis.wheels
        self._wheel_radius, self._spread = chassis.wheel_radius, _spread(chassis)
        self._delay = late + (base.delay if options.delay is None else options.delay)
        self._acceleration = options.acceleration or base.braking
        self._max_speed = base.max_linear or math.inf
        if chassis.steers:
            self._turn_rate, self._max_turn = options.steering_rate, base.max_steering or FULL_LOCK
        else:
            self._turn_rate = options.angular_acceleration
            self._max_turn = base.max_angular or math.inf
        self._waiting: deque[tuple[float, Command]] = deque()
        self.rest()

    def rest(self) -> None:
        """Be at a standstill, with no command."""
        self._speed = self._turn = self._time = 0.0
        self.halt()

    def halt(self) -> None:
        """Forget every command, and brake."""
        self._waiting.clear()
        self._command = Command()

    def controls(self, command: Command, seconds: float) -> list[float]:
        """Take a command. Return each wheel's rad/s, then each steered wheel's angle."""
        self._waiting.append((self._time + self._delay, command))
        while self._waiting and self._waiting[0][0] < self._time + seconds / 2:
            self._command = self._waiting.popleft()[1]
        self._time += seconds
        due = self._command
        turn = due.steering if self._chassis.steers else due.angular
        self._speed = _ramp(self._speed, due.linear, self._max_speed, self._acceleration * seconds)
        self._turn = _ramp(self._turn, turn, self._max_turn, self._turn_rate * seconds)
        return self._steered() if self._chassis.steers else self._differential()

    def _differential(self) -> list[float]:
        turn = self._turn * self._spread
        return [(self._speed - turn * wheel.y) / self._wheel_radius for wheel in self._wheels]

    def _steered(self) -> list[float]:
        """Every wheel rolls round the same point, on the line of the rear axle."""
        curvature = math.tan(self._turn) / self._chassis.wheelbase
        rates, angles = [], []
        for x, y, steers in self._wheels:
            ahead, left = 1 - curvature * y, curvature * x
            angle = math.atan2(left, ahead) if steers else 0.0
            rolled = ahead * math.cos(angle) + left * math.sin(angle)
            rates.append(self._speed * rolled / self._wheel_radius)
            angles += [angle] * steers
        return rates + angles


class Odometer:
    """Dead reckoning from the rear wheels, and from a gyro if there is one. It drifts."""

    def __init__(
        self, chassis: Chassis, start: Pose2D, has_gyro: bool, noise: float, seed: int
    ) -> None:
        """`noise` multiplies every error."""
        errors = noise * np.random.default_rng([seed, 3]).standard_normal(4)
        self._radii = (chassis.wheel_radius * (1 + WHEEL_ERROR * errors[:2])).tolist()
        self._gyro_scale = 1 + GYRO_ERROR * errors.item(2)
        self._gyro_bias = GYRO_BIAS * errors.item(3)
        self._has_gyro, self._track = has_gyro, 2 * chassis.wheels[0].y * _spread(chassis)
        self.pose, self.velocity = start, (0.0, 0.0)

    def update(self, rolled: Sequence[float], turned: float, seconds: float) -> None:
        """Take in the radians that the left and the right wheel rolled, and the base turned."""
        left, right = rolled[0] * self._radii[0], rolled[1] * self._radii[1]
        distance, turn = (left + right) / 2, (right - left) / self._track
        if self._has_gyro:
            # A filter knows that a robot whose wheels are still is not turning.
            moving = abs(left) + abs(right) > 1e-6
            turn = turned * self._gyro_scale + moving * self._gyro_bias * seconds
        x, y, yaw = self.pose
        midway = yaw + turn / 2
        x, y = x + distance * math.cos(midway), y + distance * math.sin(midway)
        self.pose = Pose2D(x, y, math.remainder(yaw + turn, math.tau))
        self.velocity = distance / seconds, turn / seconds


def _spread(chassis: Chassis) -> float:
    """Return diff_drive_controller's `wheel_separation_multiplier`, which makes up for skidding."""
    return 1.0 if chassis.steers else 1 + (chassis.wheelbase / (2 * chassis.wheels[0].y)) ** 2


def _ramp(value: float, wanted: float, limit: float, step: float) -> float:
    """Move a value towards what is wanted. A driver ignores a number that is not finite."""
    wanted = min(max(wanted, -limit), limit) if math.isfinite(wanted) else value
    return min(max(wanted, value - step), value + step)
