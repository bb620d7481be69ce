"""Labels from the commands of someone else's teleop."""

from __future__ import annotations

from collections import deque

from understudy.errors import UnderstudyError
from understudy.state import Command, is_sideways

FLICKERS = 3
"""Changes between motion and zero within one time-out. A hand makes fewer."""


class OverheardCommands:
    """The recent commands to the base. Times are seconds on any one clock."""

    def __init__(self, timeout: float) -> None:
        self._timeout = timeout
        self._heard: deque[tuple[float, Command]] = deque(maxlen=200)
        self._has_moved = False

    def hear(self, command: Command, now: float) -> None:
        """Note a command. Safe to call from any thread."""
        self._heard.append((now, command))

    def restart(self) -> None:
        """An episode begins, and its idle time before the first motion is no label."""
        self._has_moved = False

    def in_force(self, now: float) -> Command | None:
        """Return the command that the base obeys, or None if nobody is driving.

        Raise UnderstudyError if it cannot be known what the base does.
        """
        heard = self._heard.copy()
        recent = [command for when, command in heard if now - when <= self._timeout]
        if not recent:
            if heard and _moves(heard[-1][1]):  # Some bases hold such a command, and some stop.
                raise UnderstudyError(
                    f"the last command is over {self._timeout:g} s old; have your teleop repeat it"
                )
            return None
        moving = [_moves(command) for command in recent]
        if sum(before != after for before, after in zip(moving, moving[1:])) >= FLICKERS:
            raise UnderstudyError("zeros alternate with the commands; do two nodes send them?")
        if is_sideways(recent[-1].linear, recent[-1].sideways):
            raise UnderstudyError("the robot is driven sideways, which no action reproduces")
        self._has_moved |= moving[-1]
        return recent[-1] if self._has_moved else None


def _moves(command: Command) -> bool:
    return bool(command.linear or command.angular or command.sideways)
