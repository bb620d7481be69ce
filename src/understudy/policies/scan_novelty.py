"""How unlike its training a scan is: how tight or open the place is, whichever way it lies."""

from __future__ import annotations

import math
from typing import Callable, Literal

import numpy as np
from pydantic import Field, PositiveFloat

from understudy.config.section import Section

RANKS = np.array([0.5, 0.65, 0.8, 0.9, 0.96, 0.99])
"""Quantiles of the sectors' nearness. The last passes over one stray return."""


def profile(scans: np.ndarray) -> np.ndarray:
    """Return the `RANKS` of an encoded scan, or of each of N."""
    return np.sort(scans)[..., (RANKS * (scans.shape[-1] - 1)).astype(int)]


class Clearances(Section):
    """The least and the greatest that each element of `profile` was in training."""

    type: Literal["clearances"] = "clearances"
    least: tuple[float, ...] = Field(min_length=len(RANKS), max_length=len(RANKS))
    greatest: tuple[float, ...] = Field(min_length=len(RANKS), max_length=len(RANKS))
    threshold: PositiveFloat = Field(le=100)
    """The logarithm of a ratio of distances, as scores are."""

    def fits(self, shape: tuple[int, ...]) -> bool:
        """Whether inputs of this shape can be scored."""
        return len(shape) == 1

    def scorer(self) -> Callable[[np.ndarray], float]:
        """Return a function that gives `outside` for one encoded scan.

        An empty scan is wholly novel unless training had one: a covered lidar shows open space.
        """

        def score(scan: np.ndarray) -> float:
            ranks = profile(scan)
            return math.inf if ranks[-1] == 0 < self.least[-1] else float(self.outside(ranks))

        return score

    def outside(self, profiles: np.ndarray) -> np.ndarray:
        """Return how far outside its range the furthest element of each profile is."""
        return np.maximum(self.least - profiles, profiles - self.greatest).max(axis=-1, initial=0)

    def describe(self, score: float) -> str:
        """Return a score in words."""
        if score == math.inf:
            return "the scan shows nothing, unlike any in training; is the lidar covered?"
        return f"{_by(f'{math.exp(score):.1f}')} (limit {math.exp(self.threshold):.1f})"

    def describe_limit(self) -> str:
        """Return in words when the threshold is passed."""
        return _by(f"over {math.exp(self.threshold):.1f}")


def _by(ratio: str) -> str:
    return f"the scan shows things {ratio} times nearer, or further off, than any in training"
