"""A set of episodes in figures, read without loading any image."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass
from typing import Sequence

from understudy.datasets.folder import as_trained, reasons_left_out
from understudy.datasets.reader import Episode
from understudy.evaluation.scores import outcome_name
from understudy.workflows.report.results import driver_name


@dataclass(frozen=True)
class Data:
    """What a set of episodes holds."""

    episodes: int
    simulated: int
    steps: int
    """Actions executed."""
    labels: dict[str, int]
    """Demonstrated steps that training would use, by action in the task's order."""
    scripted: int
    """How many of those came from the scripted expert and not from an operator."""
    counts: dict[str, Counter[str]]
    """Episodes by outcome, by driver and so on, under a heading for each."""


def describe_data(episodes: Sequence[Episode]) -> Data:
    """Sum up episodes of one task."""
    labels = dict.fromkeys(episodes[0].header.settings.task.actions, 0)
    scripted, reasons = 0, reasons_left_out(episodes)
    for episode, reason in zip(episodes, reasons):
        for step in () if reason else as_trained(episode).outline():
            if step.label in labels:
                labels[step.label] += 1
                scripted += not any(
                    p.source == "teleop" and p.choice.action for p in step.proposals
                )
    counts = {
        "Driven by": Counter(driver_name(episode.header) for episode in episodes),
        "Outcome": Counter(outcome_name(episode.result) for episode in episodes),
        "Tags": Counter(tag for episode in episodes for tag in episode.header.tags),
        "Left out of training": Counter(filter(None, reasons)),
    }
    return Data(
        len(episodes),
        sum(episode.header.simulated for episode in episodes),
        sum(episode.result.steps for episode in episodes),
        labels,
        scripted,
        {heading: count for heading, count in counts.items() if count},
    )
