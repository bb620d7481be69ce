"""The pace of an episode's steps, and the breaks in it."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Container, Sequence

import numpy as np

GAP_FACTOR = 3.0
"""A gap is this many times the episode's usual time between steps."""


@dataclass(frozen=True)
class Gap:
    """A break before a step."""

    step: int
    seconds: float
    """Since the step before. Negative if the clock jumped back."""
    missing_steps: int


@dataclass(frozen=True)
class Timing:
    """When an episode's steps came."""

    seconds_per_step: float | None
    """The median."""
    duration: float
    """Seconds from the first step to the last, without the gaps."""
    rate: float | None
    """Steps per second over that time."""
    gaps: list[Gap]


def timing(numbers: Sequence[int], stamps: Sequence[float], slow: Container[int] = ()) -> Timing:
    """Return the timing of steps with these numbers and stamps.

    The steps in `slow` follow a long motion, such as a grasp, so a wait before them is no gap.
    """
    if len(stamps) < 2:
        return Timing(None, 0.0, None, [])
    waits, missing = np.diff(stamps), np.diff(numbers) - 1
    usual = float(np.median(waits))
    excused = np.array([number in slow for number in numbers[1:]])
    broken = (missing != 0) | (waits < 0) | ((waits > GAP_FACTOR * max(usual, 0)) & ~excused)
    gaps = [Gap(numbers[i + 1], float(waits[i]), int(missing[i])) for i in np.flatnonzero(broken)]
    duration = float(waits[~broken].sum())
    return Timing(usual, duration, (len(waits) - len(gaps)) / duration if duration else None, gaps)
