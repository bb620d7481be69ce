"""What the loop and the simulator node ask of a simulated robot."""

from __future__ import annotations

from typing import NamedTuple, Protocol, runtime_checkable

import numpy as np

from understudy.messages import Reading, Termination
from understudy.state import Command, Pose2D, RobotState


class World(Protocol):
    """A robot and its surroundings. The same seed and commands give the same run."""

    def reset(self, seed: int, difficult: bool = False) -> None:
        """Set up an episode. The clock never goes back, and the run does not depend on it."""

    def rewind(self) -> None:
        """Set the clock back before a `reset`, so that a seed also fixes the stamps."""

    def advance(self, command: Command, seconds: float) -> None:
        """Apply a command as the robot's drivers would, and let time pass."""

    def halt(self) -> None:
        """Stop the base, and hold any joints where they are."""

    def state(self) -> RobotState:
        """Return what the robot's own sensors report, with their errors."""

    def read(self, stream: str) -> Reading:
        """Sense one of the robot's streams now. Doing so changes no other reading."""

    def judge(self) -> Termination:
        """Rule on the run as an onlooker would. Called once per step, after the observation."""

    def intervene(self) -> None:
        """Move the robot by the least that lets it go on."""

    def picture(self, width: int, height: int) -> np.ndarray:
        """Return an onlooker's view, as H×W×3 RGB."""

    def close(self) -> None:
        """Free the renderer."""


@runtime_checkable
class Variable(Protocol):
    """A world that can draw a slightly different robot for each episode."""

    varied: bool
    """Whether the next `reset` does so."""


class GroundTruth(NamedTuple):
    """What an onlooker knows of the run so far."""

    pose: Pose2D
    contacts: int | None = None
    """How often the robot has run into something."""
    score: float | None = None
    """By the task's own rules, if it has any, were the run to end now."""
    scene: str = ""
    """A name for the surroundings, if other seeds share them. Such runs are not independent."""


@runtime_checkable
class Observed(Protocol):
    """A world that tells `evaluate` more than the robot's own odometry does."""

    def ground_truth(self) -> GroundTruth:
        """Return the truth, of which no policy is told."""
