"""The steps of a continuous task: each frame, with the command that stood when it was taken."""

from __future__ import annotations

from typing import Iterator

import numpy as np

from understudy.actions import action_space
from understudy.actions.continuous import Continuous
from understudy.importing.clock import Span
from understudy.importing.driving import SIDEWAYS, SILENT, Driving, is_under_way
from understudy.importing.plan import EPISODE_PAUSE, Plan, PlannedEpisode
from understudy.importing.readings import MAX_AGE, ordinals_at
from understudy.importing.track import runs
from understudy.state import is_sideways

LONGEST_STOP = 60.0
"""Seconds. A longer stop is idle time between two runs."""
IDLE = "standing still before or after a run"
LEAD = 0.2
"""A command counts for a frame that it follows by under this share of the time to the next."""


def plan_frames(plan: Plan, span: Span, driving: Driving) -> None:
    """Add a span's episodes to a plan."""
    space = _space(plan)
    times = _at_rate(span.tracks[plan.streams.main_topic].times, space.period)
    if not len(times):
        return
    velocities = driving.at(times, LEAD * np.diff(times, append=np.inf).clip(max=space.period))
    ordinals = ordinals_at(times, span, plan.streams)
    unbroken = np.cumsum(np.diff(times, prepend=times[0]) > max(MAX_AGE, 2.5 * space.period))

    kept = np.ones(len(times), bool)
    faults = {
        SILENT: np.isnan(velocities).any(axis=1),
        IDLE: _idle(times, is_under_way(velocities, plan.settings), unbroken),
        SIDEWAYS: is_sideways(velocities[:, 0], velocities[:, 2]),
    }
    for column, stream in enumerate(plan.streams.needed):
        faults[f"no fresh {stream} message"] = ordinals[:, column] < 0
    for cause, faulty in faults.items():
        plan.leave_out(cause, np.sum(faulty & kept) * space.period)
        kept &= ~faulty

    rows = np.flatnonzero(kept)
    ends = (np.diff(unbroken[rows]) > 0) | (np.diff(times[rows]) > EPISODE_PAUSE)
    for run in np.split(rows, np.flatnonzero(ends) + 1) if len(rows) else ():
        limit = plan.settings.task.step_limit or len(run)
        for own in np.split(run, range(limit, len(run), limit)):
            follows = np.diff(times[own], prepend=-np.inf) < 2.5 * space.period
            actions = [space.name] * len(own)
            episode = PlannedEpisode(
                times[own], ordinals[own], actions, velocities[own, :2], follows
            )
            plan.episodes.append(episode)


def limit_notes(plan: Plan) -> Iterator[str]:
    """Yield a note for each axis on which the driver went past the task's limits."""
    space = _space(plan)
    labels = np.vstack([np.zeros(2), *(episode.velocities for episode in plan.episodes)])
    for name, values, low, high in zip(space.names, labels.T, space.low, space.high):
        if values.min() < low - 0.01 or values.max() > high + 0.01:
            yield (
                f"{name} was driven from {values.min():.3g} to {values.max():.3g}. The labels keep "
                f"that, but the task limits a model to between {low:g} and {high:g}"
            )


def _space(plan: Plan) -> Continuous:
    space = action_space(plan.settings)
    assert isinstance(space, Continuous)
    return space


def _at_rate(times: np.ndarray, period: float) -> np.ndarray:
    """Return every frame's time, or of a camera that is faster than the task, one per period."""
    interval = typical_interval(times)
    if not interval < 0.85 * period:
        return times
    chosen, due = [], -np.inf
    for time in times.tolist():
        if time >= due - interval / 2:
            chosen.append(time)
            due = (due if time < due + period else time) + period
    return np.array(chosen)


def typical_interval(times: np.ndarray) -> float:
    """Return the mean seconds between messages, breaks apart, or NaN if there is only one."""
    intervals = np.diff(times)
    if not len(intervals):
        return np.nan
    # The mean, unlike the median, is right for messages that come in bursts.
    return float(intervals[intervals <= 1.5 * np.percentile(intervals, 75)].mean())


def _idle(times: np.ndarray, under_way: np.ndarray, unbroken: np.ndarray) -> np.ndarray:
    """Return which frames lie in a stop that is very long, or that has no driving on both sides."""
    idle = np.zeros(len(times), bool)
    for start, end in runs(unbroken, skip_zero=False):
        for first, last in runs(~under_way[start:end]):
            first, last = start + first, start + last
            is_long = times[last - 1] - times[first] > LONGEST_STOP
            idle[first:last] = first == start or last == end or is_long
    return idle
