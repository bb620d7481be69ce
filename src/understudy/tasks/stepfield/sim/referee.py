"""The onlooker of the paper's trials, who sets up a run, rules on it and frees a stuck robot."""

from __future__ import annotations

import itertools
import math

import numpy as np

from understudy.messages import Termination
from understudy.state import Pose2D
from understudy.tasks.stepfield.sim.chassis import Chassis
from understudy.tasks.stepfield.sim.fields import POST
from understudy.tasks.stepfield.sim.model import LENGTH, TIMESTEP

START = -0.85
"""Where a run begins: on the floor, with the first rows in the terrain window."""
PATIENCE, PROGRESS = 25, 0.05
"""A robot is irrevocably stuck after this many steps without gaining this many metres.

In continuous driving, a second counts as a step.
"""
TIPPING_ROLL, TIPPING_PITCH = 0.7, 1.0
STEADY = 0.7
"""The share of the tipping angles within which a person would let go of the robot."""
TRIAL_SPEED, TRIAL_SECONDS, TRIAL_GAIN = 0.15, 4.0, 0.2
"""A freed robot can go on if driving ahead at this speed gains this distance in this time."""
GLANCE = 0.2
"""Seconds between the checks on such a trial."""
DIFFICULT_TRIES = 20


def tipping(chassis: Chassis) -> float:
    """Return the tilt, as a share of that at which the robot is about to roll over."""
    roll, pitch = chassis.tilt
    return max(abs(roll) / TIPPING_ROLL, abs(pitch) / TIPPING_PITCH)


class Referee:
    """Treats every driver alike."""

    def __init__(self, chassis: Chassis, steps_per_second: float = 1) -> None:
        self._chassis, self._patience = chassis, PATIENCE * steps_per_second
        self._furthest, self._idle = START, 0

    def reset(self, random: np.random.Generator, difficult: bool) -> None:
        """Put the robot before the course, or if `difficult`, askew somewhere on it."""
        chassis = self._chassis
        for _ in range(DIFFICULT_TRIES if difficult else 0):
            x, y = (
                random.uniform(0, 0.8 * chassis.length),
                random.uniform(-1, 1) * chassis.half_width,
            )
            chassis.place(Pose2D(x, y, random.choice((-1, 1)) * random.uniform(0.25, 0.7)))
            if tipping(self._chassis) < STEADY:
                break
        else:
            chassis.place(Pose2D(START, random.uniform(-0.1, 0.1), random.uniform(-0.05, 0.05)))
        self._start_counting()

    def judge(self) -> Termination:
        """Rule on the step that has just ended."""
        x = self._chassis.pose.x
        if tipping(self._chassis) > 1:
            return Termination(intervention="tipping")
        if x > self._chassis.length + LENGTH / 2:
            return Termination("success")
        if x >= self._furthest + PROGRESS:
            self._start_counting()
        if self._idle >= self._patience:
            return Termination(intervention="stuck")
        self._idle += 1
        return Termination()

    def free(self) -> None:
        """Point the robot down the lane, at the nearest other place from which it can drive on."""
        x, y, _ = self._chassis.pose
        # The search always ends, at worst on the floor beyond the course.
        shifts = ((ahead, aside) for ahead in itertools.count() for aside in (0, 1, -1))
        inwards = -math.copysign(POST, y)
        places = (
            Pose2D(max(x, START) + ahead * POST, y + aside * inwards, 0.0)
            for ahead, aside in shifts
            if ahead or aside
        )
        self._chassis.place(next(filter(self._can_go_on, places)))
        self._start_counting()

    def _can_go_on(self, place: Pose2D) -> bool:
        self._chassis.place(place)
        if tipping(self._chassis) > STEADY:
            return False
        for _ in range(round(TRIAL_SECONDS / GLANCE)):
            self._chassis.drive(TRIAL_SPEED, 0.0, round(GLANCE / TIMESTEP))
            if tipping(self._chassis) > 1:
                return False
            if self._chassis.pose.x > place.x + TRIAL_GAIN:
                return True
        return False

    def _start_counting(self) -> None:
        self._furthest, self._idle = self._chassis.pose.x, 0
