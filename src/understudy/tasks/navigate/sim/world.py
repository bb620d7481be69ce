"""A wheeled robot on a course, judged by the rules of the BARN challenge."""

from __future__ import annotations

import math
from pathlib import Path
from typing import Callable, Literal

from understudy.config import Settings
from understudy.config.goal import Goal
from understudy.config.loading import is_file_name
from understudy.errors import UnderstudyError
from understudy.messages import Reading, Termination, header
from understudy.perception.goals import goal_reading
from understudy.robots.mobile.sim.scene import Scene
from understudy.robots.mobile.sim.world import WheeledWorld
from understudy.sim.world import GroundTruth
from understudy.state import Command, Pose2D
from understudy.tasks.navigate.options import Navigation
from understudy.tasks.navigate.sim.barn import BarnCourses
from understudy.tasks.navigate.sim.course import CLOCK_STARTS, TIME_LIMIT, Course
from understudy.tasks.navigate.sim.mapped import MapCourses
from understudy.tasks.navigate.sim.seeded import seeded_course

RunOutcome = Literal["", "success", "failure"]
Courses = Callable[[int, bool, float], Course]
"""From a seed, whether it is to be difficult, and the robot's turning radius."""


class NavigateWorld(WheeledWorld):
    """A contact ends the run. The goal is fixed in the odometry frame, so drift counts."""

    def __init__(self, settings: Settings, perturbed: bool = False) -> None:
        super().__init__(settings, perturbed)
        navigation, goal = Navigation.required(settings), Goal.required(settings)
        self._courses, self._tolerance = _courses(navigation.worlds), goal.tolerance
        self._sets_goals = navigation.goals == "seeded" and not goal.waypoints

    def scene(self, seed: int, difficult: bool) -> Scene:
        self.course = self._courses(seed, difficult, self.chassis.radius)
        self._seconds = 0.0
        """On the clock, which stops with the outcome."""
        self._outcome: RunOutcome = ""
        self._helped = False
        return Scene(self.course.start, self.course.obstacles)

    def advance(self, command: Command, seconds: float) -> None:
        super().advance(command, seconds)
        if self._outcome:
            return
        if self._seconds or math.dist(self.pose[:2], self.course.start[:2]) >= CLOCK_STARTS:
            self._seconds += seconds
        if self.contacts:
            self._outcome = "failure"
        elif self._sets_goals:
            self._outcome = self._outcome_of_course()

    def intervene(self) -> None:
        super().intervene()
        self._helped = True

    def read(self, stream: str) -> Reading:
        if stream == "goal" and self._sets_goals:
            return goal_reading(header(self.time, "odom"), self.course.goal, self._odometry())
        return super().read(stream)

    def judge(self) -> Termination:
        return Termination(self._outcome)

    def ground_truth(self) -> GroundTruth:
        if not self._sets_goals:
            return super().ground_truth()
        won = self._outcome == "success" and not self._helped
        score = self.course.score(self._seconds) if won else 0.0
        return GroundTruth(self.pose, self.contacts, score, self.course.name)

    def _outcome_of_course(self) -> RunOutcome:
        goal, radius = self.course.goal, self.course.goal_radius
        if self._seconds >= TIME_LIMIT:
            return "failure"
        if radius and math.dist(self.pose[:2], goal) <= radius:
            return "success"
        if math.dist(self._odometry()[:2], goal) <= self._tolerance:
            return "failure" if radius else "success"  # The robot will go no further.
        return ""

    def _odometry(self) -> Pose2D:
        pose = self.state().pose
        assert pose is not None
        return pose


def _courses(worlds: str | None) -> Courses:
    if worlds is None:
        return seeded_course
    path = Path(worlds)
    if path.is_dir():
        return BarnCourses(path)
    if is_file_name(worlds):
        return MapCourses(path)
    what = "neither a folder of BARN's files nor a map's YAML file" if path.exists() else "missing"
    raise UnderstudyError(f"worlds: {path} is {what}")
