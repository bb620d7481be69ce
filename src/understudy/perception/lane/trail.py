"""A short memory of where the robot has been in the lane, and what it tried there."""

from __future__ import annotations

import numpy as np

from understudy.perception.lane.relief import Stance

LENGTH = 30
POSE = [Stance._fields.index(name) for name in ("x", "y", "yaw")]
SAME_POSE = np.array([0.035, 0.03, 0.12])
"""The spread in x, y and yaw over which an action counts as tried from here."""
PROGRESS, STILL = 0.05, 0.035
"""Metres that count as getting on, and under which a step has moved nothing."""

MEASURES = (
    "right_wall", "left_wall", "yaw", "roll", "slid", "turned",
    "pitch", "gained", "retreat", "idle", "still", "lean",
)  # fmt: skip
"""They are followed by the last action, one-hot, and how often each was tried from here."""


class Trails:
    """The trails of N robots, since practice drives many at once. Stances are N×6."""

    def __init__(self, stances: np.ndarray, actions: int) -> None:
        count = len(stances)
        self.now, self._before = np.zeros((2, count, len(Stance._fields)))
        self._poses = np.zeros((count, LENGTH, len(SAME_POSE)))
        self._taken = np.zeros((count, LENGTH, actions), bool)
        """The action that was taken from each past pose, one-hot."""
        self.furthest, self._mark, self.idle, self.still = np.zeros((4, count))
        """The greatest x; the x at which it last got on; the steps since; and since it moved."""
        self.restart(np.arange(count), stances)

    def restart(self, robots: np.ndarray, stances: np.ndarray) -> None:
        """Forget the past of some robots, which have just been put down."""
        self.now[robots] = self._before[robots] = stances
        self.furthest[robots] = self._mark[robots] = stances[:, 0]
        self._taken[robots] = self.idle[robots] = self.still[robots] = 0

    def extend(self, actions: np.ndarray, stances: np.ndarray) -> None:
        """Add one step: the number of each robot's action, and where it led."""
        self._poses, self._taken = (np.roll(past, -1, 1) for past in (self._poses, self._taken))
        self._poses[:, -1] = self.now[:, POSE]
        self._taken[:, -1] = actions[:, np.newaxis] == np.arange(self._taken.shape[2])
        self._before, self.now = self.now, stances.astype(float)
        x, y, turn = (self.now - self._before)[:, POSE].T
        # The robot's ends are 0.3 m from the middle, and a turn moves those.
        self.still = np.where(np.hypot(x, y) + 0.3 * abs(turn) < STILL, self.still + 1, 0)
        got_on = stances[:, 0] >= self._mark + PROGRESS
        self._mark = np.where(got_on, stances[:, 0], self._mark)
        self.idle = np.where(got_on, 0, self.idle + 1)
        self.furthest = np.maximum(self.furthest, stances[:, 0])

    def vectors(self, walls: tuple[float, float]) -> np.ndarray:
        """Return for each robot the `MEASURES` and the actions' history, scaled to about ±1."""
        now, before = Stance(*self.now.T), Stance(*self._before.T)
        cos, sin = np.cos(before.yaw), np.sin(before.yaw)
        x, y = now.x - before.x, now.y - before.y
        measures = (
            6 * (np.minimum(now.y - walls[0], 0.8) - 0.5),
            6 * (np.minimum(walls[1] - now.y, 0.8) - 0.5),
            4 * now.yaw,
            4 * now.roll,
            15 * (cos * y - sin * x),
            5 * (now.yaw - before.yaw),
            3 * now.pitch,
            10 * (cos * x + sin * y),
            5 * np.minimum(self.furthest - now.x, 0.6),
            np.minimum(self.idle, 25) / 10,
            np.minimum(self.still, 10) / 4,
            4 * abs(now.roll),
        )
        apart = (self._poses - self.now[:, np.newaxis, POSE]) / SAME_POSE
        tried = np.einsum("nt,nta->na", np.exp(-np.square(apart).sum(axis=2) / 2), self._taken)
        return np.column_stack([*measures, self._taken[:, -1], tried.clip(max=3)]).astype("f")


def trail_mirror(twins: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the order and the signs that mirror a vector, given each action's mirror image."""
    count = len(MEASURES)
    order = np.concatenate([[1, 0], range(2, count), count + twins, count + len(twins) + twins])
    signs = np.ones(len(order))
    signs[[MEASURES.index(name) for name in ("yaw", "roll", "slid", "turned")]] = -1
    return order, signs
