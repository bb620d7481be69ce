"""One lap of a seeded track, and the onlooker who judges it."""

from __future__ import annotations

import math

import numpy as np

from understudy.messages import Termination
from understudy.robots.mobile.sim.scene import Obstacles, Scene
from understudy.robots.mobile.sim.world import WheeledWorld
from understudy.state import Pose2D
from understudy.tasks.follow.options import Track
from understudy.tasks.follow.sim import tracks

OFF_TRACK = 0.15
"""Metres from the tape's middle to the base frame, past which the robot is put back."""
START_ERROR, DIFFICULT_START_ERROR = (0.02, 0.1), (0.05, 0.25)
"""The most metres beside the tape, and radians off its direction, at the start."""
SEARCH = np.arange(-100, 101)
"""The points before and after the last that the robot may have reached. So no short cut counts."""
MOVED_ON = 10
"""How many points further on a robot is put back, so that no spot can hold it for ever."""


class TrackWorld(WheeledWorld):
    """A room with a loop of tape. A run succeeds after one lap."""

    def scene(self, seed: int, difficult: bool) -> Scene:
        random = np.random.default_rng(seed)
        self.track = tracks.random_track(random)
        """N×2 points along the tape's middle, from the start."""
        self._reached = 0
        width = Track.required(self.settings).tape_width
        floor = tracks.taped_floor(random, self.track, width)
        left, yaw = random.uniform(-1, 1, 2) * (DIFFICULT_START_ERROR if difficult else START_ERROR)
        half = max(tracks.SIDE / 2, tracks.EXTENT + self.chassis.radius + 0.35)
        room = Obstacles.room((-half, half), (-half, half))
        return Scene(self._on_tape().compose(Pose2D(0, left, yaw)), room, floor)

    def judge(self) -> Termination:
        near = self._reached + SEARCH
        distances = np.hypot(*(self.track[near % len(self.track)] - self.pose[:2]).T)
        if distances.min() > OFF_TRACK:
            return Termination(intervention="left the track")
        self._reached = int(near[distances.argmin()])
        return Termination("success" if self._reached >= len(self.track) else "")

    def intervene(self) -> None:
        """Put the robot back on the tape, just past where it left."""
        self._reached += MOVED_ON
        self.place(self._on_tape())

    def _on_tape(self) -> Pose2D:
        here, then = self.track.take([self._reached, self._reached + 1], axis=0, mode="wrap")
        (x, y), (along_x, along_y) = here, then - here
        return Pose2D(x, y, math.atan2(along_y, along_x))
