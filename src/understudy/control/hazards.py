"""Dangers that the robot's own state shows: tilt, and what its bumper and wheels feel."""

from __future__ import annotations

import math
import statistics
from collections import deque

from understudy.config.robot import Safety
from understudy.state import RobotState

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
        self._since, self._last_steep = math.inf, -math.inf
        self._tilts = {"roll": 0.0, "pitch": 0.0}
        self._excused: dict[str, float] = {}
        self._way_in: float | None = None
        self.present: dict[str, str] = {}
        """Each hazard of the moment, in words."""

    def update(self, state: RobotState, travel: float) -> dict[str, str]:
        """Take in a state and the last linear speed. Return the hazards that are not excused."""
        steep = self._remember(state)
        if not (steep or state.contacts):  # As on most ticks, which then need no median.
            self.present, self._excused, self._way_in = {}, {}, None
            return {}
        if state.time - self._since >= self._safety.tilt_filter:
            # A median ignores an impact's spike altogether, where a mean would only shrink it.
            self._tilts["roll"] = statistics.median([each.roll for each in self._recent])
            self._tilts["pitch"] = statistics.median([each.pitch for each in self._recent])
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
        self._since, self._last_steep = math.inf, -math.inf
        self._tilts = dict.fromkeys(self._tilts, 0.0)
        self.present = {}

    def _remember(self, state: RobotState) -> bool:
        """Keep the recent states, and return whether any of them comes near a tilt limit."""
        recent, safety, now = self._recent, self._safety, state.time
        if recent and now < recent[-1].time:
            self.forget()
        elif recent and now == recent[-1].time:
            recent.pop()
        recent.append(state)
        if now < self._since:
            self._since = now
        oldest = now - 2 * safety.tilt_filter
        while recent[0].time < oldest:
            recent.popleft()
        if (
            abs(state.roll) >= safety.max_roll - WORSENING
            or abs(state.pitch) >= safety.max_pitch - WORSENING
        ):
            self._last_steep = now
        return self._last_steep >= oldest
