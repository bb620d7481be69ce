"""Courses on which the expert practises: physics alone, with a survey's errors on the true map."""

from __future__ import annotations

import itertools
import math
from typing import NamedTuple

import cv2
import numpy as np
from physics import COURSE, STATE, Physics, stances

from understudy.config import load_settings
from understudy.perception.lane.outlook import outlooks
from understudy.perception.lane.relief import CELL, UNIT, Relief, Stance
from understudy.perception.lane.trail import Trails
from understudy.sim.caster import fields, referee
from understudy.sim.caster.chassis import LOWERING, SETTLE
from understudy.sim.caster.model import LENGTH, WIDTH

TASK = load_settings("stepfield").task
TWISTS = np.array([(each.linear, each.angular, each.duration) for each in TASK.actions.values()])
FINISH, HALF_LANE = COURSE[0] * fields.POST + LENGTH / 2, COURSE[1] * fields.POST / 2
STANCE_ERROR, HEIGHT_ERROR = (0.006, 0.005, 0.008, 0.015, 0.015, 0.008), 0.005
GRIPS = (0.88, 1.08)
"""Friction varies from run to run, so that nothing learnt hangs on this physics being exact."""
MARGIN, LURCH = 0.97, 0.15
"""Ending a step at this share of the tipping angle fails, as do so many seconds past the angle."""
TRAPPED = 12
"""Steps with no motion after which a run is not worth the time of seeing out."""
STARTS = [((referee.START,) * 2, 0.1, 0.05), ((-0.8, -0.45), 0.26, 0.17), ((0, 1.5), 0.3, 0.6)]
START_SHARES = (0.7, 0.2, 0.1)
"""As in a trial, on any line before the course, or on it: a range of x, and the most y and yaw."""
MOTION_SCALE, MOTION_MIRROR = (10, 4, 2, 12, 4, 5), (1, 1, 1, -1, -1, -1)
CHUNK = 128
"""So many outlooks are described at once, which keeps the work in the CPU's cache."""


class Outcomes(NamedTuple):
    """What came of each robot's action."""

    ends: np.ndarray
    """1 if the robot crossed, -1 if it failed, else 0."""
    gains: np.ndarray
    """Metres of new ground."""
    motions: np.ndarray
    """Advance, change of pitch, worst tilt, slide, turn and change of roll, scaled to about 1."""


class Practice:
    """Many robots, each of which begins on a new course as soon as its run ends."""

    def __init__(self, robots: int, first_seed: int) -> None:
        self._physics, self._random = Physics(), np.random.default_rng(first_seed)
        self._seeds = itertools.count(first_seed)
        self._heights = np.zeros((robots, *COURSE), np.float32)
        self._states = np.zeros((robots, STATE), np.float32)
        self._grips, self._steps = np.zeros((2, robots))
        self._reliefs: dict[int, Relief] = {}
        self._trails = Trails(self._begin(np.arange(robots)), len(TWISTS))

    def look(self) -> np.ndarray:
        """Return each robot's outlook."""
        places = enumerate(self._trails.now.tolist())
        patches = np.array([self._reliefs[robot].patch(Stance(*at)) for robot, at in places])
        patches += self._random.standard_normal(patches.shape, np.float32) * (HEIGHT_ERROR / UNIT)
        trails = self._trails.vectors((-HALF_LANE, HALF_LANE))
        chunks = (slice(at, at + CHUNK) for at in range(0, len(patches), CHUNK))
        return np.vstack([outlooks(patches[chunk], trails[chunk]) for chunk in chunks])

    def step(self, actions: np.ndarray) -> Outcomes:
        """Have each robot take the action of this number."""
        trails, before, furthest = self._trails, stances(self._states), self._trails.furthest
        worst, seconds_past = self._physics.move(
            self._heights, self._states, TWISTS[actions], TASK.settle, self._grips
        ).T
        after = stances(self._states)
        if not np.isfinite(after).all():
            raise FloatingPointError("the physics has diverged; the same command resumes")
        trails.extend(actions, self._random.normal(after, STANCE_ERROR))
        self._steps += 1

        x, y, _, roll, pitch, turn = (after - before).T
        cos, sin = np.cos(before[:, 5]), np.sin(before[:, 5])
        motions = np.column_stack([cos * x + sin * y, pitch, worst, cos * y - sin * x, turn, roll])
        tilts = abs(after[:, 3:5]) / (referee.TIPPING_ROLL, referee.TIPPING_PITCH)
        failed = (tilts.max(axis=1) > MARGIN) | (seconds_past > LURCH)
        failed |= (trails.idle >= referee.PATIENCE) | (trails.still >= TRAPPED)
        ends = np.where(failed | (self._steps >= TASK.step_limit), -1, after[:, 0] > FINISH)
        outcomes = Outcomes(ends, trails.furthest - furthest, (motions * MOTION_SCALE).clip(-5, 5))
        trails.restart(np.flatnonzero(ends), self._begin(np.flatnonzero(ends)))
        return outcomes

    def _begin(self, robots: np.ndarray) -> np.ndarray:
        """Set some robots down on new courses, and return their stances as sensed."""
        random = self._random
        for robot in robots:
            course = np.random.default_rng([next(self._seeds), 0])
            heights = self._heights[robot] = fields.random_course(course, fields.LEVELS["standard"])
            self._reliefs[robot] = true_relief(random.normal(heights, HEIGHT_ERROR))
            self._states[robot] = starting_state(heights, random)
        self._grips[robots], self._steps[robots] = random.uniform(*GRIPS, len(robots)), 0
        # Tracks that are told to stand still would end the fall before it had begun.
        states, creep = self._states[robots], np.tile([1e-4, 0, SETTLE], (len(robots), 1))
        self._physics.move(self._heights[robots], states, creep, TASK.settle, self._grips[robots])
        self._states[robots] = states
        return random.normal(stances(states), STANCE_ERROR)


def starting_state(heights: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """Return a state that is level, clear of the walls and just above the posts."""
    xs, aside, askew = STARTS[random.choice(len(STARTS), p=START_SHARES)]
    x, y, yaw = random.uniform(*xs), random.uniform(-aside, aside), random.uniform(-askew, askew)
    room = HALF_LANE - (LENGTH * abs(math.sin(yaw)) + WIDTH * math.cos(yaw)) / 2 - LOWERING
    beneath = abs((np.arange(len(heights)) + 0.5) * fields.POST - x) < 0.48
    z = heights[beneath].max(initial=0)
    pose = x, np.clip(y, -room, room), z, math.cos(yaw / 2), 0, 0, math.sin(yaw / 2)
    return np.pad(pose, (0, STATE - len(pose)))


def true_relief(heights: np.ndarray) -> Relief:
    """Return a course as a perfect survey would map it."""
    fine, apron = 0.01, 140
    posts = np.kron(heights, np.ones((round(fields.POST / fine),) * 2)).astype(np.float32)
    padded = np.pad(np.pad(posts, ((apron, apron), (0, 0))), ((0, 0), (0, 1)), mode="edge")
    cells = cv2.resize(padded, None, fx=fine / CELL, fy=fine / CELL, interpolation=cv2.INTER_AREA)
    corner = (CELL / 2 - apron * fine, CELL / 2 - HALF_LANE)
    return Relief.smoothed(cells, corner, (-HALF_LANE, HALF_LANE))
