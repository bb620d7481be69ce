"""Blind drivers. A clone has learned something only if it beats them."""

from __future__ import annotations

import math
from dataclasses import replace
from typing import Callable

from understudy.actions.continuous import Continuous
from understudy.config import Settings
from understudy.config.actions import Action
from understudy.errors import UnderstudyError
from understudy.messages import Choice
from understudy.policies.policy import Policy
from understudy.sensors.observation import Observation

FULL_TURN = 0.5
"""Radians off the heading at which continuous driving turns as hard as it may."""


class Forward(Policy):
    """Always drives forward: by the longest step, or at the task's top speed."""

    name = "forward"

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        if isinstance(self.actions, Continuous):
            self._choice = replace(self.actions.from_stick(1, 0), reason="always forward")
        else:
            self._choice = Choice(_ahead(settings), reason="always forward")

    def act(self, observation: Observation) -> Choice:
        return self._choice


class Straight(Policy):
    """Holds the heading that it started with, by odometry."""

    name = "straight"

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        if "odometry" not in settings.robot.streams:
            raise UnderstudyError(
                f"the straight baseline needs odometry, and robot {settings.robot.name} has none"
            )
        self._turns = {} if self.actions.continuous else _turns(settings)
        self._heading: float | None = None

    def reset(self) -> None:
        self._heading = None

    def act(self, observation: Observation) -> Choice:
        _, _, yaw = observation["odometry"].tolist()
        if self._heading is None:
            self._heading = yaw
        error = math.remainder(yaw - self._heading, math.tau)
        reason = f"{math.degrees(error):+.0f}° from the starting heading"
        if isinstance(self.actions, Continuous):
            return replace(self.actions.from_stick(1, -error / FULL_TURN), reason=reason)
        action = min(self._turns, key=lambda name: abs(error + self._turns[name]))
        return Choice(action, reason=reason)


def _turns(settings: Settings) -> dict[str, float]:
    """Return the angle that each of three actions turns by: ahead, left and right."""
    names = (
        _ahead(settings),
        _fastest(settings, "turns left", lambda a: a.linear >= 0 and a.angular > 0),
        _fastest(settings, "turns right", lambda a: a.linear >= 0 and a.angular < 0),
    )
    actions = settings.task.actions
    return {name: actions[name].angular * actions[name].duration for name in names}


def _ahead(settings: Settings) -> str:
    return _fastest(settings, "drives straight ahead", lambda a: a.linear > 0 and not a.angular)


def _fastest(settings: Settings, does: str, suits: Callable[[Action], bool]) -> str:
    """Return the suitable action that covers the most ground, and of those, turns the least."""
    task = settings.task
    ranks = {
        name: (action.linear * action.duration, -abs(action.angular) * action.duration)
        for name, action in task.actions.items()
        if suits(action) and not action.special
    }
    if not ranks:
        raise UnderstudyError(
            f"this baseline needs an action that {does}, "
            f"and task {task.name} has only {', '.join(task.actions)}"
        )
    return max(ranks, key=ranks.__getitem__)
