"""The two LoCoBots' grippers. A position is each finger's distance from the middle, in metres."""

from __future__ import annotations

from abc import ABC, abstractmethod

from understudy.robots.locobot import stroke
from understudy.robots.locobot.options import Arm, Interbotix
from understudy.state import Gripper, GripperCommand
from understudy.tasks.pick.sim.drives import towards


class Fingers(ABC):
    """A gripper's motor, and what its driver says of it."""

    wide: float
    """The position in which it starts: open."""
    state: Gripper = "open"

    @abstractmethod
    def follow(self, command: GripperCommand | None, position: float, seconds: float) -> float:
        """Take any command and the true position, and return the position to push for."""

    @abstractmethod
    def stop(self, position: float) -> None:
        """The robot has been halted."""

    @abstractmethod
    def joints(self, position: float) -> dict[str, float]:
        """Return what the driver reports of the fingers."""


class PyRobotFingers(Fingers):
    """At a load, `locobot_controller` stops the motor and sets a flag that only opening clears."""

    wide, SHUT, SPEED = Arm.opening / 2, 0.002, 0.012

    def __init__(self) -> None:
        self._goal = self._setpoint = self.wide
        self._gripped_at: float | None = None

    def follow(self, command: GripperCommand | None, position: float, seconds: float) -> float:
        if command == "open" and self.state != "open":
            self.state, self._goal, self._gripped_at = "unknown", self.wide, None
            self._setpoint = max(self._setpoint, position)
        elif command == "close" and self._gripped_at is None:
            self.state, self._goal = "closing", self.SHUT
        self._setpoint = towards(self._setpoint, self._goal, self.SPEED * seconds)
        if self.state == "unknown" and position > self.wide - 0.001:
            self.state = "open"
        elif self.state == "closing" and self._setpoint == self.SHUT:
            if position > self.SHUT + 0.002:
                self.state, self._gripped_at = "holding", position
            else:
                self.state = "empty"
        return self._setpoint

    def stop(self, position: float) -> None:
        if self.state == "unknown":  # It opens to a position, and closes by PWM.
            self._goal = self._setpoint

    def joints(self, position: float) -> dict[str, float]:
        at_motor = position if self._gripped_at is None else self._gripped_at
        return {"joint_6": -at_motor, "joint_7": at_motor}


class InterbotixFingers(Fingers):
    """The motor pushes until it is told to stop, against a load or the end of its travel."""

    wide, SPEED = Interbotix.opening / 2, 0.025
    PAD = stroke.OPEN - wide
    """From a finger's inner face to the place that `left_finger` measures."""
    ENDS = {"open": wide + 0.001, "close": stroke.SHUT - PAD - 0.001}  # noqa: RUF012

    def __init__(self) -> None:
        self._stroke, self._setpoint, self._time = stroke.Stroke(), self.wide, 0.0

    def follow(self, command: GripperCommand | None, position: float, seconds: float) -> float:
        if command == "stop":
            self._let_go(position)
        elif command:
            self._stroke.begin(command)
            if command == "open":
                self._setpoint = max(self._setpoint, position)
        self._time += seconds
        self._stroke.update(position + self.PAD, self._time)
        self.state = self._stroke.state
        if way := self._stroke.pushing:
            self._setpoint = towards(self._setpoint, self.ENDS[way], self.SPEED * seconds)
        return self._setpoint

    def stop(self, position: float) -> None:
        if not self._stroke.may_grip:
            self._let_go(position)

    def joints(self, position: float) -> dict[str, float]:
        return {"left_finger": position + self.PAD, "right_finger": -position - self.PAD}

    def _let_go(self, position: float) -> None:
        self._stroke.end()
        self._setpoint = position
