"""Sections of a task or robot file that belong to a plug-in, such as `terrain` and `arm`."""

from __future__ import annotations

from dataclasses import dataclass
from functools import lru_cache
from typing import TYPE_CHECKING, Any, ClassVar, Iterable, Mapping, TypeVar

from pydantic import BaseModel, ConfigDict, create_model, model_validator

from understudy import registry
from understudy.config.section import Section
from understudy.errors import UnderstudyError

if TYPE_CHECKING:
    from understudy.config.inputs import Input
    from understudy.config.robot import Robot
    from understudy.config.task import Settings
    from understudy.messages import Snapshot
    from understudy.sim.world import World

T = TypeVar("T", bound="TaskSection")
R = TypeVar("R", bound="RobotSection")


@dataclass(frozen=True)
class StreamNeed:
    """A stream that a task cannot do without."""

    stream: str
    kind: str
    placed: bool = False
    """Whether its pose on the robot, and a camera's calibration, must be known."""


class TaskSection(Section, registry.Plugin):
    """A task file's section called `name`, and what having that section brings about."""

    group: ClassVar[str] = "task_section"
    paths: ClassVar[tuple[str, ...]] = ()
    """The keys that name a file. A relative path starts at the YAML file that gives it."""
    nodes: ClassVar[tuple[str, ...]] = ()
    """Further nodes that must be alive for the robot to move."""
    avoids_obstacles: ClassVar[bool] = True
    """False turns the obstacle guard off, as the robot is meant to drive onto what it sees."""
    flags: ClassVar[Mapping[str, str]] = {}
    """The keys that choose the simulated scene, each with a line of help.

    Each is a flag of `collect`, `evaluate` and `dagger`, and the ROS parameter `scene_flags/KEY`.
    """

    @classmethod
    def of(cls: type[T], settings: Settings) -> T | None:
        """Return the task's section of this kind, if it has one."""
        return settings.task.section(cls)

    @classmethod
    def required(cls: type[T], settings: Settings) -> T:
        """Return the task's section of this kind, or raise if it has none."""
        section = cls.of(settings)
        if section is None:
            raise UnderstudyError(f"task {settings.task.name} has no `{cls.name}` section")
        return section

    def scene_changes(self, given: Mapping[str, str]) -> Mapping[str, Any]:
        """Return the keys to change for the `flags` that were given. None removes a key."""
        return given

    def robot_changes(self, settings: Settings) -> Mapping[str, Any]:
        """Return the keys of the task to change as it is loaded, so that it suits its robot."""
        return {}

    def check(self, settings: Settings) -> None:
        """Raise ValueError if this section does not suit the rest of the settings."""

    def needs(self, settings: Settings) -> Iterable[StreamNeed]:
        """Return the streams that the robot must have."""
        return ()

    def inputs(self, settings: Settings) -> Mapping[str, Input]:
        """Return what a model could learn from, by name. These replace a view of the same name."""
        return {}

    def blocked_ahead(self, snapshot: Snapshot, settings: Settings) -> str | None:
        """Return why the robot may not drive forward from this observation, if it may not."""
        return None

    def diagnose(self, snapshot: Snapshot, settings: Settings) -> str | None:
        """Return a line for `doctor` on a live observation, or raise UnderstudyError with a fix."""
        return None

    @property
    def title(self) -> str | None:
        """What results call this section's simulated scene, if there are several to tell apart."""
        return None

    def world(self, settings: Settings, perturbed: bool) -> World | None:
        """Return a new simulator for the task, if this section describes one."""
        return None


class RobotSection(Section, registry.Plugin):
    """A robot file's section called `name`, for a back end to read."""

    group: ClassVar[str] = "robot_section"
    paths: ClassVar[tuple[str, ...]] = ()

    @classmethod
    def of(cls: type[R], robot: Robot) -> R | None:
        """Return the robot's section of this kind, if it has one."""
        return robot.section(cls)


class Extensible(Section):
    """Settings whose further keys are plug-ins' sections.

    The section of a plug-in that is not installed stays a plain mapping, so that an episode or a
    model still opens. Loading a YAML file refuses such a key.
    """

    model_config = ConfigDict(extra="allow")
    section_group: ClassVar[str]

    @classmethod
    def key_types(cls) -> dict[str, Any]:
        """Return the type of every key, the registered sections' among them."""
        group = cls.section_group
        sections = {name: registry.find(group, name) for name in registry.names(group)}
        return {**super().key_types(), **sections}

    def section(self, kind: type[Any]) -> Any:
        """Return the section that a plug-in's class describes, or None."""
        return (self.model_extra or {}).get(kind.name)

    @model_validator(mode="before")
    @classmethod
    def _validate_sections(cls, given: Any) -> Any:
        if not isinstance(given, Mapping):
            return given
        own = {key: value for key, value in given.items() if key in cls.model_fields}
        further = {key: given[key] for key in given if key not in own and given[key] is not None}
        known = tuple(key for key in further if registry.has(cls.section_group, key))
        checked = _model_of(cls.section_group, known).model_validate(further)
        return {**own, **further, **{key: getattr(checked, key) for key in known}}

    if not TYPE_CHECKING:  # Typed code asks the section's class, as in `Terrain.of(settings)`.

        def __getattr__(self, key):
            """A registered section that is absent reads as None, like any other optional key."""
            if not key.startswith("_") and registry.has(self.section_group, key):
                return self.model_extra.get(key)
            return super().__getattr__(key)


@lru_cache(maxsize=None)
def _model_of(group: str, names: tuple[str, ...]) -> type[BaseModel]:
    """Return a model of some sections, so that an error in one says which key it lies under."""
    fields: dict[str, Any] = {name: (registry.find(group, name), ...) for name in names}
    return create_model("Sections", **fields)
