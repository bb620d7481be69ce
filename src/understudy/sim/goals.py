"""The `goal` stream in one process, where there is no tf and nobody to send a goal."""

from __future__ import annotations

from typing import NoReturn

from understudy.config import Settings
from understudy.config.goal import Goal
from understudy.control.goals import GoalTracker, frame_of
from understudy.errors import UnderstudyError
from understudy.messages import Reading
from understudy.perception.goals import goal_offset
from understudy.sim.world import World


class SimulatedGoals:
    """The task's waypoints, or else the goal that the world sets."""

    def __init__(self, world: World, settings: Settings) -> None:
        self._world, self._settings, self._options = world, settings, Goal.required(settings)
        self._tracker = GoalTracker(settings, _NoTf(), _refuse)

    def reading(self, episode: str) -> Reading:
        """Return the goal for a step of an episode, or raise if the robot would wait for ever."""
        if not self._options.waypoints:
            reading = self._world.read("goal")
            if not goal_offset(reading):
                raise UnderstudyError(
                    f"the simulator sets no goal in task {self._settings.task.name}, and one can "
                    "be sent only under roslaunch; give the task goal.waypoints"
                )
            return reading
        odometry, frame = self._world.read("odometry"), self._options.frame
        known = frame_of(odometry), self._settings.robot.base_frame
        if frame and frame.lstrip("/") not in known:
            raise UnderstudyError(
                f"goal.frame: the simulator has no frame {frame!r}, only {' and '.join(known)}"
            )
        return self._tracker.reading(episode, odometry, self._world.state().time)


class _NoTf:
    def between(self, frame: str, target: str, since: float = 0.0) -> None:
        return None

    def ancestry(self, frame: str) -> list[str]:
        return [frame]


def _refuse(why: str) -> NoReturn:
    raise UnderstudyError(f"not driving to the waypoints: {why}")
