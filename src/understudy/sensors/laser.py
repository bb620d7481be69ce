"""A 2-D lidar."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from understudy.messages import Reading, Snapshot
from understudy.perception import laser
from understudy.perception.goals import goal_offset
from understudy.sensors.plan_view import PlanView
from understudy.sensors.sensor import Sensor


class Scan(Sensor):
    """Decodes to N×2: each beam's bearing in the base frame, and its range from the scanner.

    Ranges follow REP 117: -inf is too close, +inf is nothing in range, and NaN is unknown.
    """

    name = "scan"
    message_types = ("sensor_msgs/LaserScan",)

    def decode(self, reading: Reading) -> np.ndarray:
        beams = laser.beams(reading)
        return np.column_stack([beams.bearings, beams.ranges])

    def describe(self, reading: Reading) -> str:
        beams = laser.beams(reading)
        count, points = len(beams.ranges), beams.points
        span = min(360, math.degrees(beams.step * count))
        words = f"{count} beams over {span:.0f}°, {beams.returned.mean():.0%} with a return"
        if not len(points):
            return words
        x, y, _ = points[np.hypot(points[:, 0], points[:, 1]).argmin()]
        return (
            f"{words}, nearest {math.hypot(x, y):.2f} m at {math.degrees(math.atan2(y, x)):+.0f}°"
        )

    def picture(self, reading: Reading) -> np.ndarray:
        """From above, with the robot facing up. What the beams crossed is lighter."""
        return self._view(reading).with_robot()

    def picture_in(self, snapshot: Snapshot, stream: str) -> np.ndarray:
        view = self._view(snapshot[stream])
        if "goal" in snapshot.readings:
            view.goal(goal_offset(snapshot["goal"]))
        return view.with_robot()

    def _view(self, reading: Reading) -> PlanView:
        beams = laser.beams(reading)
        view = PlanView()
        view.rays(beams.origin, beams.points)
        view.grid()
        view.dots(beams.points)
        return view

    def repeats(self, message: Any, previous: Any) -> bool:
        """Real ranges are noisy. But in open space, every scan is rightly the same."""
        same = message.ranges.tobytes() == previous.ranges.tobytes()
        return same and bool(np.isfinite(laser.ranges(message)).any())
