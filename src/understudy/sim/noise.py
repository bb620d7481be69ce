"""Noise on an expert's executed command, so that its recordings show how to recover."""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np

from understudy.control.task import RecoveryNoise
from understudy.messages import Choice


class CommandNoise:
    """An Ornstein-Uhlenbeck process on each axis. White noise would average out in the wheels."""

    def __init__(self, noise: RecoveryNoise, rate: float, seed: int) -> None:
        """`rate` is in steps per second."""
        self._deviations = np.array(noise.deviations)
        self._kept = math.exp(-1 / (rate * noise.seconds))
        self._random = np.random.default_rng([seed, *b"command noise"])
        self._offset = self._draw()

    def disturb(self, choice: Choice) -> Choice:
        """Return the choice to execute in the expert's place. A standstill stays one."""
        self._offset = self._kept * self._offset + math.sqrt(1 - self._kept**2) * self._draw()
        if not any(choice.values):
            return choice
        return replace(choice, values=tuple((choice.values + self._offset).tolist()))

    def _draw(self) -> np.ndarray:
        return self._random.normal(0, self._deviations)
