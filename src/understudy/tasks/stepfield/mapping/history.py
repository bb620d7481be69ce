"""A short memory of where the robot has been in the lane, and what it tried there."""

from __future__ import annotations

import math

import numpy as np

from understudy.tasks.stepfield.mapping.elevation import Pose

LENGTH = 30
SAME_POSE = np.array([0.035, 0.03, 0.12])
"""The spread in x, y and yaw over which an action counts as tried from here."""
PROGRESS, STILL = 0.05, 0.035
"""Metres that count as progress, and under which a step has moved nothing."""

MEASURES = (
    "right_wall", "left_wall", "yaw", "roll", "slid", "turned",
    "pitch", "gained", "retreat", "idle", "still", "lean",
)  # fmt: skip
"""They are followed by the last action, one-hot, and how often each was tried from here."""


class History:
    """The robot's last poses, and the action that it took from each."""

    def __init__(self, pose: Pose, actions: int) -> None:
        self._now = self._before = pose
        self._places = np.zeros((LENGTH, len(SAME_POSE)))
        self._taken = np.zeros((LENGTH, actions), bool)
        """The action that was taken from each past place, one-hot."""
        self._furthest_x = self._progress_x = pose.x
        self._steps_without_progress = self._steps_still = 0

    def extend(self, action: int, pose: Pose) -> None:
        """Add one step: the number of its action, and where that led."""
        self._places = np.vstack([self._places[1:], _place(self._now)])
        self._taken = np.vstack([self._taken[1:], np.arange(self._taken.shape[1]) == action])
        self._before, self._now = self._now, pose
        x, y, turn = _place(pose) - _place(self._before)
        # The robot's ends are 0.3 m from the middle, and a turn moves those.
        still = math.hypot(x, y) + 0.3 * abs(turn) < STILL
        self._steps_still = self._steps_still + 1 if still else 0
        if pose.x >= self._progress_x + PROGRESS:
            self._progress_x, self._steps_without_progress = pose.x, 0
        else:
            self._steps_without_progress += 1
        self._furthest_x = max(self._furthest_x, pose.x)

    def vector(self, walls: tuple[float, float]) -> np.ndarray:
        """Return the `MEASURES` and the actions' history, scaled to about ±1."""
        now, before = self._now, self._before
        cos, sin = math.cos(before.yaw), math.sin(before.yaw)
        x, y = now.x - before.x, now.y - before.y
        measures = (
            6 * (min(now.y - walls[0], 0.8) - 0.5),
            6 * (min(walls[1] - now.y, 0.8) - 0.5),
            4 * now.yaw,
            4 * now.roll,
            15 * (cos * y - sin * x),
            5 * (now.yaw - before.yaw),
            3 * now.pitch,
            10 * (cos * x + sin * y),
            5 * min(self._furthest_x - now.x, 0.6),
            min(self._steps_without_progress, 25) / 10,
            min(self._steps_still, 10) / 4,
            4 * abs(now.roll),
        )
        apart = (self._places - _place(now)) / SAME_POSE
        tried = np.exp(-np.square(apart).sum(axis=1) / 2) @ self._taken
        return np.concatenate([measures, self._taken[-1], tried.clip(max=3)]).astype(np.float32)


def _place(pose: Pose) -> np.ndarray:
    return np.array([pose.x, pose.y, pose.yaw])


def history_mirror(twins: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the order and the signs that mirror a vector, given each action's mirror image."""
    count = len(MEASURES)
    order = np.concatenate([[1, 0], range(2, count), count + twins, count + len(twins) + twins])
    signs = np.ones(len(order))
    signs[[MEASURES.index(name) for name in ("yaw", "roll", "slid", "turned")]] = -1
    return order, signs
