"""The steps of a task with named actions: continuous driving, cut into those actions."""

from __future__ import annotations

import cmath
import math
from collections import Counter
from typing import Iterator, NamedTuple, Sequence

import numpy as np
from scipy.ndimage import uniform_filter1d

from understudy.config import Settings
from understudy.config.actions import Action
from understudy.importing.clock import Span
from understudy.importing.commands import full_speeds
from understudy.importing.driving import SILENT, TICK, Driving
from understudy.importing.plan import EPISODE_PAUSE, Plan, PlannedEpisode
from understudy.importing.readings import MAX_AGE, ordinals_at
from understudy.importing.track import runs
from understudy.state import is_sideways

IDLE, UNLIKE, UNKNOWN = -1, -2, -3
CAUSES = {
    IDLE: "standing still",
    UNLIKE: "a motion like none of the task's actions",
    UNKNOWN: SILENT,
}
BRIEF = "a motion shorter than half its action's duration"
DEAD_BAND = 0.15
"""Slower than this share of the task's full speed is standing still."""
MAX_WOBBLE, MAX_ANGLE = math.radians(50), math.radians(18)
"""Between an action and the velocity at a moment, or over a step. Axes are scaled by full speed."""
MAX_CURVATURE = 0.5
"""Radians per metre, past which a path is not straight however fast the task's turns are."""
SPEED_WEIGHT = 0.1
SHORTEST_TAP = 0.06


class Move(NamedTuple):
    """One step's worth of driving."""

    time: float
    """The last moment before it began."""
    action: str
    end: float
    velocity: tuple[float, float] = (math.nan, math.nan)
    """The mean that was really driven; NaN for a button."""


def plan_steps(plan: Plan, span: Span, driving: Driving, presses: list[tuple[float, str]]) -> None:
    """Add a span's episodes to a plan. `presses` are the times and actions of buttons."""
    task, frames = plan.settings.task, span.tracks[plan.streams.main_topic].times
    if not len(frames):
        return
    times = np.arange(frames[0] + TICK, min(frames[-1] + MAX_AGE, span.end), TICK)
    moves, left_out = cut(times, driving.at(times), plan.settings)
    for cause, seconds in left_out.items():
        plan.leave_out(cause, seconds)
    moves += [Move(time, name, time + task.actions[name].duration) for time, name in presses]
    moves.sort(key=lambda move: move.time)

    groups: list[list[Move]] = []
    last_frame = -1
    for move, seen in zip(
        moves, ordinals_at(np.array([m.time for m in moves]), span, plan.streams)
    ):
        if stale := [name for name, ordinal in zip(plan.streams.needed, seen) if ordinal < 0]:
            plan.leave_out(f"no fresh {stale[0]} message", move.end - move.time)
        elif seen[0] == last_frame:
            plan.leave_out("no new frame since the step before", move.end - move.time)
        else:
            is_full = groups and len(groups[-1]) == task.step_limit
            if not groups or is_full or move.time - groups[-1][-1].end > EPISODE_PAUSE:
                groups.append([])
            groups[-1].append(move)
            last_frame = seen[0]
    plan.episodes += [_episode(plan, span, group) for group in groups]


def _episode(plan: Plan, span: Span, moves: Sequence[Move]) -> PlannedEpisode:
    """The moves are followed by a last observation, if the recording has a new one."""
    steps = [*moves, Move(moves[-1].end, "", moves[-1].end)]
    times = np.array([step.time for step in steps])
    ordinals = ordinals_at(times, span, plan.streams)
    is_new = ordinals[-1, 0] != ordinals[-2, 0]
    count = len(moves) + int(is_new and ordinals[-1, : len(plan.streams.needed)].min() >= 0)
    # Whatever happened in a longer interval, the last action alone does not account for it.
    reach = [move.end + plan.settings.task.actions[move.action].duration for move in moves]
    return PlannedEpisode(
        times[:count],
        ordinals[:count],
        [step.action for step in steps[:count]],
        np.array([step.velocity for step in steps[:count]]),
        (times <= [-np.inf, *reach])[:count],
    )


