"""The scripted demonstrator: it plans on what its lidar has shown it. Metres, radians, seconds.

A clone remembers nothing, so the expert prefers ways that are in sight and ahead, and its command
changes smoothly with what it sees.
"""

from __future__ import annotations

import math

import numpy as np

from understudy.control.obstacles.outline import Arc, on_floor
from understudy.messages import Choice
from understudy.perception import laser
from understudy.sensors.observation import Observation
from understudy.state import Pose2D
from understudy.tasks.navigate.driver import STILL, LidarDriver
from understudy.tasks.navigate.local_map import Plan, Returns
from understudy.tasks.navigate.options import SCAN

BEARINGS = np.linspace(-math.pi, math.pi, 91)
DIRECTIONS = np.column_stack([np.cos(BEARINGS), np.sin(BEARINGS)])
LOOK_AHEAD, SAMPLES = 0.7, 10
"""It steers for the best of the straight lines this long, each tried at so many places."""
TURNING = 0.5
"""What a radian of turning costs, in metres. It keeps the expert to a way that it has chosen."""
BLUR = 0.05
"""Lines that cost about so many metres more than the best one are averaged with it."""
GAIN = 2.8
"""Radians a second for each radian off the line."""
ON_THE_SPOT = 1.1
"""From this far off the line, it turns without driving."""
SPARE, SPEEDS = (0.05, 0.2, 0.6), (0.6, 1.1, 1.8)
"""Metres a second, by how much room there is beside the robot on the way ahead."""
APPROACH = 2 / 3
"""Seconds in which it would cover what is left of the way, so that it arrives slowly."""
HEADWAY = 0.45
"""Seconds of driving that it keeps clear."""


class NavigateExpert(LidarDriver):
    """Finds the cheapest way over a map of recent returns, and slows where that way is narrow."""

    def reset(self) -> None:
        self._returns = Returns()

    def act(self, observation: Observation) -> Choice:
        beams, goal = laser.beams(observation.snapshot[SCAN]), observation["goal"]
        points = self._returns.update(beams, Pose2D(*observation["odometry"]))
        plan, distance = Plan(points, beams, goal, self.half_width), math.hypot(*goal)
        steps = np.linspace(0, min(LOOK_AHEAD, distance), SAMPLES + 1)[1:, None]
        bearing = _best_bearing(plan, steps)

        line = steps * (math.cos(bearing), math.sin(bearing))
        spare = plan.clearance(line).min() - self.half_width
        linear = float(np.interp(spare, SPARE, SPEEDS))
        linear = min(linear, distance / APPROACH, float(self.actions.high[0]))
        linear *= max(1 - abs(bearing) / ON_THE_SPOT, 0)
        angular = np.clip(GAIN * bearing, self.actions.low[1], self.actions.high[1])
        near = on_floor(points[np.hypot(*points.T) < self.outline.reach + 1.5])
        ahead = self.outline.room(near, STILL, Arc(1, 0, HEADWAY * SPEEDS[-1]))
        linear = min(linear, ahead / HEADWAY)
        command = self.unwedged(near, linear, angular)
        return self.actions.choice(command, f"the way is {math.degrees(bearing):+.0f}°")


def _best_bearing(plan: Plan, steps: np.ndarray) -> float:
    """Return which way to go, given the distances at which each line is tried, as N×1."""
    lines = DIRECTIONS[:, None] * steps
    costs = plan.cost(plan.clearance(lines)).mean(axis=1) * steps.max() + plan.to_go(lines[:, -1])
    costs += TURNING * np.hypot(BEARINGS, 0.5)
    # Never across two ways round the same obstacle.
    alike = abs(BEARINGS - BEARINGS[costs.argmin()]) < 0.4
    return float(np.average(BEARINGS, weights=alike * np.exp((costs.min() - costs) / BLUR)))
