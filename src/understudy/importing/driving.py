"""From commands or odometry to the velocity at each moment, in m/s and rad/s."""

from __future__ import annotations

import math
from typing import Any, Sequence

import numpy as np

from understudy.config import Settings
from understudy.errors import UnderstudyError
from understudy.importing.survey import Measure, Track
from understudy.importing.topics import JOY, ODOMETRY
from understudy.perception.attitude import pose2d

TIMEOUT = 0.5
"""Seconds of silence after which a publisher that sends at a rate is taken to have stopped."""
LONG_SILENCE = 5.0
"""Seconds. The user is told of a longer one, which may be a held stick or a lost link."""
BASELINE = 0.05
"""Odometry is compared this many seconds before and after a moment."""


def measure(msgtype: str, settings: Settings) -> Measure:
    """Return what `velocities` and `presses` need to know of each message of a type."""
    if msgtype == ODOMETRY:
        return _pose
    if msgtype != JOY:
        return _twist
    stick, buttons = settings.robot.joystick, button_actions(settings).values()
    linear, angular = full_speeds(settings)
    return lambda joy: (
        linear * _furthest(joy.axes, stick.linear_axes),
        angular * _furthest(joy.axes, stick.angular_axes),
        *(joy.buttons[at] if at < len(joy.buttons) else 0 for at in buttons),
    )


def full_speeds(settings: Settings) -> tuple[float, float]:
    """Return the task's greatest linear and angular speed, or the base's where it has none."""
    actions, base = settings.task.actions.values(), settings.robot.base
    return (
        max(abs(action.linear) for action in actions) or base.max_linear,
        max(abs(action.angular) for action in actions) or base.max_angular,
    )


def button_actions(settings: Settings) -> dict[str, int]:
    """Return the joystick button of each action that has one."""
    buttons = settings.robot.joystick.buttons
    return {name: at for name, at in buttons.items() if name in settings.task.actions}


def presses(joy: Track, settings: Settings) -> list[tuple[float, str]]:
    """Return when an action's button went down, and that action."""
    names = list(button_actions(settings))
    rows, columns = np.nonzero(np.diff(joy.values[:, 2:], axis=0, prepend=0) > 0)
    return [(float(joy.times[row]), names[column]) for row, column in zip(rows, columns)]


def velocities(track: Track, msgtype: str, times: np.ndarray, hold: float | None) -> np.ndarray:
    """Return N×2 velocities at `times`, NaN where the track does not tell.

    A command stands until the next, or for `hold` seconds at most.
    """
    track = track.only(np.isfinite(track.values).all(axis=1))
    if not len(track):
        return np.full((len(times), 2), np.nan)
    latest = np.searchsorted(track.times, times, side="right") - 1
    if msgtype == ODOMETRY:
        result = _differentiate(track, times)
        result[(latest < 0) | (np.diff(track.times, append=np.inf)[latest] > TIMEOUT)] = np.nan
        return result
    result = track.values[latest, :2]
    result[latest < 0] = 0
    expired = times - track.times[latest] > hold_of(track, msgtype, hold)
    result[expired & result.any(axis=1)] = np.nan
    return result


def hold_of(commands: Track, msgtype: str, asked: float | None) -> float:
    """Return the seconds for which a command stands, if no other follows it.

    Silence from a publisher that mostly sends at a rate cannot mean "held". Its values say nothing
    of that, since an analogue stick never gives the same one twice.
    """
    if asked is not None:
        return asked
    waits = np.diff(commands.times)[_moving(commands)[:-1]]
    at_a_rate = np.sum(waits < TIMEOUT) > len(waits) / 2
    return TIMEOUT if at_a_rate and msgtype != JOY else math.inf


def long_silences(commands: Track, end: float) -> np.ndarray:
    """Return the seconds of each long silence that follows a command to move."""
    waits = np.diff(commands.times, append=end)[_moving(commands)]
    return waits[waits > LONG_SILENCE]


def _moving(commands: Track) -> np.ndarray:
    return (np.abs(commands.values[:, :2]) > 0).any(axis=1)


def _differentiate(odometry: Track, times: np.ndarray) -> np.ndarray:
    """Use the poses, as some drivers leave the twist empty."""
    x, y, yaw = odometry.values.T
    path = x, y, np.unwrap(yaw)
    before, after = (
        np.array([np.interp(times + shift, odometry.times, each) for each in path])
        for shift in (-BASELINE, BASELINE)
    )
    (vx, vy, turning), heading = (after - before) / (2 * BASELINE), (after[2] + before[2]) / 2
    return np.column_stack([vx * np.cos(heading) + vy * np.sin(heading), turning])


def _twist(message: Any) -> tuple[float, float]:
    twist = getattr(message, "twist", message)
    return twist.linear.x, twist.angular.z


def _pose(odometry: Any) -> tuple[float, float, float]:
    try:
        return pose2d(odometry)
    except UnderstudyError:  # Filters publish zeros until they have a fix.
        return math.nan, math.nan, math.nan


def _furthest(axes: np.ndarray, places: Sequence[int]) -> float:
    return max((float(axes[at]) for at in places if at < len(axes)), key=abs, default=0.0)
