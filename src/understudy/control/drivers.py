"""From what a user types as POLICY to something that drives, and the settings it drives under."""

from __future__ import annotations

import inspect
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Callable, Mapping

from understudy import registry
from understudy.config import Settings, load_settings
from understudy.config.goal import Goal
from understudy.config.loading import at_home, revise, shipped_files, with_goal
from understudy.control.task import task_for
from understudy.errors import UnderstudyError, unknown
from understudy.messages import Driver
from understudy.policies.model import ModelFile, load_model, read_model
from understudy.policies.policy import Policy

EXPERT, PRETRAINED = "expert", "pretrained"
DEFAULT_TASK = "stepfield"


@dataclass(frozen=True)
class NamedPolicy:
    """A policy, with what an episode records about it."""

    name: str
    driver: Driver
    new_policy: Callable[[], Policy]
    model: ModelFile | None = None

    @cached_property
    def policy(self) -> Policy:
        """Made on first use, since a network is large and only one node runs it."""
        return self.new_policy()

    @property
    def model_hash(self) -> str:
        """The model file's hash, or empty for a script."""
        return self.model.hash if self.model else ""


def find_policy(name: str, settings: Settings) -> NamedPolicy:
    """Return the expert, a baseline, a user's class or a model, refusing one that does not fit."""
    if name == EXPERT:
        expert = task_for(settings).expert()
        return NamedPolicy(name, "expert", lambda: expert)
    if registry.IMPORT_PATH.fullmatch(name):
        return NamedPolicy(name, "policy", lambda: _users_policy(name, settings))
    if not is_model(name):
        registered = Policy.named(name)(settings)
        driver: Driver = "expert" if registered.demonstrates else "policy"
        return NamedPolicy(name, driver, lambda: registered)
    model = read_model(model_path(name, settings))
    model.check_settings(settings)
    # These are the user's to set: a stranger's model cannot switch the pauses off on hardware.
    watch, space = settings.task.watch, settings.task.action_space
    rate = space.rate if space else None

    def clone() -> Policy:
        policy = load_model(model.path).policy(watch, rate)
        policy.serve(settings if Goal.of(settings) else model.card.settings)
        return policy

    return NamedPolicy(model.path.name, "policy", clone, model)


def find_demonstrator(name: str, settings: Settings) -> Policy:
    """Return the task's expert, or another policy whose choices are labels."""
    registered = registry.names(Policy.group)
    if name != EXPERT and not (name in registered and Policy.named(name).demonstrates):
        others = [each for each in registered if Policy.named(each).demonstrates]
        raise unknown("demonstrator", name, [EXPERT, *others])
    return find_policy(name, settings).policy


def is_model(name: str) -> bool:
    """Whether a policy's name stands for a model file, and not for code."""
    if name in ("", EXPERT) or registry.IMPORT_PATH.fullmatch(name):
        return False
    return bool(Path(name).suffix) or not registry.has(Policy.group, name)


def model_path(name: Path | str, settings: Settings | None = None) -> Path:
    """Return the file that a model's name stands for. `pretrained` is that of the task."""
    if str(name) == PRETRAINED:
        task = task_for(settings or load_settings(DEFAULT_TASK))
        if task.pretrained is None:
            raise UnderstudyError(f"task {task.settings.task.name} has no pretrained model")
        return task.pretrained
    path = at_home(name)
    if path.suffix == ".py":
        raise UnderstudyError(f"name a policy of your own by its class, as in {path.stem}:Class")
    if not path.suffix and not path.exists():
        others = [PRETRAINED, "a model file", "package.module:Class"]
        raise unknown("policy", str(name), [EXPERT, *registry.names(Policy.group), *others])
    return path


def settings_for(
    policy: str,
    task: str = "",
    robot: str = "",
    changes: Mapping[str, Any] | None = None,
    hardware: bool = False,
) -> Settings:
    """Return the settings of `task` or, with none named, those that a model was trained under.

    A model may come from anyone, so on `hardware` it only names a shipped task. Limits, topics
    and programs to start come from the user's files or from ours.
    """
    if task or not is_model(policy):
        settings = load_settings(task or DEFAULT_TASK, robot, changes)
        return with_goal(settings) if _lacks_goal(settings, policy) else settings
    stored = read_model(model_path(policy)).card.settings
    if not hardware:
        return revise(stored, robot, changes)
    if stored.task.name not in shipped_files("task"):
        raise UnderstudyError(f"{policy} is for a task of your own; name its YAML file as the task")
    ours = load_settings(stored.task.name, changes={"robot": {"backend": stored.robot.backend}})
    if not robot and ours.robot.comparable() != stored.robot.comparable():
        raise UnderstudyError(
            f"{policy} was not recorded with {ours.robot.name}'s shipped settings; name the robot"
        )
    return load_settings(stored.task.name, robot, changes)


def _lacks_goal(settings: Settings, policy: str) -> bool:
    """Whether a model drives to goals, and a plain driving task says nothing of them."""
    if settings.task.sections or "odometry" not in settings.robot.streams or not is_model(policy):
        return False
    try:
        return "goal" in read_model(model_path(policy, settings)).streams
    except UnderstudyError:  # Whoever runs the model reports that. It may be on another computer.
        return False


def _users_policy(path: str, settings: Settings) -> Policy:
    cls = registry.import_class(path)
    if not issubclass(cls, Policy) or inspect.isabstract(cls):
        raise UnderstudyError(f"{path} must extend understudy.Policy, and define `act`")
    # Its own `__init__` may take no settings, or neglect to pass them on.
    policy = cls.__new__(cls)
    Policy.__init__(policy, settings)
    arguments = [settings] if inspect.signature(cls).parameters else []
    cls.__init__(policy, *arguments)
    return policy
