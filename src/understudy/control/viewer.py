"""What the report, rviz and the operator's picture share, and the plug-in that adds to them."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar, Iterable, Mapping, Sequence

import numpy as np

from understudy import registry
from understudy.actions import action_space
from understudy.config import Settings
from understudy.episode import Step
from understudy.messages import Choice, Features, Snapshot
from understudy.sensors.picture import Gauge

if TYPE_CHECKING:
    from understudy.ros.view.markers import Marker

TOLERANCE = 0.25
"""Two commands disagree when they differ by more than this share of some axis's range."""


@dataclass(frozen=True)
class Drawing:
    """A figure of one step, for the report."""

    svg: str
    caption: str


class SectionViewer(registry.Plugin):
    """Shows what is particular to the task section called `name`. Every part is optional."""

    group: ClassVar[str] = "viewer"
    layout: ClassVar[str | None] = None
    """An rviz file: one of the package's by name, or an absolute path."""
    topic: ClassVar[str | None] = None
    """Where the section's node publishes the features that `markers` draws."""
    legend: ClassVar[str] = ""
    """A few words on the markers, for rviz's panel."""
    glossary: ClassVar[Mapping[str, tuple[str, str]]] = {}
    """The unit and the meaning of each feature that a tree may test."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings

    def drawing(self, snapshot: Snapshot, tested: Sequence[str]) -> Drawing | None:
        """Return a step's figure, given the features in the rule that fired."""
        return None

    def markers(self, features: Features, tested: Sequence[str]) -> Iterable[Marker]:
        """Return a step's rviz markers, in the level frame."""
        return ()

    def ignored(self, snapshot: Snapshot, stream: str) -> np.ndarray | None:
        """Return an H×W mask of a range stream's unused points, which rviz draws in grey."""
        return None


def viewers_for(settings: Settings, learnt: Settings | None = None) -> list[SectionViewer]:
    """Return the viewers of a task's sections.

    A model senses under the settings that it `learnt` with, so a section is drawn under those.
    """
    sources = [settings, learnt] if learnt else [settings]
    sections = {section.name: source for source in sources for section in source.task.sections}
    return [
        SectionViewer.named(name)(source)
        for name, source in sections.items()
        if registry.has(SectionViewer.group, name)
    ]


def gauges(settings: Settings, choice: Choice | None = None) -> list[Gauge]:
    """Return each axis of a continuous task with a choice's value on it; none for named steps."""
    options = settings.task.action_space
    if options is None:
        return []
    # Without the action space's plug-in, the stored settings still give the axes and their limits.
    space = action_space(settings) if registry.has("action_space", options.type) else None
    names = space.names if space else tuple(options.axes)
    units = getattr(space, "units", [""] * len(names))
    values = choice.values if choice and choice.values else [None] * len(names)
    return [
        Gauge(name, unit, options.axes[name].min, options.axes[name].max, value)
        for name, unit, value in zip(names, units, values)
    ]


def disagree(first: Choice, second: Choice, axes: Sequence[Gauge]) -> bool:
    """Whether two choices are different actions, or commands that lie far apart."""
    gaps = zip(first.values, second.values, axes)
    return first.action != second.action or any(
        abs(a - b) > TOLERANCE * (axis.high - axis.low) for a, b, axis in gaps
    )


def driven(step: Step) -> Choice | None:
    """Return the choice that the robot carried out in a recorded step, if it moved."""
    if not step.action:
        return None
    own = (each.choice for each in step.proposals if each.source == step.driver)
    return next((choice for choice in own if choice.action == step.action), Choice(step.action))


def rule_of(choice: Choice | None) -> list[str]:
    """Return the tests of the tree's rule behind a choice. Each starts with a feature's name."""
    is_rule = choice and choice.action and choice.scores and choice.reason
    return choice.reason.split(" and ") if choice and is_rule else []


def tested_by(choice: Choice | None) -> list[str]:
    """Return the feature of each test in a choice's rule."""
    return [test.rsplit(" ", 2)[0] for test in rule_of(choice)]
