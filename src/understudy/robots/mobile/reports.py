"""What a base reports beside its streams: Kobuki's contacts, and the battery."""

from __future__ import annotations

import math
import time
from functools import partial
from typing import Any

from understudy.config.robot import Robot
from understudy.ros.topics import listen
from understudy.state import Contact

EVENT_FIELDS: dict[Contact, str] = {"bumper": "bumper", "cliff": "sensor", "wheel_drop": "wheel"}
"""The field of each Kobuki event that says which of its sensors changed."""
SAG = 1.0
"""Seconds for which a good battery may read low, as it does while the motors start."""


class BaseReports:
    """Kobuki's events come only on a change, so its `sensors/core` supplies the present state."""

    def __init__(self, robot: Robot) -> None:
        self._base = base = robot.base
        self._timeout = robot.safety.sensor_timeout
        self._events = {kind: topic for kind in EVENT_FIELDS if (topic := getattr(base, kind))}
        self._pressed: set[tuple[Contact, int]] = set()
        self._touched: set[Contact] = set()
        self._in_core: set[Contact] = set()
        self._core_heard: dict[str, float] = {}
        self._last_charged = -math.inf
        self._unreadable: str | None = None
        self.voltage: float | None = None

        self._required = {
            topic: listen(topic, None, partial(self._on_event, kind))
            for kind, topic in self._events.items()
        }
        cores = {
            f"{topic.rpartition('/events/')[0]}/sensors/core"
            for topic in self._events.values()
            if "/events/" in topic
        }
        for topic in cores - {base.battery}:
            listen(topic, None, partial(self._on_core, topic))
        if base.battery:
            self._required[base.battery] = listen(base.battery, None, self._on_battery)

    def contacts(self) -> frozenset[Contact]:
        """Return what is pressed. A contact that came and went since the last call counts once."""
        touched, self._touched = self._touched, set()
        return frozenset(touched | self._in_core | {kind for kind, _ in self._pressed.copy()})

    def problem(self) -> str | None:
        """Say so if a contact would go unnoticed, or the battery is low."""
        base, now = self._base, time.monotonic()
        if self._unreadable:
            return self._unreadable
        for topic, subscriber in self._required.items():
            if not subscriber.get_num_connections():
                return f"nothing publishes {topic}"
        for topic, heard in self._core_heard.copy().items():
            if now - heard > self._timeout:
                return f"{topic} has gone stale"
        if base.battery and base.low_voltage and self.voltage is None:
            return f"no voltage on {base.battery}"
        if base.is_low(self.voltage) and now - self._last_charged > SAG:
            return (
                f"the battery is low: {self.voltage:.1f} V, and the limit is {base.low_voltage:g}"
            )
        return None

    def _on_event(self, kind: Contact, event: Any) -> None:
        if not (hasattr(event, "state") and hasattr(event, EVENT_FIELDS[kind])):
            self._unreadable = f"{self._events[kind]} is not a Kobuki event topic"
            return
        sensor = kind, getattr(event, EVENT_FIELDS[kind])
        if event.state:
            self._pressed.add(sensor)
            self._touched.add(kind)
        else:
            self._pressed.discard(sensor)

    def _on_core(self, topic: str, message: Any) -> None:
        if self._events and all(hasattr(message, kind) for kind in EVENT_FIELDS):
            self._in_core = {kind for kind in self._events if getattr(message, kind)}
            self._core_heard[topic] = time.monotonic()

    def _on_battery(self, message: Any) -> None:
        topic = str(self._base.battery)
        self._on_core(topic, message)
        if hasattr(message, "voltage"):
            volts = float(message.voltage)
        elif hasattr(message, "battery"):
            volts = message.battery / 10
        else:
            self._unreadable = f"{topic} is neither a BatteryState nor Kobuki's SensorState"
            return
        # NaN is unmeasured. `present` is no guide, since a driver may just leave it false.
        self.voltage = volts if 0 < volts < math.inf else None
        if self.voltage is not None and not self._base.is_low(volts):
            self._last_charged = time.monotonic()
