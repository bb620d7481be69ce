"""A base with a delay and finite brakes among round things, and a lidar, for the obstacle guard."""

import cmath
import json
import math
from collections import deque

import numpy as np

from understudy.config import load_settings
from understudy.control.executor import TICK, Executor
from understudy.control.task import task_for
from understudy.messages import LaserScan, Reading, Snapshot, StepId, header
from understudy.state import Command, Pose2D, RobotState

AXES = {"linear": {"min": -0.3, "max": 0.5}, "angular": {"min": -1.5, "max": 1.5}}
BOX = {"footprint": {"x": [-0.2, 0.2], "y": [-0.15, 0.15]}}


def write_task(folder, task=None, **robot):
    """A user's minimal file: a lidar and a base, with no footprint, braking or odometry."""
    streams = {"scan": {"kind": "scan", "topic": "/scan", "mount": {}}}
    content = {
        "name": "yard",
        **(task or {"action_space": {"type": "twist", "rate": 10, "axes": AXES}}),
        "robot": {"name": "mine", "streams": streams, "base": {"twist": "/cmd_vel"}, **robot},
    }
    (path := folder / "yard.yaml").write_text(json.dumps(content))
    return str(path)


def wall(start, end):
    """Posts that touch, from one place to another, as (centre, radius)."""
    return [(place, 0.05) for place in np.linspace(start, end, int(abs(end - start) / 0.07) + 2)]


ROOM = [(1001.5j, 1000), (-1001.5j, 1000), (1003, 1000)]
"""Walls 1.5 m to each side, and 3 m ahead."""


class Yard:
    """Places are complex numbers. The scanner is an LDS-01 unless it is told otherwise."""

    def __init__(self, things=(), braking=1.0, delay=0.1, wheelbase=None):
        self.things, self.braking, self.wheelbase = list(things), braking, wheelbase
        self.place, self.yaw, self.speed, self.time = 0j, 0.0, 0.0, 100.0
        self.nothing, self.range_min, self.span = 0.0, 0.12, math.tau
        self.covered = lambda angles: False
        self._queue = deque([Command()] * round(delay / TICK))
        self._random = np.random.default_rng(0)

    def drive(self, command, seconds=TICK):
        self._queue.append(command)
        command, change = self._queue.popleft(), self.braking * seconds
        self.speed += np.clip(command.linear - self.speed, -change, change)
        steered = self.wheelbase and self.speed * math.tan(command.steering) / self.wheelbase
        self.yaw += (steered or command.angular) * seconds
        self.place += cmath.rect(self.speed * seconds, self.yaw)
        self.time += seconds

    def seen(self):
        """The things' centres in the base frame, and their radii."""
        centres, radii = np.array(self.things or [(100, 1)]).T
        return (centres - self.place) / cmath.rect(1, self.yaw), radii.real

    def gap(self, half_length=0.2, half_width=0.15):
        centres, radii = self.seen()
        outside = np.maximum([abs(centres.real) - half_length, abs(centres.imag) - half_width], 0)
        return (np.hypot(*outside) - radii).min()

    def scan(self):
        first, step = (0 if self.span == math.tau else -self.span / 2), self.span / 360
        angles = first + step * np.arange(360)
        centres, radii = self.seen()
        along = centres * np.exp(-1j * angles)[:, None]
        inside = radii**2 - along.imag**2
        hits = np.where((inside > 0) & (along.real > 0), along.real - np.sqrt(abs(inside)), np.inf)
        ranges = hits.min(axis=1) + self._random.normal(0, 0.003, 360)
        unseen = (ranges > 3.5) | (ranges < self.range_min) | self.covered(angles)
        ranges = np.where(unseen, self.nothing, ranges).astype(np.float32)
        return LaserScan(
            header(self.time, "laser"), first, angles[-1], step, 0, 0.1, self.range_min, 3.5,
            ranges, np.empty(0, np.float32),
        )  # fmt: skip


class Driven:
    """An executor that drives in a yard, and is shown a reading ten times a second."""

    def __init__(self, task_file, yard, odometry=True, sense=None):
        self.task, self.yard, self.odometry = task_for(load_settings(task_file)), yard, odometry
        self.executor = Executor(self.task, armed=True)
        self.sense = sense or (lambda: {"scan": Reading(yard.scan())})
        self.sent, self.results = [], []

    @property
    def state(self):
        pose = Pose2D(self.yard.place.real, self.yard.place.imag, self.yard.yaw)
        return RobotState(self.yard.time, pose if self.odometry else None)

    def hold(self, values, seconds, driver="policy"):
        """Give one set-point for a time, and return the distance that the base went."""
        start = self.yard.place
        for _ in range(round(10 * seconds)):
            self._begin(values, driver)
            self._ticks()
            self.results.append(self.executor.result)
        return abs(self.yard.place - start)

    def step(self, action, meanwhile=lambda: None):
        self._begin(action, "policy")
        while self.executor.result is None:
            self._ticks()
            meanwhile()
            self.executor.see(self.sense(), self.state)
        return self.executor.result

    def _begin(self, action, driver):
        snapshot = Snapshot(StepId(), self.yard.time, self.sense())
        self.executor.begin(snapshot, driver, self.task.actions.choice(action), self.state)

    def _ticks(self):
        for _ in range(5):
            self.sent.append(self.executor.tick(self.state))
            self.yard.drive(self.sent[-1])
