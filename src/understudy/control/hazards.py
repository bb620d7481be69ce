"""Dangers that the robot's own state shows: tilt, and what its bumper and wheels feel."""

from __future__ import annotations

import math
import statistics
from collections import deque

from understudy.config.robot import Safety
from understudy.robots.state import RobotState

WORSENING = 0.1
"""How much further, in radians, the robot may tilt while the operator backs it out."""

CONTACTS = {
    "wheel_drop": "a wheel has dropped",
    "cliff": "the cliff sensor sees no floor",
    "bumper": "the bumper is pressed",
}


class Hazards:
    """Watches the state, tick by tick."""

    def __init__(self, safety: Safety) -> None:
        self._safety = safety
        self._recent: deque[RobotState] = deque()
        self._since = math.inf
        self._tilts = {"roll": 0.0, "pitch": 0.0}
        self._excused: dict[str, float] = {}
        self._way_in: float | None = None
        self.present: dict[str, str] = {}
        """Each hazard of the moment, in words."""

    def update(self, state: RobotState, travel: float) -> dict[str, str]:
        """Take in a state and the last linear speed. Return the hazards that are not excused."""
        self._filter(state)
        limits = {"roll": self._safety.max_roll, "pitch": self._safety.max_pitch}
        self.present = {kind: text for kind, text in CONTACTS.items() if kind in state.contacts}
        for axis, angle in self._tilts.items():
            if abs(angle) > limits[axis]:
                self.present[axis] = (
                    f"{axis} is {math.degrees(angle):.0f}°, "
                    f"past the limit of {math.degrees(limits[axis]):.0f}°"
                )
        # Kept until the tilt is well past, so that rocking about the limit cannot reverse it.
        if all(abs(self._tilts[axis]) < limits[axis] - WORSENING for axis in limits):
            self._way_in = None
        elif self._way_in is None and self.present.keys() & limits.keys():
            self._way_in = travel
        self._excused = {
            kind: most
            for kind, most in self._excused.items()
            if kind in self.present and abs(self._tilts.get(kind, 0)) <= most
        }
        return {kind: text for kind, text in self.present.items() if kind not in self._excused}

    def bars(self, linear: float) -> bool:
        """Whether driving at this speed would lead further into a present hazard."""
        # The bumper and the cliff sensors are at the front.
        ways_in = (1.0 if kind in CONTACTS else self._way_in or 0.0 for kind in self.present)
        return any(linear * way > 0 for way in ways_in)

    def excuse(self) -> None:
        """Tolerate the present hazards until they pass or worsen, so as to back out of them."""
        self._excused = {
            kind: abs(self._tilts.get(kind, 0)) + WORSENING
            for kind in self.present
            if kind != "wheel_drop"
        }

    def forget(self) -> None:
        """Drop the history, for the robot has been put somewhere else."""
        self._recent.clear()
        self._since = math.inf
        self._tilts = dict.fromkeys(self._tilts, 0.0)
        self.present = {}

    def _filter(self, state: RobotState) -> None:
        # A median ignores an impact's spike altogether, where a mean would only shrink it.
        if self._recent and state.time < self._recent[-1].time:
            self.forget()
        if self._recent and state.time == self._recent[-1].time:
            self._recent.pop()
        self._recent.append(state)
        self._since = min(self._since, state.time)
        while self._recent[0].time < state.time - 2 * self._safety.tilt_filter:
            self._recent.popleft()
        if state.time - self._since >= self._safety.tilt_filter:
            for axis in self._tilts:
                self._tilts[axis] = statistics.median(getattr(s, axis) for s in self._recent)
