"""What an episode holds, and what in it deserves a second look."""

from __future__ import annotations

from collections import Counter, defaultdict
from dataclasses import dataclass
from statistics import median
from typing import Iterable, Sequence

import numpy as np

from understudy.datasets.folder import as_trained, why_left_out
from understudy.datasets.reader import Episode
from understudy.messages import Imu, Odometry, SensorMessage, stamp_of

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
    note: str
    outcome: str
    recorded_outcome: str
    left_out: str
    """Why training would leave the episode out, or empty."""
    steps: int
    """Actions executed."""
    interventions: int
    stops: dict[str, int]
    labels: dict[str, int]
    """Demonstrated steps by action, in the task's order."""
    seconds_per_step: float | None
    gaps: list[Gap]
    repeated_frames: dict[str, list[int]]
    """By stream, the steps whose frame has the stamp or the very pixels of the one before."""


def summarise(episode: Episode) -> Summary:
    """Read and check every message of an episode."""
    header, ending = episode.header, episode.result
    labels = Counter(dict.fromkeys(header.settings.task.actions, 0))
    stops: Counter[str] = Counter()
    repeated = defaultdict(list)
    special = {name for name, action in header.settings.task.actions.items() if action.special}
    times, after_special = [], set()
    before: dict[str, SensorMessage] = {}
    left_out = why_left_out(episode)
    for step in (episode if left_out else as_trained(episode)).steps():
        snapshot = step.snapshot
        times.append((snapshot.id.step, snapshot.stamp))
        if step.action in special:
            after_special.add(snapshot.id.step + 1)
        if step.label:
            labels[step.label] += 1
        if step.result and step.result.stop:
            stops[step.result.stop] += 1
        for stream, reading in snapshot.readings.items():
            if stream in before and _repeats(before[stream], reading.message):
                repeated[stream].append(snapshot.id.step)
            before[stream] = reading.message
    usual, gaps = _timing(times, after_special)
    return Summary(
        path=str(episode.path),
        name=header.name,
        task=header.settings.task.name,
        robot=header.settings.robot.name,
        driver=header.driver,
        policy=header.policy,
        simulated=header.simulated,
        seed=header.seed,
        tags=header.tags,
        note=episode.review.note,
        outcome=ending.outcome,
        recorded_outcome=episode.recorded_result.outcome,
        left_out=left_out,
        steps=ending.steps,
        interventions=ending.interventions,
        stops=dict(stops),
        labels=dict(labels),
        seconds_per_step=usual,
        gaps=gaps,
        repeated_frames=dict(repeated),
    )


def balance(summaries: Iterable[Summary]) -> dict[str, int]:
    """Return the demonstrated steps by action, over several episodes."""
    total: Counter[str] = Counter()
    for summary in summaries:
        total.update(summary.labels)
    return dict(total)


def _repeats(before: SensorMessage, now: SensorMessage) -> bool:
    if 0 != stamp_of(now) == stamp_of(before):
        return True
    # A robot at rest rightly repeats its odometry, but a camera's noise never repeats.
    if isinstance(before, (Imu, Odometry)) or isinstance(now, (Imu, Odometry)):
        return False
    return np.array_equal(before.data, now.data)


def _timing(times: Sequence[tuple[int, float]], slow: set[int]) -> tuple[float | None, list[Gap]]:
    """Given each step's number and stamp, return the median time between steps, and the gaps.

    The steps in `slow` follow a long motion, such as a grasp, so a wait before them is no gap.
    """
    between = [Gap(n, t - s, n - m - 1) for (m, s), (n, t) in zip(times, times[1:])]
    if not between:
        return None, []
    usual = median(gap.seconds for gap in between)
    longest = GAP_FACTOR * max(usual, 0)
    return usual, [
        gap
        for gap in between
        if gap.missing_steps or gap.seconds < 0 or (gap.seconds > longest and gap.step not in slow)
    ]
