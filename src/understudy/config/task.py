"""A task: its actions, its inputs and its limits. Metres, radians, seconds."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, ClassVar, Literal, Mapping

from pydantic import Field, model_validator

from understudy.config.actions import MAX_SECONDS, Action, ContinuousActions
from understudy.config.goal import DEFAULT_STREAM
from understudy.config.inputs import Input
from understudy.config.options import Extensible, StreamNeed, TaskSection
from understudy.config.robot import Robot
from understudy.config.section import Section

if TYPE_CHECKING:
    from understudy.messages import Snapshot

MAX_STEPS = 100_000
STEP_LIMIT = 200
"""The default for named steps. A continuous run is endless by default."""


class View(Section):
    """The streams of one camera."""

    colour: str
    depth: str | None = None


class Watch(Section):
    """When a clone stops to ask for the operator."""

    novelty: bool = True
    """Whether it pauses on an input that is unlike its training."""
    leave: int = Field(default=10, ge=1, le=MAX_STEPS)
    """The grace after such a pause, once armed: named steps, or seconds of continuous driving."""
    loops: bool = True
    """Whether it breaks out of stalls and oscillations."""
    patience: int = Field(default=25, ge=1, le=1000)
    """Steps without getting any further, after which it gives up breaking out."""


UNWATCHED = Watch(novelty=False, loops=False)


class TaskSettings(Extensible):
    """Everything about one task but its robot."""

    section_group: ClassVar[str] = TaskSection.group

    name: str
    skill: str = "drive"
    """The registered task that supplies the expert, success and resets."""
    actions: dict[str, Action] = Field(default_factory=dict)
    action_space: ContinuousActions | None = None
    """In place of `actions`, for continuous driving."""
    mirror: tuple[tuple[str, str], ...] = ()
    """Named actions that swap in a mirror. With none, training does not mirror."""
    settle: float = Field(default=0.3, ge=0, le=MAX_SECONDS)
    step_limit: int | None = Field(default=None, gt=0, le=MAX_STEPS)
    train_on: Literal["all", "successes"] = "all"
    new_places: bool = False
    """Whether each episode is in another place, and a clone is meant for yet others."""
    watch: Watch = Watch()
    views: dict[str, View] = Field(default_factory=dict)

    @model_validator(mode="before")
    @classmethod
    def _limit_named_steps(cls, given: Any) -> Any:
        if isinstance(given, Mapping) and not given.get("action_space"):
            return {"step_limit": STEP_LIMIT, **given}
        return given

    @model_validator(mode="after")
    def _one_kind_of_action(self) -> TaskSettings:
        if self.action_space and self.actions:
            raise ValueError("give `actions` or `action_space`, and set the other to null")
        if not self.action_space and len(self.actions) < 2:
            raise ValueError("a task needs two or more `actions`, or else an `action_space`")
        keys = [action.key for action in self.actions.values() if action.key]
        if len(keys) != len(set(keys)):
            raise ValueError("two actions have the same key")
        return self

    @model_validator(mode="after")
    def _mirror_is_true(self) -> TaskSettings:
        for name in (name for pair in self.mirror for name in pair):
            if name not in self.actions:
                choices = ", ".join(self.actions) or "the task's actions"
                raise ValueError(f"mirror names {name!r}, not one of {choices}")
        for name, action in self.actions.items() if self.mirror else ():
            twin = self.actions[self.mirrored(name)]
            if action.linear and action.linear * twin.linear <= 0:
                raise ValueError(f"mirror must pair {name} with an action that drives the same way")
            if action.angular and action.angular * twin.angular >= 0:
                raise ValueError(
                    f"mirror must pair {name} with an action that turns the other way; "
                    "or set `mirror: []`"
                )
        return self

    @property
    def sections(self) -> list[TaskSection]:
        """The sections whose plug-ins are registered."""
        further = (self.model_extra or {}).values()
        return [section for section in further if isinstance(section, TaskSection)]

    @property
    def scene(self) -> str | None:
        """What results call the simulated scene, such as a stepfield's difficulty."""
        return next((section.title for section in self.sections if section.title), None)

    @property
    def action_type(self) -> str:
        """The name of the task's action space."""
        return self.action_space.type if self.action_space else "steps"

    @property
    def mirrors(self) -> bool:
        """Whether training also learns each step's mirror image."""
        return self.action_space.mirror if self.action_space else bool(self.mirror)

    def mirrored(self, action: str) -> str:
        """Return the named action that a mirror shows."""
        swaps = {**dict(self.mirror), **{right: left for left, right in self.mirror}}
        return swaps.get(action, action)

    @property
    def twins(self) -> list[int]:
        """The place of each named action's mirror image among the actions."""
        return [list(self.actions).index(self.mirrored(name)) for name in self.actions]


