"""What the task's two scripted drivers share."""

from __future__ import annotations

import numpy as np

from understudy.actions.continuous import Twist
from understudy.config import Settings
from understudy.config.goal import Goal
from understudy.control.obstacles.outline import Arc, Outline
from understudy.errors import UnderstudyError
from understudy.policies.policy import Policy
from understudy.tasks.navigate.options import SCAN

WEDGED = 0.04
"""With fewer metres than this clear on its arc, a driver makes room first."""
SHUFFLE, SHUFFLE_TURN = 0.2, 0.6
"""The m/s, and the most rad/s, at which it does so."""
STILL = Arc(0, 0, 0)


class LidarDriver(Policy):
    """Drives a differential base to a goal by its scan. It runs on hardware too."""

    actions: Twist

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        robot = settings.robot
        suits = isinstance(self.actions, Twist) and Goal.of(settings) and SCAN in robot.streams
        if not (suits and robot.footprint):
            raise UnderstudyError(
                "this driver needs a task with a `goal` and an action_space of type twist, on a "
                f"robot with a `footprint` and a stream named {SCAN}; try --task navigate"
            )
        self.outline = Outline(robot)
        sides = robot.footprint.y or (self.outline.reach,)
        self.half_width = max(map(abs, sides))

    def unwedged(self, points: np.ndarray, linear: float, angular: float) -> tuple[float, float]:
        """Return a command if it is clear of the points (x + iy), or else one that makes room."""
        back = max(-SHUFFLE, self.actions.low[0])
        turn = min(max(angular, -SHUFFLE_TURN), SHUFFLE_TURN)
        options = [(linear, angular), (0.0, angular), (SHUFFLE, turn), (back, turn), (SHUFFLE, 0.0)]
        return next((each for each in options if self._is_clear(points, *each)), (back, 0.0))

    def _is_clear(self, points: np.ndarray, linear: float, angular: float) -> bool:
        pace = max(abs(linear), abs(angular) * self.outline.reach)
        if pace < WEDGED:
            return False
        return (
            self.outline.room(points, STILL, Arc(linear / pace, angular / pace, WEDGED)) >= WEDGED
        )
