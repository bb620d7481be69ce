"""When a clone pauses because its input is unlike its training."""

from __future__ import annotations

import math
from typing import Mapping

import cv2
import numpy as np

from understudy.messages import Snapshot
from understudy.policies.card import Card

PERSISTENCE = 0.2
"""Seconds for which continuous driving must be novel, so that one odd frame stops nothing."""
THUMBNAIL = (16, 12)
BLACK, WHITE, FLAT = 12, 245, 6
"""In bytes: the brightest of a black frame, the darkest of a white one, and a flat one's spread."""


class BlankCheck:
    """Finds a frame that shows nothing. No setting or grace excuses one."""

    def __init__(self, card: Card) -> None:
        self._novelty = card.novelty
        self._scorers = {name: novelty.scorer() for name, novelty in card.novelty.items()}

    def doubt(self, samples: Mapping[str, np.ndarray]) -> str | None:
        """Return which of a model's frames is blank, if one is."""
        for name, sample in samples.items():
            if sample.ndim == 3 and self._is_blank(name, sample):
                return f"the picture of its input {name!r} is blank; is the lens covered?"
        return None

    def _is_blank(self, name: str, frame: np.ndarray) -> bool:
        small = cv2.resize(frame, THUMBNAIL, interpolation=cv2.INTER_AREA)[..., :3]
        if small.max() <= BLACK or small.min() >= WHITE:
            return True
        if np.ptp(small, axis=(0, 1)).max() > FLAT:
            return False
        # A plain floor is also of one colour. Only a novelty score tells the two apart.
        novelty = self._novelty.get(name)
        return novelty is None or self._scorers[name](frame) > novelty.threshold


class NoveltyMonitor:
    """Pauses on a novel input. Once the robot is armed again, it allows some steps of grace."""

    def __init__(self, card: Card, grace: int, rate: float | None = None) -> None:
        """`grace` counts named steps, or seconds of driving at `rate`, by default the card's."""
        self._novelty = card.novelty
        self._scorers = {name: novelty.scorer() for name, novelty in card.novelty.items()}
        continuous = card.settings.task.action_space
        self._continuous = bool(continuous)
        self._grace, self._persistence = grace, 1
        if continuous:
            rate = rate or continuous.rate
            self._grace, self._persistence = round(grace * rate), math.ceil(PERSISTENCE * rate)
        self.reset()

    def reset(self) -> None:
        """Drop any request for help, and any grace."""
        self._asked = False
        self._grace_left = self._novel_steps = self._familiar_steps = 0

    def doubt(self, snapshot: Snapshot, samples: Mapping[str, np.ndarray]) -> str | None:
        """Return why the robot should pause at this step, if it should."""
        if self._asked and not snapshot.previous_action:
            # The robot did stop. Had another driver been acting, nobody would have been told.
            self._grace_left = self._grace
        elif self._continuous and self._grace_is_spent(snapshot):
            self._grace_left = 0
        finding = self._finding(samples)
        self._novel_steps = self._novel_steps + 1 if finding else 0
        self._familiar_steps = 0 if finding else self._familiar_steps + 1
        self._asked = self._novel_steps >= self._persistence and not self._grace_left
        self._grace_left = max(self._grace_left - 1, 0)
        return finding if self._asked else None

    def _grace_is_spent(self, snapshot: Snapshot) -> bool:
        """Seconds of grace are for the sight that the operator saw, and not for the next one."""
        return not snapshot.previous_action or self._familiar_steps >= 2 * self._persistence

    def _finding(self, samples: Mapping[str, np.ndarray]) -> str | None:
        for name, novelty in self._novelty.items():
            score = self._scorers[name](samples[name])
            if score > novelty.threshold:
                return novelty.describe(score)
        return None
