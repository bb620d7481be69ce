"""Which nodes are alive and well, by the monotonic clock."""

from __future__ import annotations

import time
from typing import Callable, Iterable

from understudy.messages import Heartbeat


class HeartbeatMonitor:
    """The newest heartbeat of each node."""

    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock = clock
        self._heard: dict[str, tuple[Heartbeat, float]] = {}

    def hear(self, heartbeat: Heartbeat) -> None:
        """Note a heartbeat. Safe to call from any thread."""
        self._heard[heartbeat.node] = heartbeat, self._clock()

    def problem(self, nodes: Iterable[str], timeout: float) -> str:
        """Return what is wrong with the first of `nodes` that is silent or unwell, or empty."""
        for node in nodes:
            if node not in self._heard:
                return f"{node} has not started"
            heartbeat, when = self._heard[node]
            if self._clock() - when > timeout:
                return f"{node} is silent"
            if heartbeat.problem:
                return f"{node}: {heartbeat.problem}"
        return ""

    def lost(self, node: str, timeout: float) -> bool:
        """Whether a node that was once heard has been silent for `timeout` seconds."""
        return node in self._heard and self._clock() - self._heard[node][1] > timeout

    def fatality(self) -> str:
        """Return why a node has given up, or empty if none has."""
        beats = [heartbeat for heartbeat, _ in list(self._heard.values())]
        return next((f"{beat.node} gave up: {beat.problem}" for beat in beats if beat.fatal), "")
