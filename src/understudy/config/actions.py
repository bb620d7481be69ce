"""What a task's robot can be told to do: named steps, or velocities. Metres, radians, seconds."""

from __future__ import annotations

from typing import Any

from pydantic import Field, PositiveFloat, model_validator

from understudy.config.section import Section

MAX_SECONDS = 60
"""Of one action, or of the wait after it. More was surely meant as milliseconds."""
MIN_RATE, MAX_RATE = 5, 30
TIMEOUT = 0.35


class Action(Section):
    """A velocity held for `duration`, or with `closed_loop`, until odometry shows that motion."""

    linear: float = 0.0
    angular: float = 0.0
    duration: float = Field(default=1.0, gt=0, le=MAX_SECONDS)
    closed_loop: bool = False
    special: bool = False
    """The task supplies the motion, as for `grasp`."""
    key: str | None = Field(default=None, min_length=1, max_length=1)


class Axis(Section):
    """The limits of one number in a continuous command."""

    min: float = Field(le=0)
    max: float = Field(ge=0)
    acceleration: PositiveFloat | None = None
    """The greatest change per second. By default, from zero to the further limit in 0.5 s."""
    scale: PositiveFloat | None = None
    """For commands without units: the m/s, rad/s or radians that a command of 1 stands for."""

    @property
    def reach(self) -> float:
        """The greatest magnitude that is allowed."""
        return max(-self.min, self.max)


class ContinuousActions(Section):
    """A task's `action_space`: set-points that replace one another at a steady rate."""

    type: str
    """A registered action space: `twist` or `ackermann`."""
    rate: float = Field(ge=MIN_RATE, le=MAX_RATE)
    """Decisions per second."""
    axes: dict[str, Axis] = Field(min_length=1)
    timeout: float = Field(default=TIMEOUT, gt=0, le=1)
    """How long a set-point holds if no other comes. At a low rate, the default is longer."""
    unitless: bool = False
    """Whether commands are a stick's positions. Each axis then needs a `scale` to drive a robot."""
    mirror: bool = False
    """Whether training also learns each frame's mirror image."""

    @model_validator(mode="before")
    @classmethod
    def _outlast_one_lost_frame(cls, given: Any) -> Any:
        rate = given.get("rate") if isinstance(given, dict) else None
        if isinstance(rate, (int, float)) and rate >= MIN_RATE:
            return {"timeout": max(TIMEOUT, round(2.25 / rate, 2)), **given}
        return given

    @model_validator(mode="after")
    def _consistent(self) -> ContinuousActions:
        if self.timeout < 1.5 / self.rate:
            raise ValueError(f"at {self.rate:g} Hz, timeout must be at least {1.5 / self.rate:.2g}")
        if not self.unitless and any(axis.scale for axis in self.axes.values()):
            raise ValueError("scale is only for commands without units (`unitless: true`)")
        return self
