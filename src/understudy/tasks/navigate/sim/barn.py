"""The worlds of the BARN challenge, from its own files. Metres and radians, in Gazebo's frame."""

from __future__ import annotations

import math
import re
from pathlib import Path
from xml.etree import ElementTree

import numpy as np

from understudy.errors import UnderstudyError
from understudy.files import refuse_oversized
from understudy.robots.mobile.sim.scene import Obstacles
from understudy.sim.seeds import EVALUATION
from understudy.state import Pose2D
from understudy.tasks.navigate.sim.course import Course

START, GOAL, GOAL_RADIUS = Pose2D(-2.25, 3.0, math.pi / 2), (-2.25, 13.0), 1.0
CELL, FIRST_CELL = 0.15, (-4.575, 5.075)
"""The grid in which a reference path is given."""
WORLD = re.compile(r"world_(\d+)\.world")
MAX_BYTES = 20_000_000


class BarnCourses:
    """Successive seeds take the folder's worlds in turn."""

    def __init__(self, folder: Path) -> None:
        # Unpacking the set, or cloning the challenge, leaves the worlds a few folders down.
        places = (folder, folder / "BARN", folder / "jackal_helper" / "worlds" / "BARN")
        self._worlds = next(filter(None, map(_worlds_in, places)), [])
        if not self._worlds:
            raise UnderstudyError(
                f"{folder} has no world_N.world; give BARN's folder, or a map's YAML file"
            )
        for world in self._worlds:
            if not _path_file(world).is_file():
                raise UnderstudyError(f"{world}: its reference path {_path_file(world)} is missing")

    def __call__(self, seed: int, difficult: bool, radius: float) -> Course:
        # So that evaluation's first seed also takes the first world.
        world = self._worlds[seed % EVALUATION % len(self._worlds)]
        length = _path_length(_path_file(world))
        return Course(START, GOAL, _cylinders(world), length, world.stem, GOAL_RADIUS)


def _worlds_in(folder: Path) -> list[Path]:
    matches = (WORLD.fullmatch(path.name) for path in folder.glob("*.world"))
    return [folder / match[0] for match in sorted(filter(None, matches), key=lambda m: int(m[1]))]


def _path_file(world: Path) -> Path:
    return world.parent / "path_files" / f"{world.stem.replace('world', 'path')}.npy"


def _cylinders(world: Path) -> Obstacles:
    refuse_oversized(world, MAX_BYTES, "BARN world")
    rows = []
    try:
        for model in ElementTree.parse(world).iterfind("world/model"):
            if model.find("link/collision/geometry/plane") is not None:
                continue
            shape = model.find("link/collision/geometry/cylinder")
            if shape is None:
                raise ValueError(f"its model {model.get('name')!r:.60} is no cylinder")
            x, y, z = map(float, model.findtext("pose", "").split()[:3])
            radius, length = (float(shape.findtext(key, "")) for key in ("radius", "length"))
            rows.append((x, y, radius, z + length / 2))
        if not rows:
            raise ValueError("it has no obstacle")
        return Obstacles(rows)
    except (ElementTree.ParseError, ValueError) as error:
        raise UnderstudyError(f"{world}: not one of BARN's worlds: {error}") from None


def _path_length(file: Path) -> float:
    refuse_oversized(file, MAX_BYTES, "reference path")
    try:
        cells = np.array(np.load(file, mmap_mode="r"), float)
    except (EOFError, TypeError, ValueError):
        cells = np.empty(0)
    if cells.shape[1:] != (2,) or not np.isfinite(cells).all():
        raise UnderstudyError(f"{file}: not one of BARN's paths, which are N×2 NumPy arrays")
    path = np.vstack([START[:2], CELL * cells + FIRST_CELL, GOAL])
    return float(np.linalg.norm(np.diff(path, axis=0), axis=1).sum())
