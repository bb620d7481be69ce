"""The scripted demonstrator, and a classical line follower to compare a clone with."""

from __future__ import annotations

import math
from dataclasses import replace

import cv2
import numpy as np

from understudy.actions.continuous import Continuous
from understudy.config import Settings
from understudy.errors import UnderstudyError
from understudy.messages import Choice
from understudy.policies.policy import Policy
from understudy.sensors.observation import Observation
from understudy.tasks.follow.options import Track
from understudy.tasks.follow.tape import TapeFinder

LOST = Choice("", reason="no tape is in sight", needs_help=True)
CAUTION = 1.5
"""How much the expert slows for a point that lies to one side, per square radian of bearing."""


class _TapeFollower(Policy):
    actions: Continuous

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self._track = Track.required(settings)


class FollowExpert(_TapeFollower):
    """Pure pursuit of the tape. It needs a calibrated camera, and nothing from the simulator."""

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self._finder, base = TapeFinder(self._track), settings.robot.base
        if base.ackermann and not base.wheelbase:
            raise UnderstudyError("the expert needs robot.base.wheelbase to steer a car")
        self._wheelbase = base.wheelbase if base.ackermann else None

    def act(self, observation: Observation) -> Choice:
        stream = self._track.stream
        point = self._finder.find(observation.snapshot[stream], observation[stream])
        if point is None:
            return LOST
        ahead, left = point.tolist()
        curvature = 2 * left / (ahead**2 + left**2)
        speed = self.actions.high[0] / (1 + CAUTION * math.atan2(left, ahead) ** 2)
        turn = math.atan(curvature * self._wheelbase) if self._wheelbase else curvature * speed
        reason = f"the tape is {100 * left:+.0f} cm to the left"
        return self.actions.limited(self.actions.choice((speed, turn), reason))


class Centroid(_TapeFollower):
    """The textbook follower: Otsu's threshold on the picture's lower half, and a P controller."""

    name = "centroid"

    def act(self, observation: Observation) -> Choice:
        rgb = observation[self._track.stream]
        grey = cv2.cvtColor(rgb[len(rgb) // 2 :], cv2.COLOR_RGB2GRAY)
        _, dark = cv2.threshold(grey, 0, 1, cv2.THRESH_BINARY_INV | cv2.THRESH_OTSU)
        columns = dark.sum(axis=0)
        if not columns.any():
            return LOST
        left = float(np.average(np.linspace(1, -1, len(columns)), weights=columns))
        return replace(self.actions.from_stick(1, left), reason="towards the dark pixels")
