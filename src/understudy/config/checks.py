"""Rules for the files that users write. Settings in an episode or a model are not held to them.

Stored settings must always open, even without their plug-ins, and whatever rules come later.
"""

from __future__ import annotations

import math
from typing import Any, Callable, Container, Iterator, NamedTuple

from understudy import registry
from understudy.config.commands import COMMANDS
from understudy.config.options import Extensible
from understudy.config.section import dotted, unknown_key
from understudy.config.task import Settings
from understudy.errors import UnderstudyError, unknown

LONGEST = {"sensor_timeout": 10, "node_timeout": 10, "answer_timeout": 120, "tilt_filter": 5}
"""Seconds. More was surely meant as milliseconds, and would switch the stop off."""


class Fault(NamedTuple):
    """What is wrong, and the path of keys by which to find the file that holds it."""

    place: tuple[Any, ...]
    cause: str


def faults(settings: Settings, other_actions: Callable[[], Container[str]]) -> Iterator[Fault]:
    """Yield what is wrong. Stop at the first, since each check relies on those before it.

    `other_actions` reads those of other tasks, which the same robot's buttons may name.
    """
    yield from _unknown_keys("task", settings.task)
    yield from _unknown_keys("robot", settings.robot)
    yield from _unknown_plugins(settings)
    yield from _impossible_actions(settings)
    yield from _dead_limits(settings)
    yield from _dead_buttons(settings, other_actions)


def _unknown_keys(part: str, content: Extensible) -> Iterator[Fault]:
    for key in content.model_extra or {}:
        if not registry.has(content.section_group, key):
            yield Fault((part, key), unknown_key((part, key), list(content.key_types())))


def _unknown_plugins(settings: Settings) -> Iterator[Fault]:
    task, robot = settings.task, settings.robot
    named: dict[tuple[str, ...], tuple[str, str]] = {
        ("task", "skill"): ("task", task.skill),
        ("robot", "backend"): ("backend", robot.backend),
    }
    if task.action_space:
        named["task", "action_space", "type"] = "action_space", task.action_space.type
    for name, stream in robot.streams.items():
        named["robot", "streams", name, "kind"] = "sensor", stream.kind
    for place, (group, name) in named.items():
        if not registry.has(group, name):
            error = unknown(group.replace("_", " "), name, registry.names(group))
            yield Fault(place, f"{dotted(place)}: {error}")


def _impossible_actions(settings: Settings) -> Iterator[Fault]:
    task = settings.task
    place = ("task", "action_space" if task.action_space else "actions")
    try:
        registry.find("action_space", task.action_type)(settings).check()
    except UnderstudyError as error:
        yield Fault(place, str(error))
    for name, action in task.actions.items():
        if action.special and name not in registry.find("task", task.skill).special_actions:
            yield Fault(
                (*place, name, "special"),
                f"action {name} is `special`, and the skill {task.skill} has no motion for it",
            )


def _dead_limits(settings: Settings) -> Iterator[Fault]:
    """Yield each safety setting that could never stop the robot."""
    safety, causes = settings.robot.safety, {}
    for key, longest in LONGEST.items():
        if (seconds := getattr(safety, key)) > longest:
            causes[key] = (
                f"it is in seconds, at most {longest}; for {seconds:g} ms write {seconds / 1000:g}"
            )
    for key in ("max_roll", "max_pitch"):
        if (angle := getattr(safety, key)) >= math.pi / 2:
            causes[key] = (
                f"it is in radians, below 1.57; for {angle:g}° write {math.radians(angle):.3g}"
            )
        elif key in safety.model_fields_set and "imu" not in settings.robot.streams:
            causes[key] = "a tilt limit needs a stream named imu; add that, or set this to null"
    for key, cause in causes.items():
        yield Fault(("robot", "safety", key), f"robot.safety.{key}: {cause}")


def _dead_buttons(
    settings: Settings, other_actions: Callable[[], Container[str]]
) -> Iterator[Fault]:
    """Yield each button that would do nothing, or that leaves the joystick with no stop."""
    joystick = settings.robot.joystick
    choices = [*COMMANDS, *settings.task.actions]
    for name, button in joystick.buttons.items():
        if name not in choices and name not in other_actions():
            cause = str(unknown("command or action", name, choices))
        elif name != "estop" and button == joystick.stop_button:
            cause = f"button {button} is both estop and {name}; move {name}, or give estop another"
        else:
            continue
        yield Fault(("robot", "joystick", "buttons", name), f"robot.joystick.buttons: {cause}")
