"""One run's start, goal and obstacles, and how a run is scored. Metres, radians, seconds."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from understudy.robots.mobile.sim.scene import Obstacles
from understudy.state import Pose2D
from understudy.tasks.navigate.grid import cost_to_go

TIME_LIMIT = 100.0
CLOCK_STARTS = 0.1
"""How far the robot has moved by then."""
REFERENCE_SPEED = 2.0
LEEWAY = 0.025
"""What a way must leave on each side of a robot that turns on the spot."""
ROOM = 0.2
"""The same at a start or a goal."""
TRIP = (3.0, 9.0)
"""The shortest and the longest way to a goal that `trip` chooses."""


@dataclass(frozen=True, eq=False)
class Course:
    """What one episode is about."""

    start: Pose2D
    goal: tuple[float, float]
    obstacles: Obstacles
    length: float
    """Of the reference path, which only the score may know."""
    name: str = ""
    """If other seeds give the same course."""
    goal_radius: float | None = None
    """How near the robot must truly come. By default, it judges arrival by its own odometry."""

    def score(self, seconds: float) -> float:
        """Return BARN's score of a success: 0.5 at 1 m/s along the reference path, or faster."""
        best = self.length / REFERENCE_SPEED
        return best / min(max(seconds, 2 * best), 8 * best)


def distances(passable: np.ndarray, source: tuple[int, int], cell: float) -> np.ndarray:
    """Return how far every cell is from one, by way of the passable ones; inf if there is none."""
    ends = np.full(passable.shape, np.inf)
    ends[source] = 0
    return cost_to_go(np.where(passable, cell, np.inf), ends)


def trip(
    points: np.ndarray, spare: np.ndarray, obstacles: Obstacles, random: np.random.Generator
) -> Course | None:
    """Return a course from a random start to a goal that can be reached, if that start has one.

    Args:
        points: H×W×2: the middles of square cells.
        spare: H×W: how much room the robot has there to turn on the spot.
    """
    roomy = spare >= ROOM
    if min(roomy.shape) < 2 or not roomy.any():
        return None
    row, column = random.choice(np.argwhere(roomy))
    far = distances(spare >= LEEWAY, (row, column), math.dist(points[0, 0], points[0, 1]))
    # A small room has only short trips.
    shortest = np.clip(far[roomy & np.isfinite(far)].max() / 2, 1, TRIP[0])
    goals = np.argwhere(roomy & (far >= shortest) & (far <= TRIP[1]))
    if not len(goals):
        return None
    goal = tuple(random.choice(goals))
    x, y = points[row, column].tolist()
    start = Pose2D(x, y, random.uniform(-math.pi, math.pi))
    return Course(start, tuple(points[goal].tolist()), obstacles, float(far[goal]))
