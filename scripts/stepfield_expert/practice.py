"""Courses on which the expert practises: physics alone, with a survey's errors on the true map."""

from __future__ import annotations

import math
from typing import Iterator, NamedTuple

import cv2
import numpy as np

from understudy.config import load_settings
from understudy.perception.lane.relief import CELL, Relief, Stance
from understudy.perception.lane.trail import Trail
from understudy.robots.state import Pose2D
from understudy.sim.caster import fields, referee
from understudy.sim.caster.chassis import Chassis
from understudy.sim.caster.model import LENGTH, TIMESTEP

TASK = load_settings("stepfield").task
STANCE_ERROR = (0.006, 0.005, 0.008, 0.015, 0.015, 0.008)
HEIGHT_ERROR = 0.005
HORIZON = 1.2
"""A failure counts 1/e as much for each so many metres of new ground before it."""
MARGIN = 0.97
"""The share of the tipping angle that counts as tipping, since the IMU errs."""
TRAPPED = 12
"""Steps with no motion after which a run is not worth the time of seeing out."""
RETRIES = 2
STARTS = [((referee.START,) * 2, 0.1, 0.03), ((-0.7, -0.4), 0.26, 0.1), ((0, 1.6), 0.3, 0.3)]
START_SHARES = (0.45, 0.43, 0.12)
"""Each start is a range of x, the greatest offset in y, and the spread of the heading."""
MOTION_SCALE, MOTION_MIRROR = (10, 4, 2, 12, 4, 5), (1, 1, 1, -1, -1, -1)


class Outcome(NamedTuple):
    """What came of one action."""

    end: int
    """1 if the robot crossed, -1 if it failed, else 0."""
    weight: float
    """How much a later failure still counts."""
    motion: np.ndarray
    """Gain, change of pitch, worst tilt, slide, turn and change of roll, scaled to about 1."""


class Practice:
    """Endless runs. A failed one is wound back a little and tried again, to learn from."""

    def __init__(self, random: np.random.Generator, seeds: Iterator[int]) -> None:
        self._random, self._seeds = random, seeds
        self._chassis = Chassis(fields.FIELDS * fields.SIDE, fields.SIDE)
        self.crossed: list[bool] = []
        """For each course, at the first try."""
        self._begin()

    def look(self) -> tuple[np.ndarray, np.ndarray]:
        """Return the patch of ground and the trail's vector."""
        patch = self._relief.patch(self.trail.stances[-1])
        return patch, self.trail.vector(self._relief.walls, len(TASK.actions))

    def step(self, index: int, timestep: float) -> Outcome:
        """Take an action. A longer `timestep` than the simulator's is rougher, and quicker."""
        chassis, action = self._chassis, list(TASK.actions.values())[index]
        self._past.append((chassis.data.qpos.copy(), chassis.data.qvel.copy(), self.trail))
        chassis.model.opt.timestep = timestep
        before, furthest, tilts = self._truth(), self.trail.furthest, []
        for share, seconds in [(1, action.duration / 5)] * 5 + [(0, TASK.settle)]:
            chassis.drive(share * action.linear, share * action.angular, round(seconds / timestep))
            tilts.append(referee.tipping(chassis))
        self.trail = trail = self.trail.then(index, self._sense())

        x, y, _, roll, pitch, yaw = np.subtract(self._truth(), before)
        cos, sin = math.cos(before.yaw), math.sin(before.yaw)
        turn = math.remainder(yaw, math.tau)
        motion = cos * x + sin * y, pitch, max(tilts), cos * y - sin * x, turn, roll
        tipped = tilts[-1] > MARGIN or sum(tilt > 1 for tilt in tilts) > 1
        stuck = trail.idle >= referee.PATIENCE or trail.still >= TRAPPED
        end = -1 if tipped or stuck else int(chassis.pose.x > chassis.length + LENGTH / 2)
        if end:
            self._go_on(end > 0, stuck)
        weight = math.exp((furthest - trail.furthest) / HORIZON)
        return Outcome(end, weight, np.multiply(motion, MOTION_SCALE))

    def _go_on(self, crossed: bool, stuck: bool) -> None:
        if self._retries == RETRIES:
            self.crossed.append(crossed)
        if crossed or not self._retries:
            return self._begin()
        back = self._random.integers(1, 8)
        if stuck and self._random.random() < 0.7:
            back += self.trail.idle
        data, kept = self._chassis.data, max(len(self._past) - back, 0)
        data.qpos, data.qvel, self.trail = self._past[kept]
        self._past, self._retries = self._past[:kept], self._retries - 1
        return None

    def _begin(self) -> None:
        """Start as a trial does, on any line before the course, or somewhere on it."""
        random, chassis = self._random, self._chassis
        course = np.random.default_rng([next(self._seeds), 0])
        heights = fields.random_course(course, fields.LEVELS["standard"])
        chassis.lay(heights)
        chassis.model.opt.timestep = TIMESTEP
        xs, aside, askew = STARTS[random.choice(len(STARTS), p=START_SHARES)]
        for _ in range(referee.DIFFICULT_TRIES):
            x, y = random.uniform(*xs), random.uniform(-aside, aside)
            chassis.place(Pose2D(x, y, random.normal(0, askew)))
            if referee.tipping(chassis) < referee.STEADY:
                break
        self._relief = true_relief(heights + random.normal(0, HEIGHT_ERROR, heights.shape))
        self.trail, self._retries = Trail.start(self._sense()), RETRIES
        self._past: list[tuple[np.ndarray, np.ndarray, Trail]] = []

    def _truth(self) -> Stance:
        chassis = self._chassis
        return Stance(*chassis.data.qpos[:3].tolist(), *chassis.tilt, chassis.pose.yaw)

    def _sense(self) -> Stance:
        return Stance(*self._random.normal(self._truth(), STANCE_ERROR).tolist())


def true_relief(heights: np.ndarray) -> Relief:
    """Return a course as a perfect survey would map it."""
    fine, apron = 0.01, 140
    posts = np.kron(heights, np.ones((round(fields.POST / fine),) * 2)).astype(np.float32)
    padded = np.pad(np.pad(posts, ((apron, apron), (0, 0))), ((0, 0), (0, 1)), mode="edge")
    cells = cv2.resize(padded, None, fx=fine / CELL, fy=fine / CELL, interpolation=cv2.INTER_AREA)
    half = heights.shape[1] * fields.POST / 2
    return Relief.smoothed(cells, (CELL / 2 - apron * fine, CELL / 2 - half), (-half, half))
