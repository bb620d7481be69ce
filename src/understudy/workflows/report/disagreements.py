"""The steps at which a clone is furthest from the label, which is often a wrong one."""

from __future__ import annotations

from dataclasses import dataclass, replace
from heapq import nlargest
from typing import Iterable, Sequence

from understudy.control.viewer import disagree, gauges
from understudy.datasets.reader import Episode
from understudy.episode import Step
from understudy.messages import Choice
from understudy.sensors.picture import Gauge
from understudy.workflows.report.predictions import Prediction

MAX_LISTED, MAX_OF_EPISODE = 20, 3


@dataclass(frozen=True)
class Disagreement:
    """A named step, or a stretch of driving with its worst step."""

    episode: Episode
    size: float
    """The clone's probability for its own action less that for the label, or the greatest gap
    between two commands as a share of that axis's range."""
    first: int
    last: int
    step: Step
    prediction: Prediction
    point: int
    """The step's place among those that are shown."""


class Disagreements:
    """Compares one episode's labels with a clone's choices, and keeps the worst few."""

    def __init__(self, episode: Episode) -> None:
        self._episode, settings = episode, episode.header.settings
        self._actions, self._axes = list(settings.task.actions), gauges(settings)
        self._worst: list[Disagreement] = []
        self._stretch: Disagreement | None = None
        self._point = -1
        self._compared = self._differing = 0

    def add(self, step: Step, prediction: Prediction | None, checked: bool) -> None:
        """Take in the next step that is shown. One that the user has `checked` is only counted."""
        self._point += 1
        label, clone = step.demonstration, prediction.choice if prediction else None
        differs = bool(label and clone and disagree(label, clone, self._axes))
        self._compared += bool(label and clone)
        self._differing += differs
        if checked or not (differs and label and prediction and prediction.choice.action):
            self._end_stretch()
            return
        number, size = step.snapshot.id.step, self._size(label, prediction.choice)
        found = Disagreement(self._episode, size, number, number, step, prediction, self._point)
        if self._stretch:
            peak = found if size > self._stretch.size else self._stretch
            found = replace(peak, first=self._stretch.first, last=number)
        self._stretch = found
        if not self._axes:
            self._end_stretch()

    @property
    def share(self) -> float | None:
        """Of the labelled steps that the clone was asked about, those on which it disagrees."""
        return self._differing / self._compared if self._compared else None

    def worst(self) -> list[Disagreement]:
        """Return the greatest, once the episode is over."""
        self._end_stretch()
        return self._worst

    def _end_stretch(self) -> None:
        if self._stretch:
            self._worst = greatest([*self._worst, self._stretch], MAX_OF_EPISODE)
        self._stretch = None

    def _size(self, label: Choice, clone: Choice) -> float:
        if self._axes:
            return _widest_gap(label, clone, self._axes)
        scores = dict(zip(self._actions, clone.scores))
        size = scores.get(clone.action, 1.0) - scores.get(label.action, 0.0)
        return size if size > 0 else 0.0  # A recorded score may be NaN.


def greatest(found: Iterable[Disagreement], count: int = MAX_LISTED) -> list[Disagreement]:
    """Return the greatest few, in order."""
    return nlargest(count, found, key=lambda each: each.size)


def _widest_gap(label: Choice, clone: Choice, axes: Sequence[Gauge]) -> float:
    parts = zip(label.values, clone.values, axes)
    gaps = (abs(a - b) / (axis.high - axis.low or 1) for a, b, axis in parts)
    return max((gap for gap in gaps if gap < float("inf")), default=0.0)
