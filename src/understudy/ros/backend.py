"""What the executor and the guard need of any robot."""

from __future__ import annotations

from abc import ABC, abstractmethod
from typing import Callable, ClassVar

from understudy.config.robot import Robot
from understudy.registry import Plugin
from understudy.state import Command, RobotState


class Backend(Plugin, ABC):
    """Reads a robot's state, sends it commands and halts it. None of its calls blocks."""

    group: ClassVar[str] = "backend"

    def __init__(self, robot: Robot) -> None:
        self.robot = robot

    @abstractmethod
    def state(self) -> RobotState:
        """Return the newest of everything."""

    @abstractmethod
    def send(self, command: Command) -> None:
        """Pass one tick's command on."""

    @abstractmethod
    def halt(self) -> None:
        """Stop the base, and hold any arm where it is."""

    def release(self) -> None:
        """The robot has been armed. Let go of whatever `halt` holds, such as a mux's lock."""

    @abstractmethod
    def problem(self, driving: bool) -> str | None:
        """Return why the robot may not be armed or stay armed, if there is a reason.

        Unless we are `driving`, it is in order for another node to command the base.
        """

    @abstractmethod
    def overhear(self, callback: Callable[[Command], None]) -> None:
        """Have `callback` called, from another thread, with each command that others send."""


def backend_for(robot: Robot) -> Backend:
    """Return the back end that the robot's settings name."""
    return Backend.named(robot.backend)(robot)
