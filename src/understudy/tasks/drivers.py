"""From what a user types as POLICY to something that drives, and the settings it drives under."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Mapping

from understudy.config import Settings, load_settings
from understudy.config.loading import revise
from understudy.config.robot import Safety
from understudy.errors import unknown
from understudy.messages import Driver
from understudy.policies.baselines import BASELINES, baseline
from understudy.policies.model import Model, load_model
from understudy.policies.policy import Policy
from understudy.tasks.registry import skill_for

SCRIPTED = ("expert", *BASELINES)
DEFAULT_TASK = "stepfield"
SHIPPED_WITH = {"caster": "stepfield", "locobot": "pick"}
"""A shipped task of each shipped robot."""


@dataclass(frozen=True)
class Pilot:
    """A policy, with what an episode records about it."""

    name: str
    driver: Driver
    policy: Policy
    model: Model | None = None

    @property
    def model_hash(self) -> str:
        """The model file's hash, or empty for a script."""
        return self.model.hash if self.model else ""


def find_pilot(name: str, settings: Settings) -> Pilot:
    """Return the expert, a baseline or a model file's policy, refusing one that does not fit."""
    if name == "expert":
        return Pilot(name, "expert", skill_for(settings).expert())
    if name in BASELINES:
        return Pilot(name, "policy", baseline(name, settings))
    model = _model(name)
    model.check_settings(settings)
    return Pilot(Path(name).name, "policy", model.policy(), model)


def settings_for(
    policy: str, task: str = "", robot: str = "", changes: Mapping[str, Any] | None = None
) -> Settings:
    """Return the settings of `task` or, with none named, those that a model was trained under."""
    if task or not policy or policy in SCRIPTED:
        return load_settings(task or DEFAULT_TASK, robot, changes)
    stored = _model(policy).card.settings
    # A model may come from anyone: it starts no program, and loosens no limit.
    shipped = SHIPPED_WITH.get(stored.robot.name)
    ours = load_settings(shipped).robot.safety if shipped else Safety()
    safety = {key: min(value, getattr(ours, key)) for key, value in stored.robot.safety}
    trusted = revise(stored, changes={"robot": {"driver_launch": None, "safety": safety}})
    return revise(trusted, robot, changes)


def _model(name: str) -> Model:
    path = Path(name)
    if not path.suffix and not path.exists():
        raise unknown("policy", name, [*SCRIPTED, "a model file"])
    return load_model(path)
