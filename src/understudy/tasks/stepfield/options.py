"""The `terrain` and `course` sections of a task. Metres."""

from __future__ import annotations

from typing import TYPE_CHECKING, ClassVar, Iterable, Literal, Mapping

from pydantic import Field, PositiveFloat, model_validator

from understudy.config.inputs import Input
from understudy.config.options import StreamNeed, TaskSection
from understudy.config.section import Section
from understudy.errors import UnderstudyError

if TYPE_CHECKING:
    from understudy.config import Settings
    from understudy.messages import Snapshot
    from understudy.sim.world import World


class Window(Section):
    """The ground that the terrain features describe, in the level frame."""

    x: tuple[float, float]
    y: tuple[float, float]

    @model_validator(mode="after")
    def _ordered(self) -> Window:
        if self.x[0] >= self.x[1] or self.y[0] >= self.y[1]:
            raise ValueError("each axis is [least, greatest]")
        return self


class Terrain(TaskSection):
    """How a range stream becomes the 34 features, and keeps the robot off unseen ground."""

    name = "terrain"
    avoids_obstacles = False  # The ground is not flat.
    nodes = ("terrain_features", "stuck_detector")

    stream: str = "range"
    window: Window
    stuck_threshold: PositiveFloat = 0.015
    min_coverage: float = Field(default=0.4, ge=0, le=1)
    """The least share of the window that must be seen for the robot to drive into it."""

    def check(self, settings: Settings) -> None:
        if settings.task.mirrors and sum(self.window.y) != 0:
            raise ValueError("mirroring needs a window centred on y = 0; or set `mirror: []`")

    def needs(self, settings: Settings) -> Iterable[StreamNeed]:
        return StreamNeed(self.stream, "range", placed=True), StreamNeed("imu", "imu", placed=True)

    def inputs(self, settings: Settings) -> Mapping[str, Input]:
        mapped = "odometry" in settings.robot.streams and not settings.task.action_space
        names = ("terrain", "map") if mapped else ("terrain",)
        return {name: Input(encoder=name) for name in names}

    def blocked_ahead(self, snapshot: Snapshot, settings: Settings) -> str | None:
        from understudy.tasks.stepfield.terrain import unseen_ground

        return unseen_ground(snapshot, settings)

    def diagnose(self, snapshot: Snapshot, settings: Settings) -> str:
        from understudy.tasks.stepfield.terrain import ground_view

        ground = ground_view(snapshot, settings).ground
        seen, offset = ground.coverage.mean(), ground.plane[2]
        if seen < self.min_coverage:
            raise UnderstudyError(f"only {seen:.0%} of the window is seen; aim the imager at it")
        return f"{seen:.0%} of the window is seen, and the ground lies at {offset:+.2f} m"


class Course(TaskSection):
    """What the simulator builds."""

    name = "course"
    avoids_obstacles = False
    paths = ("field",)
    flags: ClassVar[Mapping[str, str]] = {
        "difficulty": "stepfield: paper, easy, standard or hard.",
        "field": "stepfield: your own, as a CSV file of heights in cm.",
    }

    difficulty: Literal["paper", "easy", "standard", "hard"] = "paper"
    field: str | None = None
    """A table of post heights in cm, used in place of the seeded ones.

    The difficulty still sets how loose the posts are, and how rough the walls.
    """

    def scene_changes(self, given: Mapping[str, str]) -> Mapping[str, str | None]:
        # The task's or the model's own field would otherwise go on standing in for the seeded ones.
        return {"field": None, **given}

    @property
    def title(self) -> str:
        return self.field or self.difficulty

    def world(self, settings: Settings, perturbed: bool) -> World:
        # Imported on demand: loading MuJoCo's renderer is slow, and breaks torch's optimisers.
        from understudy.tasks.stepfield.sim.world import CasterWorld

        return CasterWorld(settings, perturbed)
