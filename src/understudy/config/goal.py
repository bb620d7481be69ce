"""The `goal` section, which makes a task one of driving to a place. Metres."""

from __future__ import annotations

from typing import TYPE_CHECKING, ClassVar, Iterable, Mapping

from pydantic import Field, PositiveFloat

from understudy.config.inputs import Input
from understudy.config.options import StreamNeed, TaskSection

if TYPE_CHECKING:
    from understudy.config.task import Settings

DEFAULT_STREAM = {"kind": "goal", "topic": "/move_base_simple/goal"}
"""Where rviz's 2D Nav Goal publishes. A robot with no `goal` stream is given this one."""


class Goal(TaskSection):
    """When the robot has arrived, and where it goes unless it is sent elsewhere."""

    name: ClassVar[str] = "goal"

    tolerance: PositiveFloat = 0.3
    """How near the base must come to a goal or a waypoint."""
    waypoints: tuple[tuple[float, float], ...] = Field(default=(), max_length=10_000)
    """The x and y of places that each run visits in order."""
    frame: str | None = Field(default=None, min_length=1)
    """The waypoints' frame. By default it is the base's, as it stood when the run began."""

    def needs(self, settings: Settings) -> Iterable[StreamNeed]:
        return StreamNeed("goal", "goal"), StreamNeed("odometry", "odometry")

    def inputs(self, settings: Settings) -> Mapping[str, Input]:
        others = (each for each in settings.task.sections if each is not self)
        # The task's own section may give the input other options.
        offered = any("goal" in each.inputs(settings) for each in others)
        return {} if offered else {"goal": Input(encoder="goal")}
