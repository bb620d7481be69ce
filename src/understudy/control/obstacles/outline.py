"""A robot's outline, and how far it can follow a path before it meets something."""

from __future__ import annotations

import math
from typing import Iterable, NamedTuple

import numpy as np

from understudy.config.footprint import Footprint
from understudy.config.robot import Robot
from understudy.perception.geometry import in_boxes

GUESSED_RADIUS, SENSOR_PADDING = 0.3, 0.1
"""With no footprint, a robot is taken for a circle this large, and this far past its sensors."""
SKIN = 0.02
"""A return that lies deeper than this within the footprint is the robot itself."""
SIDE_SHARE = 0.1
"""The share of the clearance that is also kept at the sides, where a robot must pass closely."""
TAPER = 0.05
"""Metres from each corner inwards over which the clearance ahead grows to its full size."""
IN_VIEW, CAMERA_TAPER = 0.4, 0.01
"""The least clearance ahead with no lidar, and its taper. Nearer, a camera sees nothing go away."""
ROUNDING = 1e-6
LEAST_POSES, MOST_POSES = 14, 100
"""How many poses along an arc are tried."""
LEAD_POSES = np.array([0, 0.5, 1])


class Arc(NamedTuple):
    """A motion: so many metres ahead, and radians to the left, for each unit of its length."""

    ahead: float
    turn: float
    length: float

    def poses(self, shares: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the base's place and facing at some shares of the length."""
        facings = np.exp(1j * self.turn * self.length * shares)
        if abs(self.turn) < ROUNDING:
            return self.ahead * self.length * shares + 0j, facings
        return (facings - 1) * (self.ahead / (1j * self.turn)), facings


class Outline:
    """A footprint in the base frame, with the clearance that is kept around it."""

    def __init__(self, robot: Robot, sensors: Iterable[complex] = ()) -> None:
        """With no footprint, it is a circle around the robot's `body` and these sensors' places."""
        self._body, self._is_guess = robot.body, robot.footprint is None
        self.clearance = robot.safety.clearance
        has_lidar = any(stream.kind == "scan" for stream in robot.streams.values())
        self._ahead = self.clearance if has_lidar else max(self.clearance, IN_VIEW)
        self._taper = TAPER if has_lidar else CAMERA_TAPER
        footprint = robot.footprint or _guess(robot, sensors)
        radius = self._radius = footprint.radius or 0.0
        x, y = footprint.x or (-radius, radius), footprint.y or (-radius, radius)
        self._centre = complex(sum(x), sum(y)) / 2
        self._half = complex(x[1] - x[0], y[1] - y[0]) / 2
        self.height = footprint.height
        self._thickness = 2 * min(self._half.real, self._half.imag)
        self.reach = radius or math.hypot(max(map(abs, x)), max(map(abs, y)))
        """The distance of its furthest point from the base frame."""
        self.margin = self.reach + self._ahead
        """The same, with the clearance."""

    def is_own(self, points: np.ndarray) -> np.ndarray:
        """Return which of N×3 points are the robot itself. A guessed footprint hides nothing."""
        own = in_boxes(points.T, self._body)
        return own if self._is_guess else own | (self._gaps(on_floor(points)) < -SKIN)

    def touches(self, places: np.ndarray) -> np.ndarray:
        """Return which places are within the outline, or the clearance at its sides."""
        return self._gaps(places) < SIDE_SHARE * self.clearance

    def room(self, places: np.ndarray, lead_in: Arc, arc: Arc) -> float:
        """Return how much of an arc's length is clear of obstacles, after a lead-in to it."""
        count = min(LEAST_POSES + int(4 * arc.length / self._thickness), MOST_POSES)
        shares = (np.arange(count + 1) / count) ** 2  # Evenly spaced in the speeds that they allow.
        (path, facings), (later, turned) = lead_in.poses(LEAD_POSES), arc.poses(shares[1:])
        path = np.concatenate([path, path[-1] + facings[-1] * later])
        facings = np.concatenate([facings, facings[-1] * turned])
        middle = path[-1] / 2
        near = abs(places - middle) < abs(path - middle).max() + self.margin
        seen = (places[near] - path[:, None]) * facings.conj()[:, None]
        blocked = self._first_blocked(seen, arc.ahead)
        if blocked is None:
            return arc.length
        return arc.length * float(shares[max(blocked - len(LEAD_POSES), 0)])

    def _first_blocked(self, seen: np.ndarray, leading: float) -> int | None:
        """Return the first of K poses that is blocked, given N points as each sees them: K×N.

        The first pose is the present one. What is within the clearance there blocks only a pose
        that brings it nearer still, so the robot can always back away.

        Args:
            leading: How much of the motion is along the x axis: 1 forward, 0 on the spot, -1 back.
        """
        gaps, side = self._gaps(seen), SIDE_SHARE * self.clearance
        kept = leading * self._ahead if leading > 0 else -leading * self.clearance
        along = math.copysign(1, leading) * (seen.real - self._centre.real)
        aside = abs(seen.imag - self._centre.imag)
        if self._radius:
            ahead = np.hypot(along - along.clip(0, kept), aside) < self._radius
        else:
            beyond, share = along - self._half.real, (self._half.imag + side - aside) / self._taper
            ahead = (beyond > 0) & (beyond < kept * np.minimum(share, 1))
        blocked = ((ahead | (gaps < side)) & (gaps < gaps[0] - ROUNDING)).any(axis=1)
        return int(blocked.argmax()) if blocked.any() else None

    def _gaps(self, points: np.ndarray) -> np.ndarray:
        """Return how far outside the footprint each point lies. Inside, it is negative."""
        if self._radius:
            return abs(points) - self._radius
        points = points - self._centre
        return np.maximum(abs(points.real) - self._half.real, abs(points.imag) - self._half.imag)


def on_floor(points: np.ndarray) -> np.ndarray:
    """Return the places on the floor of N×3 points."""
    return points[:, 0] + 1j * points[:, 1]


def _guess(robot: Robot, sensors: Iterable[complex]) -> Footprint:
    corners = [math.hypot(x, y) for box in robot.body for x in box.x for y in box.y]
    radius = max([GUESSED_RADIUS, *corners, *(abs(place) + SENSOR_PADDING for place in sensors)])
    return Footprint.model_construct(radius=radius)
