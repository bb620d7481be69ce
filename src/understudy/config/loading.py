"""Reading robots and tasks from YAML: ours by name, the user's by path."""

from __future__ import annotations

from functools import lru_cache
from pathlib import Path
from typing import Any, Mapping, NamedTuple, Sequence

from pydantic import ValidationError

from understudy import registry
from understudy.config.checks import faults
from understudy.config.options import RobotSection, TaskSection
from understudy.config.robot import Robot
from understudy.config.section import describe, first_problem, keys_at, unknown_key
from understudy.config.task import Settings, TaskSettings
from understudy.config.yaml_file import Blank, read_yaml
from understudy.errors import UnderstudyError, unknown
from understudy.files import SHARE

MAX_EXTENDS = 8
SUFFIXES = (".yaml", ".yml")


class Layer(NamedTuple):
    """What one file says, laid out as the settings are: under `task` or `robot`."""

    source: str
    content: Mapping[str, Any]


def load_settings(task: str, robot: str = "", changes: Mapping[str, Any] | None = None) -> Settings:
    """Load a task and its robot.

    Args:
        task: A shipped task's name, or the path of a YAML file.
        robot: The same for a robot, in place of the one that the task names.
        changes: Values laid over the result: `{"task": {"step_limit": 5}}`.
    """
    layers = _layers("task", task, Path())
    if robot:
        layers = _without_robot(layers) + _layers("robot", robot, Path())
    if layers == _without_robot(layers):
        raise UnderstudyError(f"{task}: the task names no robot")
    source = f"{task} with {robot}" if robot else task
    settings = _build(layers, changes, source)
    _refuse_faults(settings, [*layers, Layer(source, changes or {})])
    return settings


def load_robot(robot: str) -> Robot:
    """Load a robot alone, by a shipped one's name or by path."""
    layers = _layers("robot", robot, Path())
    document: dict[str, Any] = {}
    for layer in layers:
        document = merge(document, layer.content["robot"])
    try:
        return Robot.model_validate(document)
    except ValidationError as error:
        culprit = _culprit(layers, ("robot", *first_problem(error)["loc"]))
        raise UnderstudyError(f"{culprit}: {describe(error, Robot)}") from None


def revise(
    settings: Settings, robot: str = "", changes: Mapping[str, Any] | None = None
) -> Settings:
    """Return `settings` on another robot, with `changes` laid over them."""
    source = robot or settings.task.name
    layers = [Layer(source, {part: content}) for part, content in settings.model_dump().items()]
    if robot:
        layers = _without_robot(layers) + _layers("robot", robot, Path())
    revised = _build(layers, changes, source)
    if robot:  # Stored settings stand, whatever rules have been added since.
        _refuse_faults(revised, layers)
    return revised


def with_goal(settings: Settings) -> Settings:
    """Return settings whose task has a `goal` section."""
    return revise(settings, changes={"task": {"goal": {}}})


