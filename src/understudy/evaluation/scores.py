"""The papers' figures from a set of runs, with their uncertainty."""

from __future__ import annotations

import math
from dataclasses import dataclass
from statistics import NormalDist, fmean
from typing import Sequence

from scipy.special import bdtr  # scipy.stats would take longer to load than many runs take.

from understudy.episode import EpisodeResult


@dataclass(frozen=True)
class Score:
    """How one policy did. A success has no intervention."""

    episodes: int
    successes: int
    success_rate: float
    interval: tuple[float, float]
    """The 95% Wilson interval of the success rate."""
    mean_steps: float
    interventions_per_run: float

    @classmethod
    def of(cls, results: Sequence[EpisodeResult]) -> Score:
        """Sum up one or more runs."""
        successes = sum(result.success for result in results)
        return cls(
            len(results),
            successes,
            successes / len(results),
            _wilson(successes, len(results)),
            fmean(result.steps for result in results),
            fmean(result.interventions for result in results),
        )


def paired_p_value(first: Sequence[EpisodeResult], second: Sequence[EpisodeResult]) -> float:
    """Return McNemar's exact two-sided p for two policies run on the same seeds."""
    wins = [a.success for a, b in zip(first, second) if a.success != b.success]
    fewer = min(wins.count(True), wins.count(False))
    return min(2 * float(bdtr(fewer, len(wins), 0.5)), 1.0) if wins else 1.0


def _wilson(successes: int, runs: int) -> tuple[float, float]:
    z = NormalDist().inv_cdf(0.975)
    centre = (successes + z**2 / 2) / (runs + z**2)
    half = z * math.sqrt(successes * (runs - successes) / runs + z**2 / 4) / (runs + z**2)
    return centre - half if successes else 0.0, centre + half if successes < runs else 1.0


def percent(share: float) -> str:
    """Return a share in whole percent, or finer where that would turn nearly all into all."""
    return f"{share:.1%}" if 0 < share <= 0.005 or 0.995 <= share < 0.9995 else f"{share:.0%}"
