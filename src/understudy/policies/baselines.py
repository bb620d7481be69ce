"""Blind drivers. A clone has learned something only if it beats them."""

from __future__ import annotations

import math
from typing import Callable

from understudy.config import Settings
from understudy.config.task import Action
from understudy.errors import UnderstudyError, unknown
from understudy.messages import Choice, Snapshot
from understudy.perception.attitude import pose2d
from understudy.policies.policy import Policy

BASELINES = ("forward", "straight")


def baseline(name: str, settings: Settings) -> Policy:
    """Return the baseline called `name`, or raise if the task or the robot cannot support it."""
    if name not in BASELINES:
        raise unknown("baseline", name, BASELINES)
    return Forward(settings) if name == "forward" else Straight(settings)


class Forward:
    """Always drives forward."""

    def __init__(self, settings: Settings) -> None:
        self._action = _ahead(settings)

    def choose(self, snapshot: Snapshot) -> Choice:
        return Choice(self._action, reason="always forward")


class Straight:
    """Holds the heading that it started with, by odometry."""

    def __init__(self, settings: Settings) -> None:
        if "odometry" not in settings.robot.streams:
            raise UnderstudyError(
                f"the straight baseline needs odometry, and robot {settings.robot.name} has none"
            )
        names = (
            _ahead(settings),
            _fastest(settings, "turns left", lambda a: a.linear >= 0 and a.angular > 0),
            _fastest(settings, "turns right", lambda a: a.linear >= 0 and a.angular < 0),
        )
        actions = settings.task.actions
        self._turns = {name: actions[name].angular * actions[name].duration for name in names}
        self._heading: float | None = None

    def choose(self, snapshot: Snapshot) -> Choice:
        if snapshot.id.step == 0:
            self._heading = None
        _, _, yaw = pose2d(snapshot["odometry"].message)
        if self._heading is None:
            self._heading = yaw
        error = math.remainder(yaw - self._heading, math.tau)
        action = min(self._turns, key=lambda name: abs(error + self._turns[name]))
        return Choice(action, reason=f"{math.degrees(error):+.0f}° from the starting heading")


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
