"""A calibration as a task file that extends the user's, and its picture."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Any

import cv2
from ruamel.yaml import YAML

from understudy.calibration.measure import Calibration
from understudy.calibration.overlay import overlay
from understudy.config.loading import at_home, files_of, is_file_name
from understudy.errors import UnderstudyError
from understudy.files import atomic, refuse_existing


def picture_path(path: Path) -> Path:
    """Return where the overlay of the calibration at `path` goes."""
    return path.with_suffix(".png")


def refuse_unfit(path: Path, task: str, robot: str, overwrite: bool) -> None:
    """Raise if saving at `path` would lose something, or give a file that cannot be loaded."""
    if not is_file_name(path.name):
        raise UnderstudyError(f"{path}: the calibration is a task file, so its name ends in .yaml")
    if path.resolve() in files_of(task, robot):
        raise UnderstudyError(f"{path} is what the calibration extends; choose another name")
    for each in (path, picture_path(path)):
        refuse_existing(each, overwrite)


def save(calibration: Calibration, path: Path, task: str, robot: str) -> None:
    """Write only what was measured, so that later edits of the task and robot still count."""
    document: dict[str, Any] = {"extends": _seen_from(path, task)}
    document.update(calibration.changes.get("task", {}))
    parent = {"extends": _seen_from(path, robot)} if robot else {}
    if own := {**parent, **calibration.changes.get("robot", {})}:
        document["robot"] = own
    yaml = YAML(typ="safe", pure=True)
    yaml.sort_base_mapping_type_on_output = False  # type: ignore[assignment]
    with atomic(picture_path(path)) as scratch:
        scratch.write_bytes(cv2.imencode(".png", overlay(calibration)[..., ::-1])[1].tobytes())
    with atomic(path) as scratch, scratch.open("w", encoding="utf-8") as file:
        file.write("# Measured by `understudy calibrate`.\n")
        file.writelines(f"# {name}: {text}\n" for name, text in calibration.findings.items())
        yaml.dump(document, file)


def _seen_from(path: Path, name: str) -> str:
    if not is_file_name(name):
        return name
    return os.path.relpath(at_home(name).resolve(), path.parent.resolve())
