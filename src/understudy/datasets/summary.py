"""What an episode holds, and what in it deserves a second look."""

from __future__ import annotations

from array import array
from collections import Counter, defaultdict
from dataclasses import dataclass
from typing import Any, Iterable, Sequence

import numpy as np

from understudy import registry
from understudy.actions import action_space
from understudy.config import Settings
from understudy.datasets.folder import as_trained, why_left_out
from understudy.datasets.reader import Episode
from understudy.datasets.timing import Gap, timing
from understudy.messages import stamp_of


@dataclass(frozen=True)
class AxisRange:
    """The demonstrated values of one axis."""

    unit: str
    steps: int
    min: float
    mean: float
    max: float


@dataclass(frozen=True)
class Summary:
    """One episode in figures."""

    path: str
    name: str
    task: str
    robot: str
    driver: str
    policy: str
    simulated: bool
    seed: int | None
    tags: tuple[str, ...]
    edits: list[str]
    """Each relabelled or dropped stretch of steps, in words."""
    marks: tuple[int, ...]
    note: str
    outcome: str
    """After any relabel. A success that needed an intervention is `assisted`."""
    recorded_outcome: str
    relabelled: bool
    left_out: str
    """Why training would leave the episode out, or empty."""
    steps: int
    """Actions executed."""
    interventions: int
    stops: dict[str, int]
    labels: dict[str, int]
    """Demonstrated steps by action, in the task's order. Set-points go by their space's name."""
    continuous: bool
    axes: dict[str, AxisRange]
    seconds_per_step: float | None
    duration: float
    """Seconds, without the gaps."""
    rate: float | None
    """Steps per second, as measured."""
    gaps: list[Gap]
    repeated_frames: dict[str, list[int]]
    """By stream, the steps whose frame has the stamp or the very pixels of the one before."""


def summarise(episode: Episode) -> Summary:
    """Read and check every message of an episode."""
    header, result, task = episode.header, episode.result, episode.header.settings.task
    labels = Counter(dict.fromkeys(task.actions, 0))
    stops: Counter[str] = Counter()
    repeats = _Repeats(header.settings)
    special = {name for name, action in task.actions.items() if action.special}
    numbers, stamps, after_special = array("q"), array("d"), set()
    set_points = {name: array("d") for name in _axis_units(header.settings)}
    left_out, idle = why_left_out(episode), False
    for step in (episode if left_out else as_trained(episode)).steps():
        number = step.snapshot.id.step
        # A simulator's clock stands still during a step with no action, so nothing is sensed.
        timeless = idle and step.snapshot.stamp == stamps[-1]
        idle = not step.action
        numbers.append(number)
        stamps.append(step.snapshot.stamp)
        if step.action in special:
            after_special.add(number + 1)
        if choice := step.demonstration:
            labels[choice.action] += 1
            for values, value in zip(set_points.values(), choice.values):
                values.append(value)
        if step.result and step.result.stop:
            stops[step.result.stop] += 1
        for stream, reading in () if timeless else step.snapshot.readings.items():
            repeats.add(stream, number, reading.message)
    pace = timing(numbers, stamps, after_special)
    axes = {
        name: AxisRange(unit, len(values), min(values), sum(values) / len(values), max(values))
        for name, unit in _axis_units(header.settings).items()
        if (values := set_points[name])
    }
    return Summary(
        path=str(episode.path),
        name=header.name,
        task=header.settings.task.name,
        robot=header.settings.robot.name,
        driver=header.driver,
        policy=header.policy,
        simulated=header.simulated,
        seed=header.seed,
        tags=episode.tags,
        edits=[str(edit) for edit in episode.review.edits],
        marks=episode.review.marks,
        note=episode.review.note,
        outcome=result.shown_outcome,
        recorded_outcome=episode.recorded_result.outcome,
        relabelled=result != episode.recorded_result,
        left_out=left_out,
        steps=result.steps,
        interventions=result.interventions,
        stops=dict(stops),
        labels=dict(labels),
        continuous=task.action_space is not None,
        axes=axes,
        seconds_per_step=pace.seconds_per_step,
        duration=pace.duration,
        rate=pace.rate,
        gaps=pace.gaps,
        repeated_frames=dict(repeats.steps),
    )


def balance(summaries: Iterable[Summary]) -> dict[str, int]:
    """Return the demonstrated steps by action, over several episodes."""
    total: Counter[str] = Counter()
    for summary in summaries:
        total.update(summary.labels)
    return dict(total)


def axis_ranges(summaries: Sequence[Summary]) -> dict[str, AxisRange]:
    """Return each axis's range over several episodes. Values in other units are kept apart."""
    parts: dict[tuple[str, str], list[AxisRange]] = defaultdict(list)
    for summary in summaries:
        for name, axis in summary.axes.items():
            parts[name, axis.unit].append(axis)
    ranges: dict[str, AxisRange] = {}
    for (name, unit), own in parts.items():
        steps = sum(each.steps for each in own)
        mean = sum(each.mean * each.steps for each in own) / steps
        least, greatest = min(each.min for each in own), max(each.max for each in own)
        key = f"{name} ({unit or 'no units'})" if name in ranges else name
        ranges[key] = AxisRange(unit, steps, least, mean, greatest)
    return ranges


def _axis_units(settings: Settings) -> dict[str, str]:
    """Return each axis's unit, in the order of a choice's values. A plug-in may be absent."""
    options = settings.task.action_space
    if options is None:
        return {}
    if not registry.has("action_space", options.type):
        return dict.fromkeys(options.axes, "")
    space = action_space(settings)
    return dict(zip(space.names, getattr(space, "units", [""] * len(space.names))))


class _Repeats:
    """The steps at which a stream gave its last message again."""

    def __init__(self, settings: Settings) -> None:
        self.steps: dict[str, list[int]] = defaultdict(list)
        self._cameras = settings.robot.cameras
        # In continuous driving, a sensor that is slower than the camera rightly repeats.
        self._checked = [
            *self._cameras,
            *([] if settings.task.action_space else ["imu", "odometry"]),
        ]
        self._last: dict[str, Any] = {}

    def add(self, stream: str, step: int, message: Any) -> None:
        """Take in a stream's next message."""
        last, self._last[stream] = self._last.get(stream), message
        if last is None or stream not in self._checked:
            return
        # A robot at rest repeats its odometry's values, but a camera's noise never repeats.
        same_pixels = stream in self._cameras and np.array_equal(last.data, message.data)
        if same_pixels or 0 != stamp_of(message) == stamp_of(last):
            self.steps[stream].append(step)
