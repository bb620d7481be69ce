"""What a back end reads from a robot and sends to it. Metres, radians, seconds."""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from typing import Any, Literal, Mapping, NamedTuple

import numpy as np

Gripper = Literal["unknown", "open", "closing", "holding", "empty"]
GripperCommand = Literal["open", "close", "stop"]
Contact = Literal["bumper", "cliff", "wheel_drop"]


class Pose2D(NamedTuple):
    """A pose in the odometry frame."""

    x: float
    y: float
    yaw: float

    def compose(self, other: Pose2D) -> Pose2D:
        """Return, in this pose's frame of reference, a pose that is given relative to it."""
        cos, sin = math.cos(self.yaw), math.sin(self.yaw)
        x, y = self.x + cos * other.x - sin * other.y, self.y + sin * other.x + cos * other.y
        return Pose2D(x, y, math.remainder(self.yaw + other.yaw, math.tau))

    def inverse(self) -> Pose2D:
        """Return the origin, relative to this pose."""
        return Pose2D(0.0, 0.0, -self.yaw).compose(Pose2D(-self.x, -self.y, 0.0))


@dataclass(frozen=True)
class RobotState:
    """The robot at one moment. What it has no sensor for keeps its default."""

    time: float
    """ROS time."""
    pose: Pose2D | None = None
    roll: float = 0.0
    pitch: float = 0.0
    joints: Mapping[str, float] = field(default_factory=dict)
    gripper: Gripper = "unknown"
    contacts: frozenset[Contact] = frozenset()
    voltage: float | None = None


@dataclass(frozen=True)
class Command:
    """What to do during one tick. The default stands still; a part left None keeps its goal."""

    linear: float = 0.0
    angular: float = 0.0
    steering: float = 0.0
    """The front wheels' angle, which an Ackermann base takes in place of `angular`."""
    sideways: float = 0.0
    """To the left. We never send it, but a user's own teleop may."""
    arm: tuple[float, ...] | None = None
    """The goal angle of each of the arm's joints."""
    head: tuple[float, float] | None = None
    """Goal pan and tilt. Positive tilt looks down."""
    gripper: GripperCommand | None = None
    arm_time: float | None = None
    """How long a timed arm's moves take from now on. Only a simulated driver sets it."""


def is_sideways(ahead: Any, left: Any) -> Any:
    """Return whether a velocity, or each of an array of them, leads well off the heading."""
    return np.abs(left) > np.maximum(0.25 * np.abs(ahead), 0.02)
