"""From what a user types as POLICY to something that drives, and the settings it drives under."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Callable, Mapping

from understudy.config import Settings, load_settings
from understudy.config.loading import at_home, revise
from understudy.errors import UnderstudyError, unknown
from understudy.files import SHARE
from understudy.messages import Driver
from understudy.policies.baselines import BASELINES, baseline
from understudy.policies.model import ModelFile, load_model, read_model
from understudy.policies.policy import Policy
from understudy.tasks.registry import skill_for

SCRIPTED = ("expert", *BASELINES)
SHIPPED_MODELS = {"pretrained": Path(__file__).with_name("stepfield") / "pretrained.onnx"}
DEFAULT_TASK = "stepfield"
SHIPPED_TASKS = [path.stem for path in (SHARE / "config" / "tasks").glob("*.yaml")]


@dataclass(frozen=True)
class Pilot:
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


def find_pilot(name: str, settings: Settings) -> Pilot:
    """Return the expert, a baseline or a model file's policy, refusing one that does not fit."""
    if name == "expert":
        expert = skill_for(settings).expert()
        return Pilot(name, "expert", lambda: expert)
    if name in BASELINES:
        blind = baseline(name, settings)
        return Pilot(name, "policy", lambda: blind)
    model = _model(name)
    model.check_settings(settings)
    # The watch is the user's to set: a stranger's model cannot switch it off on hardware.
    watch = settings.task.watch
    return Pilot(model.path.name, "policy", lambda: load_model(model.path).policy(watch), model)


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
    if task or not policy or policy in SCRIPTED:
        return load_settings(task or DEFAULT_TASK, robot, changes)
    stored = _model(policy).card.settings
    if not hardware:
        return revise(stored, robot, changes)
    if stored.task.name not in SHIPPED_TASKS:
        raise UnderstudyError(f"{policy} is for a task of your own; name its YAML file as the task")
    ours = load_settings(stored.task.name, changes={"robot": {"backend": stored.robot.backend}})
    if not robot and ours.robot != stored.robot:
        raise UnderstudyError(
            f"{policy} was not recorded with {ours.robot.name}'s shipped settings; name the robot"
        )
    return load_settings(stored.task.name, robot, changes)


def _model(name: str) -> ModelFile:
    path = SHIPPED_MODELS.get(name, at_home(name))
    if not path.suffix and not path.exists():
        raise unknown("policy", name, [*SCRIPTED, *SHIPPED_MODELS, "a model file"])
    return read_model(path)
