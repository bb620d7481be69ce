"""What the operator can say, and the keys and joystick moves that say it."""

from __future__ import annotations

import math
from typing import Sequence

from understudy.actions import action_space
from understudy.actions.continuous import Continuous
from understudy.config import Settings
from understudy.config.commands import COMMANDS
from understudy.errors import UnderstudyError
from understudy.messages import Choice, Termination

TERMINATIONS = {
    "keep": Termination("success"),
    "fail": Termination("failure"),
    "discard": Termination("interrupted"),
    "redo": Termination("interrupted"),
    "intervene": Termination(intervention="marked by the operator"),
}
"""The commands that end or interrupt the episode in progress."""

EDITS = ("drop_last", "mark_difficult")
"""The commands that the recorder carries out by itself."""
KEY_NAMES = {"estop": "space or k", "drop_last": "backspace"}

DEFLECTION = 0.5
GATHER = 0.12
"""Seconds allowed for a stick to reach a diagonal, or for both halves of a D-pad to close."""
REPEATING = 0.5
"""Seconds of equal messages in a steady stream, which show that `joy` has autorepeat on."""


def key_map(settings: Settings) -> dict[str, str]:
    """Return the command or action of each key."""
    keys = {key: command for command, (chars, _) in COMMANDS.items() for key in chars}
    for name, action in settings.task.actions.items():
        if name in COMMANDS:
            raise UnderstudyError(f"action {name} has the name of an operator's command")
        if action.key in keys:
            raise UnderstudyError(f"action {name}'s key {action.key!r} is {keys[action.key]}'s")
        if action.key:
            keys[action.key] = name
    return keys


def key_help(settings: Settings, listening: bool = False) -> str:
    """Return the table of keys that teleop prints. While `listening`, none moves the robot."""
    rows = [(action.key, name) for name, action in settings.task.actions.items() if action.key]
    for command, (keys, text) in COMMANDS.items():
        if listening and command in ("estop", "arm", "takeover"):
            continue
        if command == "takeover" and settings.task.action_space:
            button = settings.robot.joystick.deadman_button
            rows.append((f"button {button}", "hold it to drive with the stick"))
        else:
            rows.append((KEY_NAMES.get(command, keys), text))
    return "\n".join(f"  {keys:>10}  {text}" for keys, text in rows)


def joy_command(settings: Settings) -> str:
    """Return the shell command that publishes a pad on the topic that this robot reads."""
    topic = settings.robot.joystick.topic
    remap = "" if topic == "/joy" else f" joy:={topic}"
    return f"rosrun joy joy_node _autorepeat_rate:=20{remap}"


class Joystick:
    """Turns sensor_msgs/Joy into presses. A held stick or button is one press."""

    def __init__(self, settings: Settings) -> None:
        self._config = settings.robot.joystick
        known = [*COMMANDS, *settings.task.actions]
        # One robot serves several tasks, so a button may name an action that this one lacks.
        self._buttons = {name: at for name, at in self._config.buttons.items() if name in known}
        self._actions = action_space(settings)
        if self._actions.continuous:  # Taking hold of the dead-man must do nothing else.
            deadman = self._config.deadman_button
            self._buttons = {name: at for name, at in self._buttons.items() if at != deadman}
        self._buttons["estop"] = self._config.stop_button
        self._moves: dict[tuple[int, int], str] = {}
        for name, action in settings.task.actions.items():
            ahead, left = _sign(action.linear), _sign(action.angular)
            # Reversing to the left turns the nose to the right, as in a car.
            self._moves.setdefault((ahead, -left if ahead < 0 else left), name)
        self._down: set[str] = set()
        self._direction = (0, 0)
        self._due = math.inf
        self._centred = True

    def update(self, axes: Sequence[float], buttons: Sequence[int], now: float) -> list[str]:
        """Take in one message, and return the buttons' commands that it newly presses."""
        direction = (_push(axes, self._config.linear_axes), _push(axes, self._config.angular_axes))
        if direction != (0, 0) and self._centred:
            self._direction, self._due = direction, now + GATHER
        elif now < self._due < math.inf:
            # Letting go of a diagonal passes through a straight direction, which is not meant.
            self._direction = (
                direction[0] or self._direction[0],
                direction[1] or self._direction[1],
            )
        self._centred = direction == (0, 0)
        down = {name for name, at in self._buttons.items() if _is_down(buttons, at)}
        pressed, self._down = sorted(down - self._down), down
        return pressed

    def stops(self, buttons: Sequence[int]) -> bool:
        """Whether the emergency stop is held down."""
        return _is_down(buttons, self._config.stop_button)

    def set_point(self, axes: Sequence[float], buttons: Sequence[int]) -> Choice | None:
        """Return what the stick asks for in a continuous task, if the dead-man is held."""
        config = self._config
        if not (isinstance(self._actions, Continuous) and _is_down(buttons, config.deadman_button)):
            return None
        ahead, left = _furthest(axes, config.linear_axes), _furthest(axes, config.angular_axes)
        return self._actions.from_stick(ahead, left)

    def problem(self, buttons: Sequence[int]) -> str:
        """Return why a pad that sends these buttons could not stop the robot, or empty."""
        at = self._config.stop_button
        if 0 < len(buttons) <= at:
            return f"estop is button {at}, and the joystick has only 0 to {len(buttons) - 1}"
        return ""

    def poll(self, now: float) -> list[str]:
        """Return the stick's action once it has had time to arrive."""
        if now < self._due:
            return []
        self._due = math.inf
        return [self._moves[self._direction]] if self._direction in self._moves else []


class PadSilence:
    """Notices that a pad has gone silent, once its driver has shown that it repeats messages.

    Without autorepeat a pad that nobody touches sends nothing, so its silence means nothing.
    """

    def __init__(self, timeout: float) -> None:
        self._timeout = timeout
        self._last: object = None
        self._heard = self._equal_since = -math.inf
        self._repeats = False

    def hear(self, message: object, now: float) -> None:
        """Take in the axes and buttons of one message."""
        if message != self._last or now - self._heard > REPEATING / 2:
            self._equal_since = now
        self._last, self._heard = message, now
        self._repeats |= now - self._equal_since >= REPEATING

    def has_begun(self, now: float) -> bool:
        """Whether the pad has now been silent for too long. It is true once for each silence."""
        silent = self._repeats and now - self._heard > self._timeout
        self._repeats &= not silent
        return silent


def _is_down(buttons: Sequence[int], at: int) -> bool:
    return at < len(buttons) and bool(buttons[at])


def _furthest(axes: Sequence[float], indices: Sequence[int]) -> float:
    values = (float(axes[index]) for index in indices if index < len(axes))
    return max(filter(math.isfinite, values), key=abs, default=0.0)


def _sign(value: float) -> int:
    return (value > 0) - (value < 0)


def _push(axes: Sequence[float], indices: Sequence[int]) -> int:
    values = [float(axes[index]) for index in indices if index < len(axes)]
    return next((_sign(value) for value in values if abs(value) > DEFLECTION), 0)
