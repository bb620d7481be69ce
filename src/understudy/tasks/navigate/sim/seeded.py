"""Courses built from a seed: lanes of clutter, and furnished rooms. Metres and radians."""

from __future__ import annotations

import math

import numpy as np
from scipy import ndimage

from understudy.robots.mobile.sim.scene import WALL_HEIGHT, WALL_THICKNESS, Obstacles
from understudy.state import Pose2D
from understudy.tasks.navigate.sim.course import LEEWAY, ROOM, Course, distances, trip

ROOMS = 0.25
"""The share of the courses that are rooms."""
POST = 0.075
"""The radius of a lane's posts, which stand shoulder to shoulder on a grid."""
FILL, DIFFICULT_FILL = (0.14, 0.31), (0.24, 0.32)
"""The share of a lane's cells that the cellular automaton starts with."""
NEIGHBOURS = np.array([[1, 1, 1], [1, 0, 1], [1, 1, 1]])
CELL = 0.1
"""Of the grid on which a way through a room is found."""
JACKAL = 1 / 3
"""The radius of the robot for which the sizes here are given. They grow for a larger one."""


def seeded_course(seed: int, difficult: bool, radius: float) -> Course:
    """Return a course that a robot of this turning radius can drive."""
    random, scale = np.random.default_rng([seed, *b"course"]), max(radius / JACKAL, 1)
    if not difficult and random.random() < ROOMS:
        return _room(random, radius, scale)
    return _lane(random, random.uniform(*DIFFICULT_FILL if difficult else FILL), radius, scale)


def _lane(random: np.random.Generator, fill: float, radius: float, scale: float) -> Course:
    """Return a walled lane along x, with a stretch of clutter between the start and the goal."""
    post, passes = POST * scale, random.integers(2, 5)
    # In posts: the lane's width, then the lengths along it.
    width, behind, run_up, depth, beyond = random.integers((26, 5, 6, 26, 8), (35, 21, 16, 35, 24))
    first = behind + run_up
    # Paths are found on a grid of half a post, so that one can keep to the middle of any gap.
    inset = math.ceil((radius + ROOM + 2 * post) / post)
    start, goal = (
        (2 * int(along), int(random.triangular(inset, width - 1, 2 * width - 2 - inset)))
        for along in (behind, first + depth + beyond)
    )
    while True:
        posts = np.zeros((first + depth, width), bool)
        posts[0] = posts[:, [0, -1]] = True
        posts[first:, 1:-1] = _clutter(random, (depth, width - 2), fill, passes)
        empty = np.ones((goal[0] + 1, 2 * width - 1), bool)
        empty[: 2 * len(posts) : 2, ::2] = ~posts
        passable = post * (ndimage.distance_transform_edt(empty) - 1) >= radius + LEEWAY
        regions, _ = ndimage.label(passable)
        if regions[start] == regions[goal]:
            break
        fill *= 0.998  # So that the search ends.
    sizes = np.tile((post, WALL_HEIGHT), (posts.sum(), 1))
    obstacles = Obstacles(np.hstack([2 * post * np.argwhere(posts), sizes]))
    heading = random.normal(0, 0.2) if random.random() < 0.8 else random.uniform(-math.pi, math.pi)
    return Course(
        Pose2D(post * start[0], post * start[1], heading),
        (post * goal[0], post * goal[1]),
        obstacles,
        float(distances(passable, start, post)[goal]),
    )


def _clutter(
    random: np.random.Generator, shape: tuple[int, int], fill: float, passes: int
) -> np.ndarray:
    """Return which cells have a post. As in BARN, crowded cells fill and lonely ones empty."""
    posts = random.random(shape) < fill
    for _ in range(passes):
        walled = np.pad(posts, ((0, 0), (1, 1)), constant_values=True).astype(int)
        crowd = ndimage.convolve(walled, NEIGHBOURS, mode="constant")[:, 1:-1]
        posts = (crowd > 4) | (posts & (crowd > 1))
    return posts


def _room(random: np.random.Generator, radius: float, scale: float) -> Course:
    """Return a room with boxes, legs and pillars, and a wall across it that has a doorway."""
    while True:
        length, width = scale * random.uniform((6, 3), (9, 7))
        things = round(random.uniform(0.1, 0.3) * length * width / scale**2)
        tall = np.full(things, WALL_HEIGHT)
        radii = scale * 0.02 * 15 ** random.random(things)
        sides = scale * random.uniform((0.3, 0.2), (1.4, 0.6), (things, 2))
        legs, boxes = random.uniform(0, (length, width), (2, things, 2))
        obstacles = Obstacles(
            np.column_stack([legs, radii, tall]),
            np.column_stack([boxes, random.uniform(0, math.pi, things), sides, tall]),
        )
        obstacles += Obstacles.room((0, length), (0, width))
        if random.random() < 0.5:
            obstacles += _partition(random, length, width, scale)
        points = np.moveaxis(np.mgrid[0:length:CELL, 0:width:CELL], 0, -1)
        spare = obstacles.clearance(points).reshape(points.shape[:2]) - radius
        if course := trip(points, spare, obstacles, random):
            return course


def _partition(random: np.random.Generator, length: float, width: float, scale: float) -> Obstacles:
    x, door = length * random.uniform(0.3, 0.7), scale * random.uniform(0.8, 1.3)
    left = (width - door) * random.uniform(0.2, 0.8)
    pieces = (0, left), (left + door, width)
    return Obstacles(
        boxes=[(x, (a + b) / 2, 0, WALL_THICKNESS, b - a, WALL_HEIGHT) for a, b in pieces]
    )
