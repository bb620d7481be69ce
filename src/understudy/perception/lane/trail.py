"""A short memory of where the robot has been in the lane, and what it tried there."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from understudy.perception.lane.relief import Stance

LENGTH = 30
SAME_POSE = np.array([0.035, 0.03, 0.12])
"""The spread in x, y and yaw over which an action counts as tried from here."""
PROGRESS, STILL = 0.05, 0.035
"""Metres that count as getting on, and under which a step has moved nothing."""

MEASURES = (
    "right_wall", "left_wall", "yaw", "roll", "slid", "turned",
    "pitch", "gained", "retreat", "idle", "still", "lean",
)  # fmt: skip
"""They are followed by the last action, one-hot, and how often each was tried from here."""


@dataclass(frozen=True)
class Trail:
    """The last stances, and the actions that led from each to the next."""

    stances: tuple[Stance, ...]
    actions: tuple[int, ...]
    furthest: float
    mark: float
    """The x at which it last got on."""
    idle: int = 0
    """Steps since then."""
    still: int = 0
    """Steps since it last moved."""

    @classmethod
    def start(cls, stance: Stance) -> Trail:
        """Return the trail of a robot that has just been put down."""
        return cls((stance,), (), stance.x, stance.x)

    def then(self, action: int, stance: Stance) -> Trail:
        """Return the trail after one more step."""
        last, got_on = self.stances[-1], stance.x >= self.mark + PROGRESS
        # The robot's ends are 0.3 m from the middle, and a turn moves those.
        moved = math.dist(last[:2], stance[:2]) + 0.3 * abs(stance.yaw - last.yaw)
        return Trail(
            (*self.stances[-LENGTH:], stance),
            (*self.actions, action)[-LENGTH:],
            max(self.furthest, stance.x),
            stance.x if got_on else self.mark,
            0 if got_on else self.idle + 1,
            self.still + 1 if moved < STILL else 0,
        )

    def vector(self, walls: tuple[float, float], actions: int) -> np.ndarray:
        """Return the `MEASURES` and the actions' history, each scaled to about ±1."""
        now, before = self.stances[-1], self.stances[-2:][0]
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
            5 * min(self.furthest - now.x, 0.6),
            min(self.idle, 25) / 10,
            min(self.still, 10) / 4,
            4 * abs(now.roll),
        )
        poses = np.array([(each.x, each.y, each.yaw) for each in self.stances])
        nearness = np.exp(-np.square((poses[:-1] - poses[-1]) / SAME_POSE).sum(axis=1) / 2)
        taken = np.array(self.actions, np.intp)
        last, tried = np.bincount(taken[-1:], None, actions), np.bincount(taken, nearness, actions)
        return np.concatenate([measures, last, tried.clip(max=3)], dtype=np.float32)


def trail_mirror(twins: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the order and the signs that mirror a vector, given each action's mirror image."""
    count = len(MEASURES)
    order = np.concatenate([[1, 0], range(2, count), count + twins, count + len(twins) + twins])
    signs = np.ones(len(order))
    signs[[MEASURES.index(name) for name in ("yaw", "roll", "slid", "turned")]] = -1
    return order, signs
