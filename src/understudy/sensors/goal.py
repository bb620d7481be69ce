"""Where the robot is to go."""

from __future__ import annotations

import math

import numpy as np

from understudy.messages import LaserScan, Reading, Snapshot
from understudy.perception.goals import goal_offset
from understudy.sensors.plan_view import PlanView
from understudy.sensors.sensor import Sensor


class GoalSensor(Sensor):
    """Decodes to the goal's metres ahead and to the left. Both are NaN while there is no goal."""

    name = "goal"
    message_types = ("geometry_msgs/PoseStamped",)

    def decode(self, reading: Reading) -> np.ndarray:
        return np.array(goal_offset(reading) or (math.nan, math.nan))

    def describe(self, reading: Reading) -> str:
        offset = goal_offset(reading)
        if offset is None:
            return "no goal"
        bearing = math.degrees(math.atan2(offset[1], offset[0]))
        return f"{math.hypot(*offset):.1f} m away at {bearing:+.0f}°"

    def picture_in(self, snapshot: Snapshot, stream: str) -> np.ndarray | None:
        """A scan's picture already shows the goal."""
        if any(isinstance(each.message, LaserScan) for each in snapshot.readings.values()):
            return None
        view = PlanView()
        view.grid()
        view.goal(goal_offset(snapshot[stream]))
        return view.with_robot()
