"""The figures of continuous runs, with their uncertainty."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass
from typing import Any, Sequence

import numpy as np
from pydantic import BaseModel

from understudy.episode import EpisodeResult
from understudy.sim.measures import Measures

RESAMPLES = 2000
HEADINGS = {
    "score": ("score", 3),
    "seconds": ("time of a success, s", 1),
    "angular_acceleration": ("angular acceleration, rad/s²", 2),
    "contacts_per_run": ("contacts per run", 2),
    "metres_between_interventions": ("between interventions, m", 0),
}
"""The heading and the decimal places of each figure."""


@dataclass(frozen=True)
class Trial(EpisodeResult):
    """The result of a continuous run, and how it was driven."""

    measures: Measures


class DrivingFigures(BaseModel):
    """What `driving_figures` gave, read back from a result. Named steps have none of it."""

    score: float | None = None
    seconds: float | None = None
    angular_acceleration: float | None = None
    contacts_per_run: float | None = None
    metres_between_interventions: float | None = None
    metres: float = 0
    intervals: dict[str, list[float | None] | None] = {}

    @property
    def cells(self) -> dict[str, str]:
        """Each figure with its interval, by its heading."""
        keys = (key for key in self.intervals if key != "score" or self.score is not None)
        return {HEADINGS[key][0]: self._with_interval(key) for key in keys if key in HEADINGS}

    def _with_interval(self, key: str) -> str:
        value, digits = getattr(self, key), HEADINGS[key][1]
        if value is None:
            return f"none in {self.metres:.0f} m" if key.startswith("metres") else "–"
        interval = self.intervals[key] or []
        if len(set(interval)) < 2:  # Runs that are all alike do not make the figure certain.
            return f"{value:.{digits}f}"
        ends = ("∞" if end is None else f"{end:.{digits}f}" for end in interval)
        return f"{value:.{digits}f} ({'–'.join(ends)})"


def driving_figures(runs: Sequence[Trial]) -> dict[str, Any]:
    """Return each figure by name, and its 95% interval under `intervals`.

    A figure is None if nothing measures it, as time with no success, or distance between
    interventions with none. So is an end of an interval that has no bound, and the interval of a
    figure that rests on one scene.
    """
    sums: dict[object, dict[str, np.ndarray]] = defaultdict(dict)
    for index, run in enumerate(runs):
        scene = sums[run.measures.scene or index]
        for name, fraction in _fractions(run).items():
            scene[name] = scene.get(name, 0) + np.array(fraction, float)
    figures, intervals = {}, {}
    for name in _fractions(runs[0]):
        figures[name], intervals[name] = _ratio(np.array([each[name] for each in sums.values()]))
    return {**figures, "metres": sum(run.measures.metres for run in runs), "intervals": intervals}


def _fractions(run: Trial) -> dict[str, tuple[float, float]]:
    """Return what a run adds to each figure's numerator and denominator."""
    own = run.measures
    return {
        "score": (own.score or 0, own.score is not None),
        "seconds": (own.seconds * run.success, run.success),
        "angular_acceleration": (own.angular_acceleration, 1),
        "contacts_per_run": (own.contacts or 0, own.contacts is not None),
        # Someone would have had to step in where a run failed or never finished, too.
        "metres_between_interventions": (
            own.metres,
            run.interventions + (run.outcome != "success"),
        ),
    }


def _ratio(scenes: np.ndarray) -> tuple[float | None, list[float | None] | None]:
    """Return the ratio of two columns' sums, and its interval by resampling the rows."""
    above, below = scenes.sum(axis=0)
    if not below:
        return None, None
    if len(scenes) < 2:
        return float(above / below), None
    random, count = np.random.default_rng(0), len(scenes)
    drawn = np.array([scenes[random.integers(count, size=count)].sum(0) for _ in range(RESAMPLES)])
    with np.errstate(divide="ignore", invalid="ignore"):
        ends = np.nanquantile(drawn[:, 0] / drawn[:, 1], [0.025, 0.975], method="nearest")
    return float(above / below), [float(end) if np.isfinite(end) else None for end in ends]
