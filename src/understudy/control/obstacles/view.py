"""What one sensor shows of the obstacles, and what it showed before they left its sight."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from typing import Callable, NamedTuple

import numpy as np

from understudy.control.obstacles.outline import Outline, on_floor
from understudy.control.obstacles.travel import Moment
from understudy.messages import Reading

KEPT_DISTANCE = 1.5
"""Metres beyond the robot's outline within which a point that is out of sight is remembered.
It never expires, or a robot that it holds would in the end drive into it."""
MOST_KEPT = 1000


class Sight(NamedTuple):
    """One reading, in the base frame."""

    points: np.ndarray
    """N×3 places of obstacles."""
    replaces: Callable[[np.ndarray, np.ndarray], np.ndarray]
    """Given earlier N×3 points and their ages, returns those whose place the reading shows."""


class View(ABC):
    """One stream's obstacles, in the odometry frame."""

    def __init__(self) -> None:
        self.places = np.empty(0, complex)
        self._heights, self._times = np.empty(0), np.empty(0)
        self.blind_ahead = self.blind_behind = False
        """Whether it should see that way, and cannot."""
        self.sees_behind = False
        self.range = math.inf
        """Metres from the base frame beyond which it shows nothing."""

    def see(self, reading: Reading, moment: Moment, outline: Outline) -> None:
        """Take in a reading that was made at a moment, or raise UnderstudyError if it is unfit."""
        local = (self.places - moment.place) / moment.facing
        earlier = np.column_stack([local.real, local.imag, self._heights])
        sight = self._sight(reading, earlier, moment, outline)
        ages = moment.time - self._times
        kept = np.flatnonzero(abs(local) < outline.reach + KEPT_DISTANCE)
        kept = kept[~sight.replaces(earlier[kept], ages[kept])][:MOST_KEPT]
        new = moment.place + moment.facing * on_floor(sight.points)
        self.places = np.concatenate([new, self.places[kept]])
        self._heights = np.concatenate([sight.points[:, 2], self._heights[kept]])
        self._times = np.concatenate([np.full(len(new), moment.time), self._times[kept]])

    def trust_last_reading(self) -> None:
        """Forget what only earlier readings showed, since the operator has looked."""
        new = self._times == self._times.max(initial=-math.inf)
        self.places, self._heights = self.places[new], self._heights[new]
        self._times = self._times[new]

    @abstractmethod
    def _sight(
        self, reading: Reading, earlier: np.ndarray, moment: Moment, outline: Outline
    ) -> Sight:
        """Read a message, given the N×3 points known before it, and note any blindness."""


def sector_of(places: np.ndarray, sectors: int) -> np.ndarray:
    """Return which of so many equal sectors each place lies in. Sector 0 begins dead ahead."""
    return np.floor(np.angle(places) * (sectors / math.tau)).astype(int) % sectors