def missing_actions(plan: Plan) -> Iterator[str]:
    """Yield a note for each action that driving cannot show, and that no button showed."""
    done = {action for episode in plan.episodes for action in episode.actions}
    for name, action in plan.settings.task.actions.items():
        if action.special and name not in done:
            yield f"No step is {name}, which only its button in `joystick.buttons` can show"


def cut(
    times: np.ndarray, velocities: np.ndarray, settings: Settings
) -> tuple[list[Move], dict[str, float]]:
    """Return the moves in N×3 velocities sampled every `TICK`, and the seconds left out by cause.

    A held command gives one move for each duration of its action. A tap from rest gives one.
    """
    names, actions = zip(*settings.task.actions.items())
    scale = full_speeds(settings)
    driven = _nearest_actions(velocities, settings)
    labels = _steady(driven, min(action.duration for action in actions))
    moves, used, unlike = [], np.zeros(len(times), bool), np.zeros(len(times), bool)
    for first, last in runs(labels != IDLE):
        held = [(first + a, first + b) for a, b in runs(labels[first:last], skip_zero=False)]
        longest = max(held, key=lambda run: run[1] - run[0])
        for start, end in (run for run in held if labels[run[0]] >= 0):
            label = labels[start]
            ticks = max(actions[label].duration / TICK, 1)
            is_tap = (start, end) == longest and (end - start) * TICK >= SHORTEST_TAP
            count = max(math.floor((end - start) / ticks + 0.5), is_tap)
            used[start:end] = count > 0
            for step in range(count):
                a, b = (min(start + round(each * ticks), end) for each in (step, step + 1))
                linear, angular = np.nanmean(velocities[a:b, :2], axis=0).tolist()
                if _reproduces(actions[label], linear, angular, scale):
                    moves.append(
                        Move(times[a] - TICK, names[label], times[b - 1], (linear, angular))
                    )
                else:
                    unlike[a:b] = True
    driven[unlike] = UNLIKE
    counts = Counter(driven.tolist())
    left_out = {cause: counts[code] * TICK for code, cause in CAUSES.items()}
    left_out[BRIEF] = np.sum((driven >= 0) & ~(used & (driven == labels))) * TICK
    return moves, left_out


def _reproduces(action: Action, linear: float, angular: float, scale: Sequence[float]) -> bool:
    """Whether an action follows the path that was driven, at whatever speed."""
    own = complex(action.linear / scale[0], action.angular / scale[1])
    if not action.angular and abs(angular) > MAX_CURVATURE * abs(linear):
        return False
    return abs(cmath.phase(complex(linear / scale[0], angular / scale[1]) / own)) <= MAX_ANGLE


def _nearest_actions(velocities: np.ndarray, settings: Settings) -> np.ndarray:
    """Match by the shape of the path, so that it holds at any speed; speed only breaks ties."""
    scale = np.array(full_speeds(settings))
    driven = np.nan_to_num(velocities[:, :2]) / scale @ [1, 1j]
    labels, best = np.full(len(driven), UNLIKE), np.full(len(driven), np.inf)
    slowest = 1.0
    for index, action in enumerate(settings.task.actions.values()):
        if own := complex(action.linear / scale[0], action.angular / scale[1]):
            angle = np.abs(np.angle(driven / own))
            cost = angle + SPEED_WEIGHT * np.abs(np.abs(driven) - abs(own))
            better = (angle <= MAX_WOBBLE) & (cost < best)
            labels[better], best[better] = index, cost[better]
            slowest = min(slowest, abs(own))
    labels[np.abs(driven) < min(DEAD_BAND, slowest / 2)] = IDLE
    labels[is_sideways(velocities[:, 0], velocities[:, 2])] = UNLIKE
    labels[np.isnan(velocities).any(axis=1)] = UNKNOWN
    return labels


def _steady(labels: np.ndarray, shortest: float) -> np.ndarray:
    """Give each moving moment the commonest action around it, so that a wobble splits no run."""
    width = round(shortest / 4 / TICK) * 2 + 1
    steady = labels.copy()
    for first, last in runs(labels >= 0):
        own, best = labels[first:last], np.zeros(last - first)
        for label in np.unique(own):
            votes = uniform_filter1d((own == label).astype(float), width, mode="constant")
            steady[first:last][votes > best] = label
            best = np.maximum(best, votes)
    return steady
