"""A set of episodes in figures, read without loading any image."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass
from typing import Sequence

import numpy as np

from understudy.control.summary import outcome_name
from understudy.control.viewer import gauges
from understudy.datasets.edits import EditedStep
from understudy.datasets.folder import as_trained, reasons_left_out
from understudy.datasets.reader import Episode
from understudy.episode import Step
from understudy.sensors.picture import Gauge
from understudy.workflows.report.results import driver_name

BINS = 25
PAUSE = 1.0
"""Seconds. A longer gap between steps is not counted as driving."""


@dataclass(frozen=True)
class Distribution:
    """The demonstrated values of one axis."""

    axis: Gauge
    edges: list[float]
    counts: list[int]
    mean: float
    deviation: float
    zeros: float
    """The share of values that are exactly zero."""

    @classmethod
    def of(cls, axis: Gauge, values: np.ndarray) -> Distribution:
        """Count values across the axis's limits, or beyond those if some lie there."""
        span = min(axis.low, values.min()), max(axis.high, values.max())
        counts, edges = np.histogram(values, BINS, span)
        figures = values.mean(), values.std(), np.mean(values == 0)
        return cls(axis, edges.tolist(), counts.tolist(), *map(float, figures))


@dataclass(frozen=True)
class Data:
    """What a set of episodes holds."""

    episodes: int
    simulated: int
    steps: int
    """Actions executed."""
    seconds: float
    rate: float | None
    """In continuous driving: its length without pauses, and the median steps a second."""
    labelled: int
    """Demonstrated steps that training would use."""
    scripted: int
    """How many of those came from the scripted expert and not from an operator."""
    labels: dict[str, int]
    """Those steps by named action, in the task's order."""
    distributions: list[Distribution]
    counts: dict[str, Counter[str]]
    """Episodes by outcome, by driver and so on, under a heading for each."""


def describe_data(episodes: Sequence[Episode]) -> Data:
    """Sum up episodes of one task."""
    settings, reasons = episodes[0].header.settings, reasons_left_out(episodes)
    labels, axes = dict.fromkeys(settings.task.actions, 0), gauges(settings)
    scripted, commands, gaps = 0, [], []
    for episode, reason in zip(episodes, reasons):
        stamps = []
        for step in (episode if reason else as_trained(episode)).outline():
            stamps.append(step.snapshot.stamp)
            label = None if reason else step.demonstration
            if label and label.action in labels:
                labels[label.action] += 1
            elif label and len(label.values) == len(axes) > 0 and np.isfinite(label.values).all():
                commands.append(label.values)
            else:
                continue
            scripted += not by_operator(step)
        gaps += [gap for gap in np.diff(stamps).tolist() if 0 < gap <= PAUSE]
    counts = {
        "Driven by": Counter(driver_name(episode.header) for episode in episodes),
        "Outcome": Counter(outcome_name(episode.result) for episode in episodes),
        "Tags": Counter(tag for episode in episodes for tag in episode.tags),
        "Left out of training": Counter(filter(None, reasons)),
    }
    return Data(
        episodes=len(episodes),
        simulated=sum(episode.header.simulated for episode in episodes),
        steps=sum(episode.result.steps for episode in episodes),
        seconds=sum(gaps),
        rate=1 / float(np.median(gaps)) if axes and gaps else None,
        labelled=sum(labels.values()) + len(commands),
        scripted=scripted,
        labels=labels,
        distributions=[Distribution.of(*each) for each in zip(axes, np.array(commands).T)],
        counts={heading: count for heading, count in counts.items() if count},
    )


def by_operator(step: Step) -> bool:
    """Whether a person gave a step its label, and not the scripted expert."""
    driven = any(each.source == "teleop" and each.choice.action for each in step.proposals)
    return driven or isinstance(step, EditedStep)
