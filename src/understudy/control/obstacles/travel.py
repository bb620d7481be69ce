"""Where the base has just been, and how fast it may be going."""

from __future__ import annotations

import cmath
import math
from collections import deque
from typing import NamedTuple

from understudy.config.base import Base
from understudy.state import RobotState

HISTORY = 1.1
"""Seconds for which poses are kept. The observer lets no stamp lag as far."""
LONGEST_GAP = 0.5
"""Seconds between two states, past which the base's motion in between is not known."""
SPEED_WINDOW = 0.15
"""Seconds over which speed is measured, which must span several messages of odometry."""


class Moment(NamedTuple):
    """The base at one time, in the odometry frame."""

    time: float
    place: complex = 0j
    facing: complex = 1 + 0j
    """A unit vector."""
    odometer: float = 0.0
    """Metres driven, in whichever direction."""
    sent: tuple[float, float] = (0.0, 0.0)
    """The speed and turn rate that were commanded until then."""


class Travel:
    """Follows odometry. Without it, the base is taken to start at once and to brake slowly."""

    def __init__(self, base: Base) -> None:
        self._base = base
        self._moments: deque[Moment] = deque([Moment(-math.inf)])
        self._coasting = 0.0
        self._has_odometry = False

    @property
    def now(self) -> Moment:
        """The newest moment."""
        return self._moments[-1]

    def update(self, state: RobotState, speed: float, turn: float) -> None:
        """Take in a state, and the speed and turn rate that have been commanded since the last."""
        last, moments = self.now, self._moments
        if state.time == last.time:
            return
        if not 0 < (elapsed := state.time - last.time) < LONGEST_GAP:
            moments.clear()
            elapsed = self._coasting = 0.0
        braked = max(abs(self._coasting) - self._base.braking * elapsed, 0)
        along = speed * math.copysign(1, self._coasting)
        self._coasting = math.copysign(braked, self._coasting) if braked > max(along, 0) else speed
        self._has_odometry = state.pose is not None
        if state.pose:
            place, facing = complex(state.pose.x, state.pose.y), cmath.rect(1, state.pose.yaw)
        else:
            place = last.place + last.facing * self._coasting * elapsed
            facing = last.facing * cmath.rect(1, turn * elapsed)
        odometer = last.odometer + abs(place - last.place)
        moments.append(Moment(state.time, place, facing, odometer, (speed, turn)))
        while moments[0].time < state.time - HISTORY:
            moments.popleft()

    def at(self, time: float) -> Moment:
        """Return the last moment up to a time, or the oldest that is kept."""
        earlier = (moment for moment in reversed(self._moments) if moment.time <= time + 1e-6)
        return next(earlier, self._moments[0])

    def momentum(self) -> tuple[float, float]:
        """Return the speed and turn rate that the base keeps until a new command takes hold."""
        now = self.now
        since = now.time - self._base.delay
        pending = [each.sent for each in self._moments if each.time > since] or [now.sent]
        speed, turn = (sum(values) / len(pending) for values in zip(*pending))
        before, measured = self.at(now.time - SPEED_WINDOW), self._coasting
        if self._has_odometry and before.time < now.time:
            measured = ((now.place - before.place) / now.facing).real / (now.time - before.time)
        return max(speed, measured, key=abs), turn
