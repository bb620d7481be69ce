"""The operator's joystick on ROS: what it presses, where its stick is, and whether it is there."""

from __future__ import annotations

import math
import queue
import threading
import time
from contextlib import suppress
from http.client import HTTPException
from typing import Any, Callable

from understudy.config import Settings
from understudy.control.operator import Joystick, PadSilence
from understudy.messages import Choice, noetic
from understudy.ros.graph import Graph
from understudy.ros.topics import listen

Joy = noetic.sensor_msgs__msg__Joy
DiagnosticArray = noetic.diagnostic_msgs__msg__DiagnosticArray

LOST_FOR = 1.0
"""Seconds for which a lost joystick is a problem: enough to stop the robot, not to bar the keys."""
SEARCH_PERIOD = 1.0
"""Seconds between looks for a joystick on another topic."""
JOY_STATUS, ERROR = "Joystick Driver Status", 2
"""How `joy` says on /diagnostics that it has no device."""


class Pad:
    """The callbacks run as each message arrives, so that nothing can delay them."""

    def __init__(
        self,
        settings: Settings,
        on_stop: Callable[[], None],
        on_stick: Callable[[Choice | None], None],
        wake: Callable[[], None],
    ) -> None:
        self._on_stop, self._on_stick, self._wake = on_stop, on_stick, wake
        self._joystick = Joystick(settings)
        self._silence = PadSilence(2 * settings.robot.safety.sensor_timeout)
        self._messages: queue.SimpleQueue[tuple[list[float], list[int], float]] = (
            queue.SimpleQueue()
        )
        self._unfit = ""
        self._lost = -math.inf
        self._was_connected = self._heard = self._held = False
        self._subscriber = listen(settings.robot.joystick.topic, Joy, self._on_joy)
        listen("/diagnostics", DiagnosticArray, self._on_diagnostics)
        threading.Thread(target=self._find_others, daemon=True).start()

    @property
    def connected(self) -> bool:
        """Whether any node publishes the joystick's topic."""
        return bool(self._subscriber.get_num_connections())

    def presses(self) -> list[str]:
        """Return the commands and named actions that were pressed since the last call."""
        presses = []
        for _ in range(self._messages.qsize()):
            axes, buttons, when = self._messages.get()
            self._silence.hear((axes, buttons), when)
            presses += self._joystick.poll(when)
            presses += self._joystick.update(axes, buttons, when)
        return presses + self._joystick.poll(time.monotonic())

    def problem(self) -> str:
        """Return why the robot must stop, or empty. Call it after `presses`."""
        now, connected = time.monotonic(), self.connected
        if (self._was_connected and not connected) or self._silence.has_begun(now):
            self._lost = now
        self._was_connected = connected
        if connected and self._unfit:
            return self._unfit
        return "the joystick has gone" if now - self._lost < LOST_FOR else ""

    def _find_others(self) -> None:
        """Whoever holds a pad that the robot's file does not name still expects it to stop."""
        known = {self._subscriber.resolved_name}
        while True:
            with suppress(OSError, HTTPException):  # The executor stops for a lost master.
                for topic in set(Graph().of_type("sensor_msgs/Joy")) - known:
                    listen(topic, Joy, self._on_other)
                    known.add(topic)
            time.sleep(SEARCH_PERIOD)

    def _on_other(self, message: Joy) -> None:
        if not self.connected and self._joystick.stops(message.buttons.tolist()):
            self._on_stop()

    def _on_joy(self, message: Joy) -> None:
        axes, buttons = message.axes.tolist(), message.buttons.tolist()
        if self._joystick.stops(buttons):
            self._on_stop()
        stick = self._joystick.set_point(axes, buttons)
        if stick or self._held:
            self._on_stick(stick)
        self._held, self._heard = stick is not None, True
        self._unfit = self._joystick.problem(buttons)
        self._messages.put((axes, buttons, time.monotonic()))
        self._wake()

    def _on_diagnostics(self, array: Any) -> None:
        unplugged = any(JOY_STATUS in each.name and each.level == ERROR for each in array.status)
        if unplugged and self._heard:
            self._lost, self._heard = time.monotonic(), False
