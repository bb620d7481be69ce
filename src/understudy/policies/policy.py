"""The base of everything that drives by itself: clones, experts, baselines and users' classes."""

from __future__ import annotations

from abc import ABC, abstractmethod
from typing import Any, ClassVar

from understudy.actions import ActionSpace, action_space
from understudy.config import Settings
from understudy.config.goal import Goal
from understudy.errors import UnderstudyError
from understudy.messages import Choice, Snapshot
from understudy.perception.goals import goal_offset, is_within
from understudy.registry import Plugin
from understudy.sensors.observation import Observation


class Policy(Plugin, ABC):
    """Chooses an action for each observation. Write `act`, and `reset` if it remembers anything."""

    group: ClassVar[str] = "policy"
    demonstrates: ClassVar[bool] = False
    """Whether, once registered, its choices are recorded as labels, as the task's expert's are."""
    _episode: str | None = None
    _goal: Goal | None = None

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.actions: ActionSpace = action_space(settings)
        self.serve(settings)

    def serve(self, settings: Settings) -> None:
        """Wait for a goal, and stop at it, as this task says. A model's own may say otherwise."""
        self._goal = Goal.of(settings)

    def reset(self) -> None:
        """Forget all earlier steps. An episode begins."""

    @abstractmethod
    def act(self, observation: Observation) -> Any:
        """Return the action for an observation.

        That is an action's name, or in a continuous task a number for each axis. It may also be a
        `Choice`, such as `ask_for_help` returns. Raising UnderstudyError stops the robot.
        """

    def taken_over(self) -> None:
        """Note that the operator is driving in this policy's place."""

    def choose(self, snapshot: Snapshot) -> Choice:
        """Return the choice for the next snapshot. This is what the loop calls."""
        if snapshot.id.step == 0 or snapshot.id.episode != self._episode:
            self._episode = snapshot.id.episode
            self.reset()
        if self._goal and (still := self._standing(snapshot, self._goal)):
            return still
        action = self.act(Observation(snapshot, self.settings.robot))
        return action if isinstance(action, Choice) else self.actions.choice(action)

    def _standing(self, snapshot: Snapshot, goal: Goal) -> Choice | None:
        """Return the choice that stands still, if there is nowhere to go."""
        reading = snapshot["goal"]
        arrived = is_within(reading, goal.tolerance)
        if not arrived and goal_offset(reading):
            return None
        if not self.actions.continuous:  # No named action stands still. Arrival ends the run first.
            return None if arrived else ask_for_help("there is no goal; send one, then arm")
        why = "at the goal" if arrived else "waiting for a goal"
        return self.actions.choice([0.0] * len(self.actions.names), why)


def ask_for_help(why: str, scores: tuple[float, ...] = ()) -> Choice:
    """Return the choice that stops the robot until the operator arms it or takes over."""
    return Choice("", scores, f"the clone needs help: {why}", needs_help=True)


def consult(policy: Policy, snapshot: Snapshot) -> Choice:
    """Return the policy's choice, or no action and the reason if it cannot read the snapshot."""
    try:
        return policy.choose(snapshot)
    except UnderstudyError as error:
        return Choice("", reason=str(error))
