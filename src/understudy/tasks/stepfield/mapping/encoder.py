"""Snapshots as one vector: the ground under and ahead of the robot, then its recent history.

It is made from the range image, the IMU and odometry alone.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from understudy.config import Settings
from understudy.config.section import Section
from understudy.config.task import TaskSettings
from understudy.encoders import Encoder
from understudy.encoders.landmarks import Landmark
from understudy.messages import Snapshot
from understudy.tasks.stepfield.landmark import range_landmark
from understudy.tasks.stepfield.mapping.elevation import (
    ROW_MIRROR,
    ROW_SIGNS,
    ROW_SIZE,
    ROWS,
    describe,
)
from understudy.tasks.stepfield.mapping.history import MEASURES, History, history_mirror
from understudy.tasks.stepfield.mapping.mapper import Mapper
from understudy.tasks.stepfield.options import Terrain

GROUND_SIZE = ROWS * ROW_SIZE


def map_size(actions: int) -> int:
    """Return the vector's length, in a task of so many actions."""
    return GROUND_SIZE + len(MEASURES) + 2 * actions


def map_mirror(task: TaskSettings) -> tuple[np.ndarray, np.ndarray]:
    """Return `order` and `signs` such that `vector[order] * signs` is the mirrored scene's."""
    order, signs = history_mirror(np.array(task.twins))
    ground = np.add.outer(np.arange(ROWS) * ROW_SIZE, ROW_MIRROR)
    signs = np.append(np.tile(ROW_SIGNS, ROWS), signs).astype(np.float32)
    return np.append(ground, GROUND_SIZE + order), signs


class MapOptions(Section):
    """The order of the actions in the vector, if that is not the task's."""

    actions: tuple[str, ...] = ()


class MapEncoder(Encoder):
    """It starts afresh at any step that is not linked to the last."""

    name = "map"
    Options = MapOptions

    def __init__(self, settings: Settings, **options: Any) -> None:
        super().__init__(settings, **options)
        self._terrain = Terrain.required(settings)
        self._mapper = Mapper(settings)
        self._actions = list(self.options.actions or settings.task.actions)
        self._history: History | None = None

    @property
    def shape(self) -> tuple[int, ...]:
        return (map_size(len(self._actions)),)

    @property
    def streams(self) -> tuple[str, ...]:
        return self._terrain.stream, "imu", "odometry"

    def encode(self, snapshot: Snapshot) -> np.ndarray:
        if snapshot.previous_action not in self._actions:
            self._history = None
        elevation, pose = self._mapper.update(snapshot)
        if self._history:
            self._history.extend(self._actions.index(snapshot.previous_action), pose)
        else:
            self._history = History(pose, len(self._actions))
        ground = describe(elevation.patch(pose)[np.newaxis]).ravel()
        return np.append(ground, self._history.vector(elevation.walls))

    def mirror(self, samples: np.ndarray) -> np.ndarray:
        order, signs = map_mirror(self.settings.task)
        return samples[:, order] * signs

    def landmark(self, snapshot: Snapshot, sample: np.ndarray) -> Landmark | None:
        return range_landmark(snapshot, self.settings)
