"""A level 2-D lidar. Metres and radians.

Each obstacle is tried against only the beams that pass near it, which MuJoCo's rays cannot do.
"""

from __future__ import annotations

import math

import numpy as np

from understudy.config.robot import Mount
from understudy.config.simulation import SimulatedLidar
from understudy.errors import UnderstudyError
from understudy.messages import Reading, header
from understudy.perception.geometry import mount_matrix
from understudy.robots.mobile.sim.scene import Obstacles
from understudy.sim import sensors
from understudy.state import Pose2D

LEVEL = math.cos(math.radians(5))
DROPOUT = 0.002
"""The share of beams whose echo is lost."""
NO_RETURN = {"inf": math.inf, "zero": 0.0, "nan": math.nan}


class Lidar:
    """Sweeps at its own rate. A reading is of its last sweep, as on a robot."""

    def __init__(
        self, name: str, options: SimulatedLidar, mount: Mount, base_height: float, noise: float
    ) -> None:
        """`noise` multiplies the ranges' deviation and the share of lost echoes."""
        self._name, self._options, self._noise = name, options, noise
        self._mount = mount_matrix(mount)
        if abs(self._mount[2, 2]) < LEVEL:
            raise UnderstudyError(f"the simulator's lidars are level, and {name!r} is tilted")
        self._height = base_height + mount.xyz[2]
        self._yaw = math.atan2(self._mount[1, 0], self._mount[0, 0])
        self._upright = self._mount[2, 2] > 0
        first, last = options.angles
        self._first = first if self._upright else -last
        self._step = (last - first) / (options.beams - 1)
        self._seen = Obstacles()
        self.restart(0)

    @property
    def reach(self) -> float:
        """How far from the base frame it sees."""
        return self._options.range[1] + math.hypot(*self._mount[:2, 3])

    def restart(self, seed: int) -> None:
        """Begin a run, with noise of its own."""
        self._seed, self._sweeps, self._due = seed, 0, 0.0

    def surround(self, obstacles: Obstacles) -> None:
        """Take the obstacles that later sweeps are to see."""
        self._seen = obstacles.taller_than(self._height)

    def spin(self, time: float, elapsed: float, pose: Pose2D, now: bool = False) -> None:
        """Sweep if a sweep is due, `elapsed` seconds into the run. No beam is cast until `read`."""
        due = elapsed >= self._due - 1e-6
        if due or now:
            self._due = max(self._due + due / self._options.rate, elapsed)
            self._sweep, self._sweeps = (time, pose, self._seen), self._sweeps + 1
            self._reading: Reading | None = None

    def read(self) -> Reading:
        """Return the last sweep as its driver would send it."""
        if self._reading is None:
            options, (time, pose, seen) = self._options, self._sweep
            ranges = self._measure(self._true_ranges(pose, seen))
            stamped = header(time, f"{self._name}_link")
            scan = sensors.laser_scan(stamped, ranges, options.angles, options.range, options.rate)
            self._reading = Reading(scan, self._mount)
        return self._reading

    def _true_ranges(self, pose: Pose2D, seen: Obstacles) -> np.ndarray:
        ahead, left = self._mount[:2, 3].tolist()
        x, y, yaw = pose.compose(Pose2D(ahead, left, self._yaw))
        ranges = cast(seen, Pose2D(x, y, yaw + self._first), self._step, self._options.beams)
        return ranges if self._upright else ranges[::-1]

    def _measure(self, ranges: np.ndarray) -> np.ndarray:
        options, random = self._options, np.random.default_rng([self._seed, 4, self._sweeps])
        ranges = ranges + self._noise * options.noise * random.standard_normal(len(ranges))
        echoed = random.random(len(ranges)) >= self._noise * DROPOUT
        valid = echoed & (ranges >= options.range[0]) & (ranges <= options.range[1])
        return np.where(valid, ranges, NO_RETURN[options.no_return])


def cast(obstacles: Obstacles, first: Pose2D, step: float, count: int) -> np.ndarray:
    """Return how far each of `count` beams goes, or inf. They fan anticlockwise from `first`."""
    ranges = np.full(count, np.inf)
    angles = first.yaw + step * np.arange(count)
    cos, sin = np.cos(angles), np.sin(angles)
    if len(obstacles.cylinders):
        x, y, radius, _ = obstacles.cylinders.T
        x, y = x - first.x, y - first.y
        which, beam = _candidates(x, y, radius, first.yaw, step, count)
        along = x[which] * cos[beam] + y[which] * sin[beam]
        chord = along**2 - (x**2 + y**2 - radius**2)[which]
        np.minimum.at(ranges, beam, np.maximum(along - np.sqrt(np.maximum(chord, 0)), 0))
    if len(obstacles.boxes):
        x, y, yaw, length, width, _ = obstacles.boxes.T
        x, y, c, s = x - first.x, y - first.y, np.cos(yaw), np.sin(yaw)
        which, beam = _candidates(x, y, np.hypot(length, width) / 2, first.yaw, step, count)
        # In each box's own frame, a beam is inside while it is between both pairs of sides.
        middle = np.array([x * c + y * s, y * c - x * s])[:, which]
        half, c, s = np.array([length, width])[:, which] / 2, c[which], s[which]
        direction = np.array([cos[beam] * c + sin[beam] * s, sin[beam] * c - cos[beam] * s])
        with np.errstate(divide="ignore", invalid="ignore"):
            low, high = (middle - half) / direction, (middle + half) / direction
        enters, leaves = np.fmin(low, high).max(axis=0), np.fmax(low, high).min(axis=0)
        enters = np.maximum(enters, 0)
        np.minimum.at(ranges, beam, np.where(enters <= leaves, enters, np.inf))
    return ranges


def _candidates(
    x: np.ndarray, y: np.ndarray, radius: np.ndarray, first: float, step: float, count: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return the circle and the beam of every pair that meet. The beams start at the origin."""
    distance = np.hypot(x, y)
    half = np.where(distance > radius, np.arcsin(radius / np.maximum(distance, radius)), math.pi)
    begins = (np.arctan2(y, x) - half - first) % math.tau
    # A circle's arc may also cover the first beams, a turn earlier.
    begins = np.array([begins, begins - math.tau])
    low = np.maximum(np.ceil(begins / step), 0).astype(int).ravel()
    high = np.minimum((begins + 2 * half) // step + 1, count).astype(int).ravel()
    sizes = np.maximum(high - low, 0)
    which = np.repeat(np.arange(len(sizes)) % len(x), sizes)
    return which, np.arange(len(which)) + np.repeat(low + sizes - sizes.cumsum(), sizes)
