"""What a task adds to the loop. All but `world` works from sensors alone, and so on hardware."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar, Generator, Tuple

from understudy.actions import action_space
from understudy.actions.motions import Motion
from understudy.config import Settings
from understudy.config.goal import Goal
from understudy.errors import UnderstudyError
from understudy.messages import ActionResult, Choice, Snapshot, Termination
from understudy.perception.goals import is_within
from understudy.policies.policy import Policy
from understudy.registry import Plugin
from understudy.state import RobotState

if TYPE_CHECKING:
    from understudy.sim.world import World

Reset = Generator[Choice, Tuple[ActionResult, Snapshot], None]
"""Yields a choice for `Task.motion`, and is sent its result and the observation that followed."""


@dataclass(frozen=True)
class RecoveryNoise:
    """How `collect` disturbs a continuous task's expert. Its labels stay as it gave them."""

    deviations: tuple[float, ...]
    """On each axis, in the axis's unit."""
    seconds: float = 0.5
    """How long a disturbance lasts: its correlation time."""


class Task(Plugin):
    """Plain driving, judged by the operator. Other tasks override what they have more of."""

    group: ClassVar[str] = "task"
    name: ClassVar[str] = "drive"
    special_actions: ClassVar[tuple[str, ...]] = ()
    """The actions that `motion` carries out, which a task file marks `special`."""
    two_part_actions: ClassVar[tuple[str, ...]] = ()
    """Special actions that pause for a second observation, and go on with `second_part`."""
    backs_off_from_bumps: ClassVar[bool] = False
    """Whether the expert and the resets, which run unattended, may back off and carry on."""
    resets_itself: ClassVar[bool] = False
    """Whether `reset` sets up the next episode, with no help from a person or the simulator."""
    pretrained: ClassVar[Path | None] = None
    """The model file that `pretrained` stands for."""
    recovery_noise: ClassVar[RecoveryNoise | None] = None

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.actions = action_space(settings)

    def motion(self, choice: Choice, snapshot: Snapshot, state: RobotState) -> Motion | None:
        """Return the motion of a special action or of a reset's, and None for any other."""
        return None

    def second_part(self, first: Snapshot, second: Snapshot) -> Choice:
        """Return how a two-part action goes on, as a choice for `motion` like those of a reset."""
        raise NotImplementedError

    def expert(self) -> Policy:
        """Return the task's scripted demonstrator."""
        raise UnderstudyError(f"task {self.settings.task.name} has no scripted expert")

    def judge(self, snapshot: Snapshot, previous: ActionResult | None) -> Termination:
        """Say whether the episode is over, from an observation and the action before it.

        By default it is a success on arrival at the goal, if the task has one.
        """
        goal = Goal.of(self.settings)
        arrived = goal and is_within(snapshot["goal"], goal.tolerance)
        return Termination("success" if arrived else "")

    def reset(self, snapshot: Snapshot, seed: int, first: bool) -> Reset:
        """Set up the next episode, or raise UnderstudyError if the run cannot go on.

        `first` is set before a run's first episode, when nothing is known of the robot's pose.
        """
        yield from ()

    def world(self, perturbed: bool = False) -> World:
        """Return a new simulator: by default, the one that a section of the task describes."""
        for section in self.settings.task.sections:
            if world := section.world(self.settings, perturbed):
                return world
        raise UnderstudyError(
            f"there is no simulator for task {self.settings.task.name}; drive a robot with "
            "sim:=false, or score a model on recordings with `understudy evaluate MODEL --on DIR`"
        )


def task_for(settings: Settings) -> Task:
    """Return the task that the settings name as their `skill`."""
    return Task.named(settings.task.skill)(settings)
