"""An Interbotix gripper's state, which no topic gives, from its finger's position in metres."""

from __future__ import annotations

import math
from typing import Literal

from understudy.state import Gripper

SHUT, OPEN = 0.015, 0.037
"""Where the motor must be stopped. It is driven by PWM, and would push on for ever."""
MARGIN = 0.001
CREEP, STALL = 0.0003, 0.25
"""A finger that moves less than that far in that many seconds has stopped."""


class Stroke:
    """Follows the finger, and which way we have told its motor to push."""

    def __init__(self) -> None:
        self.pushing: Literal["open", "close"] | None = None
        self._finger = self._mark = math.nan
        self._now = self._marked = self._began = self._first = math.inf

    def begin(self, way: Literal["open", "close"]) -> None:
        """The motor has been told to push."""
        if way != self.pushing:
            self.pushing, self._began = way, self._now

    def end(self) -> None:
        """The motor has been told to stop."""
        self.pushing = None

    def update(self, finger: float, time: float) -> None:
        """Take the finger's position."""
        if time < self._now:  # The first, or the clock has jumped back.
            self._marked = self._began = self._first = time
        if not abs(finger - self._mark) < CREEP:
            self._mark, self._marked = finger, time
        self._finger, self._now = finger, time

    @property
    def is_known(self) -> bool:
        """Whether the finger has been watched for long enough to tell if it moves."""
        return self._now - self._first >= STALL

    @property
    def is_over(self) -> bool:
        """Whether the motor is pushing at an end of the finger's travel."""
        if self.pushing == "open":
            return self._finger >= OPEN
        return self.pushing == "close" and self._finger <= SHUT

    @property
    def may_grip(self) -> bool:
        """Whether the finger stands still between its ends, so that stopping might drop a load."""
        between = SHUT + MARGIN < self._finger < OPEN - MARGIN
        return between and self.pushing != "open" and self._now - self._marked >= STALL

    @property
    def state(self) -> Gripper:
        """The push stays on while it holds, so a slip shows at once as a finger that moves."""
        if self.pushing == "close":
            if self._now - max(self._marked, self._began) < STALL:
                return "closing"
            return "holding" if self._finger > SHUT + MARGIN else "empty"
        if self._finger >= OPEN - MARGIN:
            return "open"
        return "empty" if self._finger <= SHUT + MARGIN and not self.pushing else "unknown"
