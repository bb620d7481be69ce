"""Snapshots as one vector: the ground under and ahead of the robot, then its trail.

It is made from the range image, the IMU and odometry alone.
"""

from __future__ import annotations

from typing import Sequence

import numpy as np

from understudy.config import Settings
from understudy.config.task import Task
from understudy.messages import Snapshot
from understudy.perception.lane.relief import ROW_MIRROR, ROW_SIGNS, ROW_SIZE, ROWS, describe
from understudy.perception.lane.survey import Survey
from understudy.perception.lane.trail import MEASURES, Trails, trail_mirror

GROUND_SIZE = ROWS * ROW_SIZE


def outlook_size(actions: int) -> int:
    """Return the vector's length, in a task of so many actions."""
    return GROUND_SIZE + len(MEASURES) + 2 * actions


def outlooks(patches: np.ndarray, trails: np.ndarray) -> np.ndarray:
    """Return N vectors, given N patches of ground and N trails' vectors."""
    return np.hstack([describe(patches).reshape(len(patches), -1), trails])


def outlook_mirror(task: Task) -> tuple[np.ndarray, np.ndarray]:
    """Return `order` and `signs` such that `vector[order] * signs` is the mirrored scene's."""
    order, signs = trail_mirror(np.array(task.twins))
    ground = np.add.outer(np.arange(ROWS) * ROW_SIZE, ROW_MIRROR)
    signs = np.append(np.tile(ROW_SIGNS, ROWS), signs).astype(np.float32)
    return np.append(ground, GROUND_SIZE + order), signs


class Outlook:
    """Give it every step in order. It starts afresh when one is not linked to the last."""

    def __init__(self, settings: Settings, actions: Sequence[str] = ()) -> None:
        """`actions` gives their order in the vector, if that is not the task's."""
        self._survey, self._actions = Survey(settings), list(actions or settings.task.actions)
        self._trail: Trails | None = None

    def update(self, snapshot: Snapshot) -> np.ndarray:
        """Return `outlook_size` float32 values."""
        if snapshot.previous_action not in self._actions:
            self._trail = None
        relief, stance = self._survey.update(snapshot)
        stances = np.array([stance])
        if self._trail:
            self._trail.extend(np.array([self._actions.index(snapshot.previous_action)]), stances)
        else:
            self._trail = Trails(stances, len(self._actions))
        return outlooks(relief.patch(stance)[np.newaxis], self._trail.vectors(relief.walls))[0]
