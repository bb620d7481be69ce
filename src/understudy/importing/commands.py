"""The numbers in each kind of driving message, and which topic holds the person's commands.

The values of a command's track are its speed, its turn, its sideways speed, and then any buttons.
"""

from __future__ import annotations

import math
from collections import defaultdict
from typing import Any, Callable, Mapping, Sequence

import numpy as np

from understudy.actions import action_space
from understudy.actions.continuous import Continuous
from understudy.config import Settings
from understudy.errors import UnderstudyError
from understudy.importing.track import Track
from understudy.perception.attitude import pose2d

TWISTS = ("geometry_msgs/Twist", "geometry_msgs/TwistStamped")
ACKERMANNS = ("ackermann_msgs/AckermannDrive", "ackermann_msgs/AckermannDriveStamped")
VELOCITIES = (*TWISTS, *ACKERMANNS)
JOY = "sensor_msgs/Joy"
ODOMETRY = "nav_msgs/Odometry"
RELAY_TIME = 0.2
"""Seconds within which a multiplexer passes a command on."""
TELEOP_WORDS = ("teleop", "joy", "key", "input")


def measure(msgtype: str, settings: Settings) -> Callable[[Any], Sequence[float]]:
    """Return the function that gives a message's values in a track."""
    if msgtype != JOY:
        return pose if msgtype == ODOMETRY else velocity
    stick, buttons = settings.robot.joystick, button_actions(settings).values()
    (back, right), (ahead, left) = _stick_ends(settings)
    deadman = stick.deadman if settings.task.action_space else None

    def pushed(joy: Any) -> tuple[float, ...]:
        if deadman is not None and not joy.buttons[deadman : deadman + 1].any():
            return 0.0, 0.0, 0.0
        x, y = _furthest(joy.axes, stick.linear_axes), _furthest(joy.axes, stick.angular_axes)
        down = (joy.buttons[at] if at < len(joy.buttons) else 0 for at in buttons)
        return (x * (ahead if x > 0 else back), y * (left if y > 0 else right), 0.0, *down)

    return pushed


def velocity(message: Any) -> tuple[float, float, float]:
    """Return the values of a Twist or an AckermannDrive, stamped or not."""
    command = getattr(message, "twist", None) or getattr(message, "drive", message)
    if hasattr(command, "steering_angle"):
        return command.speed, command.steering_angle, 0.0
    return command.linear.x, command.angular.z, command.linear.y


def pose(odometry: Any) -> tuple[float, float, float]:
    """Return x, y and yaw, or NaN. Filters publish zeros until they have a fix."""
    try:
        return pose2d(odometry)
    except UnderstudyError:
        return math.nan, math.nan, math.nan


def full_speeds(settings: Settings) -> tuple[float, float]:
    """Return the named actions' greatest linear and angular speed, or the base's if that is 0."""
    actions, base = settings.task.actions.values(), settings.robot.base
    return (
        max(abs(action.linear) for action in actions) or base.max_linear or 1.0,
        max(abs(action.angular) for action in actions) or base.max_angular or 1.0,
    )


def button_actions(settings: Settings) -> dict[str, int]:
    """Return the joystick button of each action that has one."""
    buttons = settings.robot.joystick.buttons
    return {name: at for name, at in buttons.items() if name in settings.task.actions}


def presses(joy: Track, settings: Settings) -> list[tuple[float, str]]:
    """Return when an action's button went down, and that action."""
    names = list(button_actions(settings))
    rows, columns = np.nonzero(np.diff(joy.values[:, 3:], axis=0, prepend=0) > 0)
    return [(float(joy.times[row]), names[column]) for row, column in zip(rows, columns)]


def moving(commands: Track) -> np.ndarray:
    """Return which commands are other than zero."""
    return (np.abs(commands.values[:, :3]) > 0).any(axis=1)


def teleop_topic(candidates: Mapping[str, Track]) -> str:
    """Return the one topic on which the robot was told to move, or raise naming the choices.

    Of a multiplexer's input and output it is the input, which is also where a model must send.
    """
    active = {topic: track for topic, track in candidates.items() if moving(track).any()}
    active = active or dict(candidates)
    lags = {(a, b): _lag(active[a], active[b]) for a in active for b in active if a != b}
    relays = {pair: lag for pair, lag in lags.items() if lag is not None}
    if len(relays) == len(lags):  # They all carry the same commands.
        first = [a for a in active if all(relays[a, b] >= 0 for b in active if b != a)]
        named = [topic for topic in first if any(word in topic for word in TELEOP_WORDS)]
        for choices in (first, named):
            if len(choices) == 1:
                return choices[0]
    outputs = {b: None for a, b in relays if (b, a) not in relays}
    hints = "".join(
        f" ({b} passes on {' and '.join(a for a, c in relays if c == b)})" for b in outputs
    )
    inputs = [topic for topic in active if topic not in outputs] or list(active)
    likely = max(inputs, key=lambda topic: [word in topic for word in TELEOP_WORDS])
    raise UnderstudyError(
        f"commands could be {' or '.join(active)}{hints}; choose with --topic commands={likely}"
    )


def _lag(sent: Track, passed: Track) -> float | None:
    """Return the seconds after which most of one topic's commands appear on another, if they do."""
    arrivals = defaultdict(list)
    for values, arrival in zip(passed.values.tolist(), passed.arrivals.tolist()):
        arrivals[tuple(values)].append(arrival)
    changes = sent.only(moving(sent) & np.diff(sent.values, axis=0, prepend=0).any(axis=1))
    lags = []
    for row in np.unique(np.linspace(0, len(changes) - 1, 100).astype(int)) if len(changes) else ():
        waits = np.array(arrivals[tuple(changes.values[row])] or [np.inf]) - changes.arrivals[row]
        lags.append(waits[np.abs(waits).argmin()])
    near = [lag for lag in lags if abs(lag) <= RELAY_TIME]
    return float(np.median(near)) if len(near) > 0.8 * len(lags) else None


def _stick_ends(settings: Settings) -> tuple[Sequence[float], Sequence[float]]:
    """Return the magnitudes that a stick's ends stand for: back and right, then ahead and left."""
    space = action_space(settings)
    if not isinstance(space, Continuous):
        return full_speeds(settings), full_speeds(settings)
    return (
        ((1, 1), (1, 1)) if space.options.unitless else ((-space.low).tolist(), space.high.tolist())
    )


def _furthest(axes: np.ndarray, places: Sequence[int]) -> float:
    return max((float(axes[at]) for at in places if at < len(axes)), key=abs, default=0.0)
