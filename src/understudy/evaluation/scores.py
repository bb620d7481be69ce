"""The papers' figures from a set of runs, with their uncertainty."""

from __future__ import annotations

from dataclasses import dataclass
from statistics import fmean
from typing import Sequence

from scipy.stats import binomtest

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
        low, high = binomtest(successes, len(results)).proportion_ci(method="wilson")
        return cls(
            len(results),
            successes,
            successes / len(results),
            (float(low), float(high)),
            fmean(result.steps for result in results),
            fmean(result.interventions for result in results),
        )


def paired_p_value(first: Sequence[EpisodeResult], second: Sequence[EpisodeResult]) -> float:
    """Return McNemar's exact two-sided p for two policies run on the same seeds."""
    wins = [a.success for a, b in zip(first, second) if a.success != b.success]
    return float(binomtest(sum(wins), len(wins)).pvalue) if wins else 1.0


def outcome_name(result: EpisodeResult) -> str:
    """Return how a run ended, in words that keep "success" for an unaided one."""
    if result.outcome == "success" and not result.success:
        return "finished with help"
    return result.outcome.replace("_", " ")


def percent(share: float) -> str:
    """Return a share in whole percent, or finer where that would turn nearly all into all."""
    return f"{share:.1%}" if 0 < share <= 0.005 or 0.995 <= share < 0.9995 else f"{share:.0%}"
