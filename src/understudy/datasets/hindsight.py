"""Goals by hindsight: each step is told to go where the robot in fact went a little later."""

from __future__ import annotations

import hashlib
import math
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Iterator

import numpy as np

from understudy.config.loading import with_goal
from understudy.datasets.reader import Episode
from understudy.episode import IMPORTED, Step
from understudy.errors import UnderstudyError
from understudy.messages import header
from understudy.perception.attitude import pose2d
from understudy.perception.goals import goal_reading, no_goal

NEAREST, FURTHEST = 0.2, 4.0
"""Metres of further driving between which a step's goal lies."""
DETOUR, SLACK = 1.3, 0.3
"""The way driven to a goal is at most so many times the straight line, and so many metres more.
A longer one was not meant to get there."""
LOOK_AHEAD = 2000
"""Steps."""
FASTEST = 15.0
"""m/s. A pose that changes faster has jumped, as when odometry is reset."""


@dataclass(frozen=True)
class HindsightEpisode(Episode):
    """An episode whose `goal` stream is made from its odometry, in place of any that it has.

    The steps from which the robot went nowhere, such as the last few, have no goal.
    """

    every_step: bool = False
    """Whether the steps that have no goal are read too."""

    @property
    def digest(self) -> str:
        return hashlib.sha256(f"{super().digest} hindsight {self.every_step}".encode()).hexdigest()

    def steps(self) -> Iterator[Step]:
        stamps, poses = _path(super().steps())
        seed = int(self.recorded_digest[:8], 16)  # So that an edit changes no goal.
        goals = later_places(stamps, poses, np.random.default_rng(seed))
        for step, pose, goal in zip(super().steps(), poses, goals):
            snapshot, lacking = step.snapshot, np.isnan(goal[0])
            if lacking and not self.every_step:
                continue
            stamp = header(snapshot.stamp, "odom")
            reading = no_goal(stamp) if lacking else goal_reading(stamp, goal, pose)
            readings = {**snapshot.readings, "goal": reading}
            yield replace(step, snapshot=replace(snapshot, readings=readings))


def with_hindsight(episode: Episode, every_step: bool = False) -> Episode:
    """Return an episode as one of driving to goals, or raise if it has no odometry."""
    settings = episode.header.settings
    if "odometry" not in settings.robot.streams:
        raise UnderstudyError(
            f"{episode.path}: goals by hindsight need an odometry stream; import the bags into a "
            "new folder with --topic odometry=TOPIC"
        )
    revised = replace(episode.header, settings=with_goal(settings))
    return HindsightEpisode(**{**vars(episode), "header": revised, "every_step": every_step})


def with_goals(episode: Episode, every_step: bool = False) -> Episode:
    """Return an episode as it is if it has goals of its own, and else with those of hindsight."""
    own = "goal" in episode.header.settings.robot.streams and IMPORTED not in episode.header.tags
    return episode if own else with_hindsight(episode, every_step)


def later_places(stamps: np.ndarray, poses: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """Return a goal's x and y for each of N×3 poses, or NaN if the robot went nowhere from it."""
    places = poses[:, :2]
    moves = np.hypot(*np.diff(places, axis=0, prepend=places[:1]).T)
    jumps = ~(moves <= FASTEST * np.diff(stamps, prepend=stamps[:1]).clip(0, 0.2) + NEAREST)
    driven = np.cumsum(np.where(jumps, 2 * FURTHEST, moves))
    ends = np.searchsorted(driven, driven + FURTHEST, "right")
    goals = np.full(places.shape, math.nan)
    for row, end in enumerate(ends.tolist()):
        later = slice(row, min(end, row + LOOK_AHEAD))
        way, line = driven[later] - driven[row], np.hypot(*(places[later] - places[row]).T)
        direct = np.flatnonzero((line >= NEAREST) & (way <= DETOUR * line + SLACK))
        if len(direct):
            # Even in distance, so that a place where the robot waited is no likelier than another.
            wanted = random.uniform(way[direct[0]], way[direct[-1]])
            goals[row] = places[later][direct[np.abs(way[direct] - wanted).argmin()]]
    return goals


def _path(steps: Iterator[Step]) -> tuple[np.ndarray, np.ndarray]:
    """Return N stamps and N×3 poses. A pose is NaN if it is unknown, or the robot was moved."""
    rows = []
    for step in steps:
        pose = (math.nan,) * 3
        with suppress(UnderstudyError):
            if step.action or not step.intervention:
                pose = pose2d(step.snapshot["odometry"].message)
        rows.append((step.snapshot.stamp, *pose))
    table = np.reshape(rows, (-1, 4))
    return table[:, 0], table[:, 1:]
