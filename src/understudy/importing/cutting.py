"""Cutting continuous driving into the task's actions."""

from __future__ import annotations

import math
from typing import Iterator, NamedTuple

import numpy as np
from scipy.ndimage import uniform_filter1d

from understudy.config import Settings
from understudy.importing.driving import full_speeds

TICK = 0.01
"""Seconds between samples of the velocity."""
IDLE, UNLIKE, UNKNOWN = -1, -2, -3
CAUSES = {
    IDLE: "standing still",
    UNLIKE: "a motion like none of the task's actions",
    UNKNOWN: "the driving topic fell silent (for commands, see --hold)",
}
BRIEF = "a motion shorter than half its action's duration"
DEAD_BAND = 0.15
"""Slower than this share of the task's full speed is standing still."""
MAX_ANGLE = math.radians(50)
"""Between a velocity and its action's, each axis scaled by the task's full speed."""
SPEED_WEIGHT = 0.1
SHORTEST_TAP = 0.06


class Move(NamedTuple):
    """One step's worth of driving."""

    time: float
    """The last moment before it began."""
    action: str
    end: float
    velocity: tuple[float, float] | None = None
    """The mean that was really driven; none for a button."""


def cut(
    times: np.ndarray, velocities: np.ndarray, settings: Settings
) -> tuple[list[Move], dict[str, float]]:
    """Return the moves in N×2 velocities sampled every `TICK`, and the seconds left out by cause.

    A held command gives one move for each duration of its action. A tap from rest gives one.
    """
    names, actions = zip(*settings.task.actions.items())
    driven = _nearest_actions(velocities, settings)
    labels = _steady(driven, min(action.duration for action in actions))
    moves, used = [], np.zeros(len(times), bool)
    for first, last in _runs(labels != IDLE):
        runs = [(first + a, first + b) for a, b in _runs(labels[first:last], skip_zero=False)]
        longest = max(runs, key=lambda run: run[1] - run[0])
        for start, end in (run for run in runs if labels[run[0]] >= 0):
            label = labels[start]
            ticks = max(actions[label].duration / TICK, 1)
            is_tap = (start, end) == longest and (end - start) * TICK >= SHORTEST_TAP
            count = max(math.floor((end - start) / ticks + 0.5), is_tap)
            used[start:end] = count > 0
            for step in range(count):
                a, b = (min(start + round(each * ticks), end) for each in (step, step + 1))
                mean = tuple(np.nanmean(velocities[a:b], axis=0).tolist())
                moves.append(Move(times[a] - TICK, names[label], times[b - 1], mean))
    left_out = {cause: np.sum(driven == code) * TICK for code, cause in CAUSES.items()}
    left_out[BRIEF] = np.sum((driven >= 0) & ~(used & (driven == labels))) * TICK
    return moves, left_out


def _nearest_actions(velocities: np.ndarray, settings: Settings) -> np.ndarray:
    """Match by the shape of the path, so that it holds at any speed; speed only breaks ties."""
    scale = np.array(full_speeds(settings))
    driven = np.nan_to_num(velocities) / scale @ [1, 1j]
    labels, best = np.full(len(driven), UNLIKE), np.full(len(driven), np.inf)
    slowest = 1.0
    for index, action in enumerate(settings.task.actions.values()):
        if own := complex(action.linear / scale[0], action.angular / scale[1]):
            angle = np.abs(np.angle(driven / own))
            cost = angle + SPEED_WEIGHT * np.abs(np.abs(driven) - abs(own))
            better = (angle <= MAX_ANGLE) & (cost < best)
            labels[better], best[better] = index, cost[better]
            slowest = min(slowest, abs(own))
    labels[np.abs(driven) < min(DEAD_BAND, slowest / 2)] = IDLE
    labels[np.isnan(velocities).any(axis=1)] = UNKNOWN
    return labels


def _steady(labels: np.ndarray, shortest: float) -> np.ndarray:
    """Give each moving moment the commonest action around it, so that a wobble splits no run."""
    width = round(shortest / 4 / TICK) * 2 + 1
    steady = labels.copy()
    for first, last in _runs(labels >= 0):
        own, best = labels[first:last], np.zeros(last - first)
        for label in np.unique(own):
            votes = uniform_filter1d((own == label).astype(float), width, mode="constant")
            steady[first:last][votes > best] = label
            best = np.maximum(best, votes)
    return steady


def _runs(values: np.ndarray, skip_zero: bool = True) -> Iterator[tuple[int, int]]:
    """Yield the start and end of each run of equal values."""
    edges = [0, *(np.flatnonzero(values[1:] != values[:-1]) + 1).tolist(), len(values)]
    return ((a, b) for a, b in zip(edges, edges[1:]) if a < b and (values[a] or not skip_zero))
