"""A scripted driver that maps the lane from its range images, and takes the safest line."""

from __future__ import annotations

import math

import numpy as np

from understudy.config import Settings
from understudy.errors import UnderstudyError
from understudy.messages import Choice, Snapshot
from understudy.perception.terrain import unseen_ground
from understudy.tasks.stepfield.forecast import Forecast
from understudy.tasks.stepfield.planner import Planner
from understudy.tasks.stepfield.survey import Survey

SHORTFALL, CRAWL = 0.5, 0.04
"""Driving on is a setback if it gains less than this share of the forecast, or this distance."""
SAME_POSE = np.array([0.03, 0.03, 0.1])
RETRY = 0.85
"""What is left of an action's prospect for each time it was taken from the same pose before."""


class StepfieldExpert:
    """Sees only the range image, the IMU and odometry, as a clone on the robot would."""

    def __init__(self, settings: Settings) -> None:
        forecast = Forecast()
        self._settings, self._actions = settings, tuple(settings.task.actions)
        if set(self._actions) != set(forecast.actions):
            raise UnderstudyError(
                f"the stepfield expert drives with exactly {', '.join(forecast.actions)}; "
                f"task {settings.task.name} has {', '.join(self._actions)}"
            )
        self._order = [forecast.actions.index(name) for name in self._actions]
        self._survey, self._planner = Survey(settings), Planner(forecast)
        self._forget()

    def _forget(self) -> None:
        self._furthest = -math.inf
        self._last: tuple[np.ndarray, np.ndarray] | None = None
        """The last pose, and where each action was forecast to end from it."""
        self._tried: list[tuple[np.ndarray, int]] = []
        self._setbacks: list[np.ndarray] = []

    def choose(self, snapshot: Snapshot) -> Choice:
        relief = self._survey.update(snapshot)
        pose, previous = self._survey.pose.copy(), snapshot.previous_action
        if not previous:
            self._forget()
        elif self._last and previous in self._actions:
            self._learn(*self._last, self._actions.index(previous), pose)
        self._furthest = max(self._furthest, pose[0])
        plan = self._planner.plan(relief, pose, self._furthest, self._setbacks)
        self._last = pose, plan.ends[self._order]

        prospects = plan.prospects[self._order]
        for place, action in self._tried:
            if (abs(place - pose) < SAME_POSE).all():
                prospects[action] *= RETRY
        if unseen_ground(snapshot, self._settings):  # The executor would refuse to drive on.
            prospects[[name.startswith("forward") for name in self._actions]] = 0
            self._setbacks.append(pose)
        best = int(prospects.argmax())
        reason = f"the safest line, with a prospect of {prospects[best]:.0%}"
        return Choice(self._actions[best], tuple(prospects.tolist()), reason)

    def _learn(self, start: np.ndarray, ends: np.ndarray, action: int, pose: np.ndarray) -> None:
        """Note the action that was really taken, which need not be the one that it proposed."""
        self._tried.append((start, action))
        hoped = max(SHORTFALL * (ends[action, 0] - start[0]), CRAWL)
        if self._actions[action].startswith("forward") and pose[0] - start[0] < hoped:
            self._setbacks.append((start + pose) / 2)
