"""When a clone pauses because its input is unlike its training."""

from __future__ import annotations

import math
from typing import Mapping

import numpy as np

from understudy.messages import Snapshot
from understudy.policies.card import Card

PERSISTENCE = 0.2
"""Seconds for which continuous driving must be novel, so that one odd frame stops nothing."""


class NoveltyMonitor:
    """Pauses on a novel input. Once the robot is armed again, it allows some steps of grace."""

    def __init__(self, card: Card, grace: int) -> None:
        """`grace` counts named steps, or seconds of continuous driving."""
        self._novelty = card.novelty
        self._scorers = {name: novelty.scorer() for name, novelty in card.novelty.items()}
        continuous = card.settings.task.action_space
        self._grace = round(grace * continuous.rate) if continuous else grace
        self._persistence = math.ceil(PERSISTENCE * continuous.rate) if continuous else 1
        self.reset()

    def reset(self) -> None:
        """Drop any request for help, and any grace."""
        self._asked = False
        self._grace_left = self._novel_steps = 0

    def doubt(self, snapshot: Snapshot, samples: Mapping[str, np.ndarray]) -> str | None:
        """Return why the robot should pause at this step, if it should."""
        if self._asked and not snapshot.previous_action:
            # The robot did stop. Had another driver been acting, nobody would have been told.
            self._grace_left = self._grace
        finding = self._finding(samples)
        self._novel_steps = self._novel_steps + 1 if finding else 0
        self._asked = self._novel_steps >= self._persistence and not self._grace_left
        self._grace_left = max(self._grace_left - 1, 0)
        return finding if self._asked else None

    def _finding(self, samples: Mapping[str, np.ndarray]) -> str | None:
        for name, novelty in self._novelty.items():
            score = self._scorers[name](samples[name])
            if score > novelty.threshold:
                return novelty.describe(score)
        return None