class Settings(Section):
    """A task and the robot that does it."""

    task: TaskSettings
    robot: Robot

    @property
    def needs(self) -> list[StreamNeed]:
        """The streams that the task needs. A stream may be listed more than once."""
        task = self.task
        needs = [need for section in task.sections for need in section.needs(self)]
        for view in task.views.values():
            needs.append(StreamNeed(view.colour, "colour"))
            if view.depth:
                needs.append(StreamNeed(view.depth, "range"))
        closed_loop = any(action.closed_loop for action in task.actions.values())
        if closed_loop or "goal" in self.robot.streams:
            needs.append(StreamNeed("odometry", "odometry"))
        return needs

    def needs_pose(self, stream: str) -> bool:
        """Whether a stream is useless without its pose. One that only feeds a network is not."""
        # The tilt stop reads the IMU in every task, and a scan is always read in the base frame.
        always = stream in self.robot.streams and self.robot.streams[stream].kind in ("imu", "scan")
        return always or any(need.placed for need in self.needs if need.stream == stream)

    @property
    def inputs(self) -> dict[str, Input]:
        """What a model could learn from, by name: the views, the scans, the sections' own."""
        offered = {
            name: Input(encoder="image", options={"colour": view.colour})
            for name, view in self.task.views.items()
        }
        for name, stream in self.robot.streams.items():
            if stream.kind == "scan":
                offered.setdefault(name, Input(encoder="scan", options={"stream": name}))
        for section in self.task.sections:
            offered.update(section.inputs(self))
        return offered

    def comparable(self) -> dict[str, Any]:
        """Return plain values that are equal for the same settings, in any stored format."""
        return {"task": self.task.model_dump(mode="json"), "robot": self.robot.comparable()}

    def blocked_ahead(self, snapshot: Snapshot) -> str | None:
        """Return why some section forbids driving forward from an observation, if one does."""
        reasons = (section.blocked_ahead(snapshot, self) for section in self.task.sections)
        return next(filter(None, reasons), None)

    @model_validator(mode="before")
    @classmethod
    def _only_views_with_a_camera(cls, given: Any) -> Any:
        """Any view after the first is optional, and is dropped if the robot lacks its camera."""
        try:
            task, streams = given["task"], given["robot"]["streams"]
            first, *others = task["views"].items()
            kept = [(name, view) for name, view in others if view["colour"] in streams]
        except (AttributeError, KeyError, TypeError, ValueError):
            return given  # No views, or a fault that validation will put into words.
        return {**given, "task": {**task, "views": dict([first, *kept])}}

    @model_validator(mode="before")
    @classmethod
    def _listen_for_goals(cls, given: Any) -> Any:
        """A task with a goal runs on any robot file, since the topic is seldom the robot's own."""
        try:
            robot, wanted = given["robot"], given["task"]["goal"] is not None
            streams = {
                **robot["streams"],
                "goal": {**DEFAULT_STREAM, **robot["streams"].get("goal", {})},
            }
        except (AttributeError, KeyError, TypeError):
            return given
        return {**given, "robot": {**robot, "streams": streams}} if wanted else given

    @model_validator(mode="after")
    def _fit(self) -> Settings:
        task, robot = self.task, self.robot
        for section in task.sections:
            section.check(self)
        for need in self.needs:
            if need.stream not in robot.streams:
                raise ValueError(
                    f"task {task.name} needs a stream named {need.stream!r}, "
                    f"and robot {robot.name} has only {', '.join(robot.streams)}"
                )
            if (kind := robot.streams[need.stream].kind) != need.kind:
                raise ValueError(
                    f"task {task.name} needs {need.stream!r} to be a stream of kind {need.kind}, "
                    f"and on robot {robot.name} it is {kind}"
                )
        return self
