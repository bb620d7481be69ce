"""Reading robots and tasks from YAML: ours by name, the user's by path."""

from __future__ import annotations

from pathlib import Path
from typing import Any, Mapping

from pydantic import ValidationError
from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from understudy.config.section import describe
from understudy.config.task import Settings
from understudy.errors import UnderstudyError, unknown
from understudy.files import SHARE, refuse_oversized

MAX_BYTES = 1_000_000
MAX_EXTENDS = 8
PATH_KEYS = (("driver_launch",), ("course", "field"))


def load_settings(task: str, robot: str = "", changes: Mapping[str, Any] | None = None) -> Settings:
    """Load a task and its robot.

    Args:
        task: A shipped task's name, or the path of a YAML file.
        robot: The same for a robot, in place of the one that the task names.
        changes: Values laid over the result: `{"task": {"step_limit": 5}}`.
    """
    here = Path()
    document = _resolve("task", task, here)
    own_robot = document.pop("robot", None)
    if not (robot or own_robot):
        raise UnderstudyError(f"{task}: the task names no robot")
    robot_document = _resolve("robot", robot, here) if robot else own_robot
    return validate(
        merge({"task": document, "robot": robot_document}, changes or {}),
        source=f"{task} with {robot}" if robot else task,
    )


def revise(
    settings: Settings, robot: str = "", changes: Mapping[str, Any] | None = None
) -> Settings:
    """Return `settings` on another robot, with `changes` laid over them."""
    document = settings.model_dump()
    if robot:
        document["robot"] = _resolve("robot", robot, Path())
    return validate(merge(document, changes or {}), source=robot or settings.task.name)


def validate(document: Mapping[str, Any], source: str) -> Settings:
    """Return the settings in `document`, or raise one line that names `source` and the cause."""
    try:
        return Settings.model_validate(document)
    except ValidationError as error:
        raise UnderstudyError(f"{source}: {describe(error)}") from None


def merge(base: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    """Lay `changes` over `base`, key by key at every depth. A null removes its key."""
    merged = dict(base)
    for key, value in changes.items():
        if value is None:
            merged.pop(key, None)
        elif isinstance(value, Mapping) and isinstance(merged.get(key), Mapping):
            merged[key] = merge(merged[key], value)
        else:
            merged[key] = value
    return merged


def _resolve(kind: str, source: Any, folder: Path, depth: int = 0) -> dict[str, Any]:
    """Return a robot or task, given by name, path or in place, with all that it extends."""
    if depth > MAX_EXTENDS:
        raise UnderstudyError(f"{source}: `extends` goes round in a circle")
    if isinstance(source, Mapping):
        document = dict(source)
    else:
        path = _locate(kind, str(source), folder)
        document, folder = _read(path), path.parent
    _anchor_paths(document, folder)
    parent = document.pop("extends", None)
    base = {} if parent is None else _resolve(kind, parent, folder, depth + 1)
    robot = document.get("robot")
    if robot is not None and not (isinstance(robot, Mapping) and "extends" not in robot):
        base.pop("robot", None)
        document["robot"] = _resolve("robot", robot, folder, depth + 1)
    return merge(base, document)


def _locate(kind: str, name: str, folder: Path) -> Path:
    if name.lower().endswith((".yaml", ".yml")):
        return folder / Path(name).expanduser()
    shipped = {path.stem: path for path in sorted((SHARE / "config" / f"{kind}s").glob("*.yaml"))}
    if name not in shipped:
        raise unknown(kind, name, [*shipped, "FILE.yaml"])
    return shipped[name]


def _read(path: Path) -> dict[str, Any]:
    refuse_oversized(path, MAX_BYTES, "YAML file")
    try:
        document = YAML(typ="safe", pure=True).load(path)
    except (YAMLError, RecursionError) as error:
        raise UnderstudyError(f"{path}: not valid YAML: {' '.join(str(error).split())}") from None
    if not isinstance(document, dict):
        raise UnderstudyError(f"{path}: expected lines of `key: value`")
    return document


def _anchor_paths(document: dict[str, Any], folder: Path) -> None:
    """Make paths relative to the file that gives them, since nodes run in another folder."""
    for *sections, key in PATH_KEYS:
        holder: Any = document
        for section in sections:
            holder = holder.get(section)
        if isinstance(holder, dict) and isinstance(holder.get(key), str):
            path = folder / Path(holder[key]).expanduser()
            if path.exists():
                holder[key] = str(path.resolve())
