"""A task: its actions, its inputs and its limits. Metres, radians, seconds."""

from __future__ import annotations

from typing import Any, Literal

from pydantic import Field, PositiveFloat, model_validator

from understudy.config.pick import Pick
from understudy.config.robot import Robot
from understudy.config.section import Section
from understudy.config.stepfield import Course

MAX_STEPS = 100_000
MAX_SECONDS = 60
"""Of one action, or of the wait after it. More was surely meant as milliseconds."""


class Action(Section):
    """A velocity held for `duration`, or with `closed_loop`, until odometry shows that motion."""

    linear: float = 0.0
    angular: float = 0.0
    duration: float = Field(default=1.0, gt=0, le=MAX_SECONDS)
    closed_loop: bool = False
    special: bool = False
    """The task's skill supplies the motion, as for `grasp`."""
    key: str | None = Field(default=None, min_length=1, max_length=1)


class Window(Section):
    """The ground that the terrain features describe, in the level frame."""

    x: tuple[float, float]
    y: tuple[float, float]

    @model_validator(mode="after")
    def _ordered(self) -> Window:
        if self.x[0] >= self.x[1] or self.y[0] >= self.y[1]:
            raise ValueError("each axis is [least, greatest]")
        return self


class Terrain(Section):
    """How a range stream becomes the 34 features."""

    stream: str = "range"
    window: Window
    stuck_threshold: PositiveFloat = 0.015
    min_coverage: float = Field(default=0.4, ge=0, le=1)
    """The least share of the window that must be seen for the robot to drive into it."""


class View(Section):
    """The streams of one camera."""

    colour: str
    depth: str | None = None


class Watch(Section):
    """When a clone stops to ask for the operator."""

    novelty: bool = True
    """Whether it pauses on an input that is unlike its training."""
    leave: int = Field(default=10, ge=1, le=MAX_STEPS)
    """Steps for which it then goes on, once armed, before it may pause for that again."""
    loops: bool = True
    """Whether it breaks out of stalls and oscillations."""
    patience: int = Field(default=25, ge=1, le=1000)
    """Steps without getting any further, after which it gives up breaking out."""


UNWATCHED = Watch(novelty=False, loops=False)


class Task(Section):
    """Everything about one task but its robot."""

    name: str
    skill: Literal["drive", "stepfield", "pick"] = "drive"
    """The module of understudy.tasks that supplies the expert, success and resets."""
    actions: dict[str, Action] = Field(min_length=2)
    mirror: tuple[tuple[str, str], ...] = ()
    """Actions that swap in a mirror. With none, training does not mirror."""
    settle: float = Field(default=0.3, ge=0, le=MAX_SECONDS)
    step_limit: int = Field(default=200, gt=0, le=MAX_STEPS)
    train_on: Literal["all", "successes"] = "all"
    watch: Watch = Watch()
    terrain: Terrain | None = None
    views: dict[str, View] = Field(default_factory=dict)
    course: Course | None = None
    pick: Pick | None = None

    @model_validator(mode="after")
    def _consistent(self) -> Task:
        for name in (name for pair in self.mirror for name in pair):
            if name not in self.actions:
                raise ValueError(f"mirror names {name!r}, not one of {', '.join(self.actions)}")
        for name, action in self.actions.items() if self.mirror else ():
            twin = self.actions[self.mirrored(name)]
            if action.linear and action.linear * twin.linear <= 0:
                raise ValueError(f"mirror must pair {name} with an action that drives the same way")
            if action.angular and action.angular * twin.angular >= 0:
                raise ValueError(
                    f"mirror must pair {name} with an action that turns the other way; "
                    "or set `mirror: []`"
                )
        if self.mirror and self.terrain and sum(self.terrain.window.y) != 0:
            raise ValueError("mirroring needs a window centred on y = 0; or set `mirror: []`")
        if self.course and self.pick:
            raise ValueError(f"{self.name} is a pick task, so it takes no stepfield course")
        keys = [action.key for action in self.actions.values() if action.key]
        if len(keys) != len(set(keys)):
            raise ValueError("two actions have the same key")
        return self

    def mirrored(self, action: str) -> str:
        """Return the action that a mirror shows."""
        swaps = {**dict(self.mirror), **{right: left for left, right in self.mirror}}
        return swaps.get(action, action)

    @property
    def twins(self) -> list[int]:
        """The place of each action's mirror image among the actions."""
        return [list(self.actions).index(self.mirrored(name)) for name in self.actions]


class Settings(Section):
    """A task and the robot that does it."""

    task: Task
    robot: Robot

    @model_validator(mode="before")
    @classmethod
    def _only_views_with_a_camera(cls, given: Any) -> Any:
        """Any view after the first is an offer, which a robot without that camera passes up."""
        try:
            task, streams = given["task"], given["robot"]["streams"]
            first, *others = task["views"].items()
            kept = [(name, view) for name, view in others if view["colour"] in streams]
        except (AttributeError, KeyError, TypeError, ValueError):
            return given  # No views, or a fault that validation will put into words.
        return {**given, "task": {**task, "views": dict([first, *kept])}}

    @model_validator(mode="after")
    def _fit(self) -> Settings:
        task, robot = self.task, self.robot
        wanted = [(task.terrain.stream, "range"), ("imu", "imu")] if task.terrain else []
        for view in task.views.values():
            wanted += [(view.colour, "colour"), *([(view.depth, "range")] if view.depth else [])]
        if any(action.closed_loop for action in task.actions.values()):
            wanted.append(("odometry", "odometry"))
        for name, kind in wanted:
            if name not in robot.streams:
                raise ValueError(
                    f"task {task.name} needs a stream named {name!r}, "
                    f"and robot {robot.name} has only {', '.join(robot.streams)}"
                )
            if robot.streams[name].kind != kind:
                raise ValueError(
                    f"task {task.name} needs {name!r} to be a stream of kind {kind}, "
                    f"and on robot {robot.name} it is {robot.streams[name].kind}"
                )
        for name, action in task.actions.items():
            if (
                abs(action.linear) > robot.base.max_linear
                or abs(action.angular) > robot.base.max_angular
            ):
                raise ValueError(
                    f"action {name} is faster than the base's limits of "
                    f"{robot.base.max_linear} m/s and {robot.base.max_angular} rad/s"
                )
        return self
