"""Teach a ROS 1 robot by demonstration: record, train, run, correct.

This module is the public API, which docs/python.md and docs/plugins.md describe. Each name is
imported on first use, so that a command or a node loads only what it needs.
"""

from __future__ import annotations

import importlib
from typing import Any

_MODULES = {
    "load_settings": "config",
    "Settings": "config",
    "load_model": "policies.model",
    "load_dataset": "training.dataset",
    "Dataset": "training.dataset",
    "save_model": "training.own_models",
    "open_episode": "datasets.reader",
    "UnderstudyError": "errors",
    "Choice": "messages",
    "Reading": "messages",
    "Snapshot": "messages",
    "Termination": "messages",
    "Observation": "sensors.observation",
    "Policy": "policies.policy",
    "ask_for_help": "policies.policy",
    "register": "registry",
    "ActionSpace": "actions",
    "Backend": "ros.backend",
    "Encoder": "encoders",
    "Sensor": "sensors",
    "Task": "control.task",
    "TaskSection": "config.options",
    "RobotSection": "config.options",
    "SectionViewer": "control.viewer",
    "Learner": "training.learner",
    "TerrainEncoder": "tasks.stepfield.features",
    "describe_ground": "tasks.stepfield.terrain",
}
__all__ = sorted(_MODULES)


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'understudy' has no attribute {name!r}")
    return getattr(importlib.import_module(f"understudy.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
