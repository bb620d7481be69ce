"""How a continuous run was driven: how long, how far, how smoothly, and what it touched."""

from __future__ import annotations

import math
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Iterator

from understudy.sim.world import GroundTruth, Observed, World
from understudy.state import Pose2D


@dataclass(frozen=True)
class Measures:
    """One run's figures."""

    seconds: float
    metres: float
    angular_acceleration: float
    """The root mean square, in rad/s², of the change in the body's turn rate from step to step."""
    contacts: int | None = None
    """None if the world cannot tell."""
    score: float | None = None
    scene: str = ""
    """As in `GroundTruth`."""


class Meter:
    """Adds up the steps of one run. A robot that is set back on its way has not driven there."""

    def __init__(self, world: World) -> None:
        self._world = world
        self._observed = world if isinstance(world, Observed) else None
        self._seconds = self._metres = self._squares = 0.0
        self._changes = 0
        self._turn_rate: float | None = None

    @contextmanager
    def step(self) -> Iterator[None]:
        """Take in whatever the robot does meanwhile."""
        began, start = self._world.state().time, self._truth().pose
        yield
        elapsed, end = self._world.state().time - began, self._truth().pose
        if elapsed <= 0:
            return
        turn_rate = math.remainder(end.yaw - start.yaw, math.tau) / elapsed
        if self._turn_rate is not None:
            self._squares += ((turn_rate - self._turn_rate) / elapsed) ** 2
            self._changes += 1
        self._seconds += elapsed
        self._metres += math.dist(start[:2], end[:2])
        self._turn_rate = turn_rate

    def restart(self) -> None:
        """Note that the robot was repositioned, which is no jolt of the driver's making."""
        self._turn_rate = None

    def measures(self) -> Measures:
        """Return the figures so far."""
        truth, roughness = self._truth(), math.sqrt(self._squares / max(self._changes, 1))
        return Measures(
            self._seconds, self._metres, roughness, truth.contacts, truth.score, truth.scene
        )

    def _truth(self) -> GroundTruth:
        if self._observed:
            return self._observed.ground_truth()
        return GroundTruth(self._world.state().pose or Pose2D(0, 0, 0))
