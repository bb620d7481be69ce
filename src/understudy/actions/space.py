"""What the loop, training and the viewers need to know of any kind of action."""

from __future__ import annotations

from abc import ABC, abstractmethod
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from understudy.actions.motions import Motion
from understudy.config import Settings
from understudy.messages import Choice
from understudy.registry import Plugin
from understudy.state import Command, RobotState

if TYPE_CHECKING:
    import gymnasium


class ActionSpace(Plugin, ABC):
    """The actions of one task.

    A model gives one output for each of `names`. A *target* is a label as training holds it: the
    number of a named action, or a row of continuous values.
    """

    group: ClassVar[str] = "action_space"
    continuous: ClassVar[bool]
    """Whether an action is a set-point that the next replaces, and not a step that ends at rest."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings

    @property
    @abstractmethod
    def names(self) -> tuple[str, ...]:
        """The named actions, or the axes."""

    @property
    @abstractmethod
    def meaning(self) -> dict[str, object]:
        """All that must agree for a label to mean the same in two tasks, the coarsest first."""

    @abstractmethod
    def check(self) -> None:
        """Raise UnderstudyError if the robot's base cannot take these actions."""

    def check_drivable(self) -> None:
        """Raise UnderstudyError if the actions can be learnt and scored, but not yet sent."""

    @abstractmethod
    def choice(self, action: Any, reason: str = "") -> Choice:
        """Return the choice of an action as a policy gives it, or raise if it is none."""

    @abstractmethod
    def decode(self, outputs: np.ndarray, reason: str = "") -> Choice:
        """Return the choice that a model's outputs stand for."""

    @abstractmethod
    def describe(self, choice: Choice) -> str:
        """Return a choice's action in a few words."""

    @abstractmethod
    def target(self, choice: Choice) -> np.ndarray:
        """Return a choice as a target."""

    @abstractmethod
    def mirror(self, targets: np.ndarray) -> np.ndarray:
        """Return the targets of N steps' mirror images."""

    @abstractmethod
    def metrics(self, targets: np.ndarray, chosen: np.ndarray) -> dict[str, Any]:
        """Return how well N `chosen` targets match those that were demonstrated, by measure."""

    @abstractmethod
    def gym_space(self) -> gymnasium.Space:
        """Return the Gymnasium space of the targets."""

    @abstractmethod
    def forward_speed(self, choice: Choice) -> float | None:
        """Return how fast a choice drives forward, or None if it is not a motion of the base."""

    @abstractmethod
    def motion(self, choice: Choice, state: RobotState, last: Command, elapsed: float) -> Motion:
        """Return the motion of a choice, given the `last` command and the seconds since it."""

    def difference(self, other: ActionSpace) -> tuple[str, object, object] | None:
        """Return the first thing in `meaning` that differs, with its value here and in `other`."""
        theirs = other.meaning
        for what, value in self.meaning.items():
            if value != theirs.get(what):
                return what, value, theirs.get(what)
        return None


def action_space(settings: Settings) -> ActionSpace:
    """Return a task's action space."""
    return ActionSpace.named(settings.task.action_type)(settings)
