"""A body and wheels that fit a robot file. Metres, in the base frame."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import NamedTuple

from understudy.config.footprint import Footprint
from understudy.config.robot import Robot
from understudy.config.simulation import Simulated

DEFAULT_FOOTPRINT = Footprint(radius=0.2, height=0.4)
DENSITY = 100.0
"""Kilograms per square metre of footprint."""


class Wheel(NamedTuple):
    """Where a wheel touches the floor."""

    x: float
    y: float
    steers: bool = False


@dataclass(frozen=True)
class Chassis:
    """The shape of a simulated base. Its proportions are those of a Jackal and a Husky."""

    x: tuple[float, float]
    y: tuple[float, float]
    is_round: bool
    base_height: float
    """Of the base frame above the floor."""
    height: float
    """Of the robot's top above the floor."""
    wheelbase: float
    """From the rear axle to the front one, or 0 with one axle."""
    steers: bool

    @classmethod
    def of(cls, robot: Robot, options: Simulated) -> Chassis:
        """Return the chassis of a robot file."""
        footprint = robot.footprint or DEFAULT_FOOTPRINT
        radius = footprint.radius or 0.0
        x, y = footprint.x or (-radius, radius), footprint.y or (-radius, radius)
        steers, length = bool(robot.base.ackermann), x[1] - x[0]
        wheelbase = 0.52 * length if options.skid_steer else 0.0
        if steers:
            wheelbase = robot.base.wheelbase or 0.6 * length
        top = options.base_height + footprint.height
        return cls(x, y, bool(radius), options.base_height, top, wheelbase, steers)

    @property
    def length(self) -> float:
        """From the rear to the front."""
        return self.x[1] - self.x[0]

    @property
    def width(self) -> float:
        """From side to side."""
        return self.y[1] - self.y[0]

    @property
    def radius(self) -> float:
        """Of the least circle about the base frame that holds the robot."""
        return (
            self.x[1] if self.is_round else math.hypot(*(max(-a, b) for a, b in (self.x, self.y)))
        )

    @property
    def mass(self) -> float:
        """In kilograms."""
        return DENSITY * self.length * self.width

    @property
    def wheel_radius(self) -> float:
        """Of every wheel."""
        return self.length * (0.19 if self.wheelbase and not self.steers else 0.11)

    @property
    def wheels(self) -> list[Wheel]:
        """The rear or only pair, then any front pair; left before right."""
        axles = [(0.0, False)]
        if self.steers:
            axles = [(0.0, False), (self.wheelbase, True)]
        elif self.wheelbase:
            axles = [(-self.wheelbase / 2, False), (self.wheelbase / 2, False)]
        side = 0.44 * self.width
        return [Wheel(x, y, steers) for x, steers in axles for y in (side, -side)]
