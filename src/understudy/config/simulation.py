"""A robot file's `simulation` section: what only the simulator needs to know.

Metres, radians, seconds.
"""

from __future__ import annotations

import math
from typing import Literal, Mapping, TypeVar

from pydantic import Field, PositiveFloat, model_validator

from understudy.config.options import RobotSection
from understudy.config.robot import Mount, Robot
from understudy.config.section import Section
from understudy.errors import UnderstudyError

MAX_PIXELS = 800 * 600

T = TypeVar("T")


class SimulatedLidar(Section):
    """A level 2-D scanner."""

    mount: Mount = Mount(xyz=(0, 0, 0.2))
    """What tf would say. The stream's own `mount` comes first."""
    beams: int = Field(default=360, ge=2, le=10_000)
    angles: tuple[float, float] = (-math.pi, math.pi - math.tau / 360)
    """Of the first beam and the last."""
    range: tuple[float, float] = (0.1, 10.0)
    noise: float = Field(default=0.01, ge=0, le=1)
    """The deviation of a range."""
    no_return: Literal["inf", "zero", "nan"] = "inf"
    """What the driver sends for a beam with no echo."""
    rate: float = Field(default=10, ge=1, le=100)

    @model_validator(mode="after")
    def _ordered(self) -> SimulatedLidar:
        if not 0 < self.angles[1] - self.angles[0] <= math.tau + 0.01:
            raise ValueError("angles is [first, last] in radians, at most a turn apart")
        if not 0 <= self.range[0] < self.range[1] <= 100:
            raise ValueError("range is [least, greatest] in metres, from 0 to 100")
        return self


class SimulatedCamera(Section):
    """A pinhole camera, for colour or depth."""

    mount: Mount | None = None
    """Of its optical frame. By default it is at the front, and looks a little down."""
    size: tuple[int, int] = (160, 120)
    field_of_view: float = Field(default=0.85, gt=0.1, lt=2.8)
    """From top to bottom."""

    @model_validator(mode="after")
    def _drawable(self) -> SimulatedCamera:
        if min(self.size) < 16 or self.size[0] * self.size[1] > MAX_PIXELS:
            raise ValueError("size is [width, height], from 16×16 to 800×600")
        return self


class Simulated(RobotSection):
    """How a base and its sensors behave, beyond what the rest of the robot file says."""

    name = "simulation"

    skid_steer: bool = False
    """Whether it has four fixed wheels in place of two. An Ackermann base ignores this."""
    base_height: float = Field(default=0, ge=0, le=2)
    """Of the base frame above the floor."""
    acceleration: PositiveFloat | None = None
    """The driver's limit in m/s². By default, `base.braking`."""
    angular_acceleration: PositiveFloat = 6.0
    steering_rate: PositiveFloat = 3.2
    delay: float | None = Field(default=None, ge=0, le=2)
    """From a command until the wheels begin to obey. By default, `base.delay`."""
    timeout: PositiveFloat | None = None
    """After which the driver stops for want of a command. By default it never does."""
    lidars: dict[str, SimulatedLidar] = Field(default_factory=dict)
    cameras: dict[str, SimulatedCamera] = Field(default_factory=dict)
    """By the name of their stream."""


def sensor_named(stream: str, described: Mapping[str, T], default: T, robot: Robot) -> T:
    """Return a stream's entry in `lidars` or `cameras`, or else the default.

    An entry may outlive an inherited stream. Beside a stream that has none, it is a misspelling.
    """
    strays = [name for name in described if name not in robot.streams]
    if strays and stream not in described:
        raise UnderstudyError(
            f"`simulation` describes {strays[0]!r}, which is no stream of robot {robot.name}; "
            f"did you mean {stream!r}?"
        )
    return described.get(stream, default)
