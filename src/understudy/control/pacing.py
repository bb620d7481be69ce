"""Choosing the frames that continuous driving decides on."""

from __future__ import annotations

import math
from typing import Sequence

from understudy.config.robot import NAMED_BY_KIND, Robot


def pacing_streams(robot: Robot) -> list[str]:
    """Return the streams that must each have a new message for there to be a new snapshot."""
    others = [name for name in robot.streams if name not in NAMED_BY_KIND]
    return robot.cameras or others or [name for name in robot.streams if name != "goal"]


class Pacer:
    """Passes every frame of a camera at or below the rate, and thins out a faster one."""

    def __init__(self, period: float) -> None:
        self._period = period
        self._due = -math.inf
        self._last: Sequence[float] = ()

    def accepts(self, stamps: Sequence[float]) -> bool:
        """Whether to take a snapshot now, given the newest stamp of each pacing stream."""
        stamp = max(stamps)
        repeated = any(new <= old for new, old in zip(stamps, self._last))
        # Half a period early or late is on time, so that jitter costs no frame.
        slack = self._period / 2
        if repeated or stamp < self._due - slack:
            return False
        self._due, self._last = max(self._due, stamp - slack) + self._period, stamps
        return True
