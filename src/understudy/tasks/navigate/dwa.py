"""The classical baseline: Fox, Burgard and Thrun's dynamic window. Metres, radians, seconds."""

from __future__ import annotations

import math

import numpy as np

from understudy.control.obstacles.outline import on_floor
from understudy.messages import Choice
from understudy.perception import laser
from understudy.sensors.observation import Observation
from understudy.tasks.navigate.driver import LidarDriver
from understudy.tasks.navigate.options import SCAN

SPEEDS, TURNS = 5, 17
"""How many of each are tried, across what the base can reach within WINDOW seconds."""
WINDOW = 0.2
HORIZON, PLACES = 1.6, 16
"""Each arc is followed for so many metres, or half a turn, and tried at so many places."""
PADDING = 0.07
HEADING, CLEARANCE, VELOCITY = 1.0, 2.0, 0.5
"""The weights of the objective."""
FORESIGHT = 0.6
"""The heading counts as it will be so many seconds on."""
CRAWL = 0.05
SPIN = 1.0
"""The turn rate at which it looks for a way, when no arc is clear."""


class DynamicWindow(LidarDriver):
    """Takes the best arc on which it could stop in time. It has no map and no global planner."""

    name = "dwa"

    def reset(self) -> None:
        self._spin = 0.0

    def act(self, observation: Observation) -> Choice:
        snapshot, goal = observation.snapshot, complex(*observation["goal"])
        twist = snapshot["odometry"].message.twist.twist
        linear, angular = self._window(twist.linear.x, twist.angular.z)
        points = on_floor(laser.beams(snapshot[SCAN]).points[::2])
        room = self._room(points, angular / linear)

        base = self.settings.robot.base
        stopping = linear * (base.delay + self.actions.period) + linear**2 / (2 * base.braking)
        admissible = (stopping + self.outline.clearance < room) & (stopping < abs(goal))
        if not admissible.any():
            self._spin = self._spin or math.copysign(SPIN, goal.imag)
            return self.actions.choice(self.unwedged(points, 0, self._spin), "no arc is clear")
        self._spin = 0.0

        then = _along(angular / linear, np.minimum(linear * FORESIGHT, abs(goal) / 2))
        off = abs(np.angle((goal - then) * np.exp(-1j * angular * FORESIGHT)))
        worth = HEADING * (1 - off / math.pi) + VELOCITY * linear / self.actions.high[0]
        worth += CLEARANCE * np.minimum(room, abs(goal)) / HORIZON
        best = np.where(admissible, worth, -np.inf).argmax()
        return self.actions.choice((linear[best], angular[best]), f"{room[best]:.1f} m is clear")

    def _window(self, linear: float, angular: float) -> tuple[np.ndarray, np.ndarray]:
        """Return the speed and the turn rate of each command that is within reach."""
        now, reach = np.array([linear, angular]), WINDOW * self.actions.acceleration
        least, greatest = (CRAWL, self.actions.low[1]), self.actions.high
        low, high = np.clip([now - reach, now + reach], least, greatest)
        speeds, turns = np.meshgrid(*map(np.linspace, low, high, (SPEEDS, TURNS)))
        return speeds.ravel(), turns.ravel()

    def _room(self, points: np.ndarray, curvatures: np.ndarray) -> np.ndarray:
        """Return how far the robot, taken for a disc, can go along each arc."""
        radius = self.half_width + PADDING
        points = points[abs(points) < HORIZON + radius]
        lengths = np.minimum(HORIZON, math.pi / np.maximum(abs(curvatures), 1e-6))
        gone = lengths[:, None] * np.linspace(0, 1, PLACES + 1)
        places = _along(curvatures[:, None], gone[:, 1:])
        gaps = abs(places[..., None] - points).min(axis=2, initial=np.inf)
        # What is too near already blocks only an arc that comes nearer still.
        blocked = gaps < abs(points).min(initial=radius)
        return np.where(blocked, gone[:, :-1], lengths[:, None]).min(axis=1)


def _along(curvature: np.ndarray, length: np.ndarray) -> np.ndarray:
    """Return where an arc ends, as x + iy."""
    turned = curvature * length
    return length * np.sinc(turned / math.tau) * np.exp(0.5j * turned)