def merge(base: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    """Lay `changes` over `base`, key by key at every depth.

    A null removes its key, and a blank changes nothing.
    """
    merged = dict(base)
    for key, value in changes.items():
        if value is None:
            merged.pop(key, None)
        elif isinstance(value, Mapping):
            below = merged.get(key)
            merged[key] = merge(below if isinstance(below, Mapping) else {}, value)
        elif not isinstance(value, Blank):
            merged[key] = value
    return merged


def files_of(task: str, robot: str = "") -> set[Path]:
    """Return every file that a task and a robot are read from."""
    layers = _layers("task", task, Path()) + (_layers("robot", robot, Path()) if robot else [])
    return {Path(layer.source).resolve() for layer in layers}


def is_file_name(name: str) -> bool:
    """Whether a task or robot is given by path, and not by a shipped one's name."""
    return name.lower().endswith(SUFFIXES)


def at_home(name: Path | str) -> Path:
    """Expand a leading `~/`, which no shell does in a file or after a launch argument's `:=`."""
    return Path(name).expanduser() if str(name).startswith("~/") else Path(name)


def _build(layers: Sequence[Layer], changes: Mapping[str, Any] | None, source: str) -> Settings:
    """Return the settings, or raise one line with the cause and the file that holds it."""
    document: dict[str, Any] = {}
    for layer in layers:
        _refuse_misspelt_nulls(layer.source, layer.content, document)
        document = merge(document, layer.content)
    document = merge(document, changes or {})
    try:
        settings = Settings.model_validate(document)
        for section in settings.task.sections:
            if own := section.robot_changes(settings):
                document = merge(document, {"task": own})
                settings = Settings.model_validate(document)
        return settings
    except ValidationError as error:
        culprit = _culprit([*layers, Layer(source, changes or {})], first_problem(error)["loc"])
        raise UnderstudyError(f"{culprit}: {describe(error, Settings)}") from None


def _refuse_faults(settings: Settings, layers: Sequence[Layer]) -> None:
    for fault in faults(settings, lru_cache(None)(lambda: _other_actions(layers))):
        raise UnderstudyError(f"{_culprit(layers, fault.place)}: {fault.cause}")


def _other_actions(layers: Sequence[Layer]) -> set[str]:
    """Return the actions of the shipped and the extended tasks, as one robot serves several."""
    tasks = [read_yaml(path) for path in shipped_files("task").values()]
    tasks += [layer.content.get("task", {}) for layer in layers]
    tables = [task.get("actions") for task in tasks]
    return {name for table in tables if isinstance(table, Mapping) for name in table}


def _culprit(layers: Sequence[Layer], place: Sequence[Any]) -> str:
    """Return the source that reaches furthest along a path of keys, and of equals the last."""
    return max(reversed(layers), key=lambda layer: _reach(layer.content, place)).source


def _reach(content: Any, place: Sequence[Any]) -> int:
    if place and isinstance(content, Mapping) and place[0] in content:
        return 1 + _reach(content[place[0]], place[1:])
    return 0


def _refuse_misspelt_nulls(source: str, content: Any, below: Any, place: tuple = ()) -> None:
    """A null or a blank leaves nothing behind for validation to find fault with."""
    below = below if isinstance(below, Mapping) else {}
    for key, value in content.items():
        if isinstance(value, Mapping):
            _refuse_misspelt_nulls(source, value, below.get(key), (*place, key))
        elif _is_empty(value) and key not in below:
            keys = keys_at(Settings, place) or list(map(str, below))
            if key not in keys:
                raise UnderstudyError(f"{source}: {unknown_key((*place, key), keys)}")


def _is_empty(value: Any) -> bool:
    return value is None or isinstance(value, Blank)


def _layers(kind: str, given: Any, folder: Path, within: str = "", depth: int = 0) -> list[Layer]:
    """Return a robot or task, given by name, path or in place, after all that it extends.

    `within` is the file that gives it, if any, and `folder` is where that file's paths start.
    """
    if depth > MAX_EXTENDS:
        raise UnderstudyError(
            f"{within}: `extends` goes round in a circle, or over {MAX_EXTENDS} deep"
        )
    if isinstance(given, Mapping):
        document = dict(given)
    else:
        path = _locate(kind, given, folder, within)
        document, folder, within = read_yaml(path), path.parent, str(path)
    _register_plugins(document.pop("plugins", None), within)
    parent = document.pop("extends", None)
    layers = [] if _is_empty(parent) else _layers(kind, parent, folder, within, depth + 1)
    _anchor_paths(kind, document, folder)
    if kind == "task" and not _is_empty(robot := document.pop("robot", None)):
        amends = isinstance(robot, Mapping) and _is_empty(robot.get("extends"))
        layers = layers if amends else _without_robot(layers)
        layers += _layers("robot", robot, folder, within, depth + 1)
    return [*layers, Layer(within, {kind: document})]


def _without_robot(layers: Sequence[Layer]) -> list[Layer]:
    return [layer for layer in layers if "robot" not in layer.content]


def _locate(kind: str, given: Any, folder: Path, within: str) -> Path:
    name, prefix = str(given)[:1000], f"{within}: " if within else ""
    if is_file_name(name) and name.isprintable():
        path = folder / at_home(name)
        if within and not path.is_file():
            raise UnderstudyError(f"{prefix}its {kind} {path} is not a file")
        return path
    shipped = shipped_files(kind)
    if name not in shipped:
        raise UnderstudyError(f"{prefix}{unknown(kind, name, [*shipped, 'FILE.yaml'])}")
    return shipped[name]


def shipped_files(kind: str) -> dict[str, Path]:
    """Return the file of each shipped "task" or "robot", by name."""
    return {path.stem: path for path in sorted((SHARE / "config" / f"{kind}s").glob("*.yaml"))}


def _register_plugins(paths: Any, within: str) -> None:
    if _is_empty(paths):
        return
    try:
        for path in paths if isinstance(paths, list) else [paths]:
            registry.register_path(str(path))
    except UnderstudyError as error:
        raise UnderstudyError(f"{within}: plugins: {error}") from None


def _anchor_paths(kind: str, document: dict[str, Any], folder: Path) -> None:
    """Make paths relative to the file that gives them, since nodes run in another folder."""
    launch = document.get("driver_launch")
    # With a space in it, it may be PACKAGE FILE.
    if _is_path(launch) and (" " not in str(launch) or (folder / at_home(str(launch))).exists()):
        document["driver_launch"] = str((folder / at_home(str(launch))).resolve())
    group = TaskSection.group if kind == "task" else RobotSection.group
    own = (TaskSettings if kind == "task" else Robot).model_fields
    for name, section in document.items():
        if name not in (*own, "robot") and isinstance(section, dict) and registry.has(group, name):
            for key in registry.find(group, name).paths:
                if _is_path(section.get(key)):
                    section[key] = str((folder / at_home(section[key])).resolve())


def _is_path(value: Any) -> bool:
    return isinstance(value, str) and value != "" and value.isprintable()
