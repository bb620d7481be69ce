"""What the executor, the guard, `doctor` and the simulator need of any robot."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import Any, Callable, ClassVar, Mapping, Sequence

import rospy

from understudy import registry
from understudy.config.robot import Robot
from understudy.registry import Plugin
from understudy.state import Command, RobotState

SIMULATOR = "/understudy/simulator"
"""The namespace of a simulated robot's command topics, where no real driver listens."""
OUR_NODES = ("executor", "guard")
TOOLS = ("/record", "/rostopic", "/rqt", "/understudy_doctor")
"""How the names of nodes begin that listen to commands and move nothing."""

Messages = Mapping[str, Any]
"""A rospy message for each of some topics."""
Publish = Callable[[Messages], None]


@dataclass(frozen=True)
class Wiring:
    """The topics that join us to a robot's drivers, apart from its streams."""

    commands: Mapping[str, type] = field(default_factory=dict)
    """The rospy message class of each topic that we send on."""
    reports: tuple[str, ...] = ()
    """The topics that the drivers must publish."""


class Backend(Plugin, ABC):
    """Reads a robot's state, sends it commands and halts it. Only `connect` may block.

    `guard` makes one too, in a process of its own, and calls nothing but `halt`.
    """

    group: ClassVar[str] = "backend"
    drives_simulator: ClassVar[bool] = False
    """Whether it acts only through topics, and puts `prefix` before those that it sends on."""

    def __init__(self, robot: Robot, prefix: str = "") -> None:
        self.robot = robot
        self.prefix = prefix

    @classmethod
    def wiring(cls, robot: Robot) -> Wiring:
        """Return the topics that `doctor` should find in use."""
        return Wiring()

    @classmethod
    def inspection(cls, robot: Robot) -> Callable[[], list[str]]:
        """Start listening for `doctor`, and return what will say which faults were heard."""
        return list

    def connect(self) -> None:
        """Prepare whatever the other calls need and `halt` does not."""

    @abstractmethod
    def state(self) -> RobotState:
        """Return the newest of everything."""

    @abstractmethod
    def send(self, command: Command) -> None:
        """Pass one tick's command on."""

    @abstractmethod
    def halt(self) -> None:
        """Stop the base, and hold any arm where it is. It is for stops that latch."""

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


class SimulatedPart(ABC):
    """The simulator's stand-in for a part's driver."""

    def serve(self, prefixes: Sequence[str]) -> None:  # noqa: B027
        """Offer the driver's services, under each prefix."""

    def close(self) -> None:  # noqa: B027
        """Withdraw them."""

    def hear(self, topic: str, message: Any) -> None:  # noqa: B027
        """Take a message on one of the part's command topics. Any thread may call this."""

    def obey(self, command: Command) -> tuple[Command, bool]:
        """Return `command` with the part's goals for one tick, and whether a halt came first."""
        return command, False

    @abstractmethod
    def report(self, state: RobotState) -> Messages:
        """Return what the driver would publish."""


class Part(Plugin, ABC):
    """What a base carries, such as an arm, on a robot that has the section called `name`.

    `guard` calls only `attach` and `halt`.
    """

    group: ClassVar[str] = "robot_part"
    wiring: Wiring

    def __init__(self, robot: Robot) -> None:
        self.robot = robot

    def attach(self, publish: Publish, prefix: str) -> None:
        """Take the means to send under `prefix`, and subscribe to what `halt` needs."""
        self.publish = publish

    def inspect(self) -> list[str]:
        """Return, for `doctor`, what in the part's section does not match the robot."""
        return []

    def connect(self) -> None:
        """Subscribe to whatever else the part reports."""

    @abstractmethod
    def read(self, state: RobotState) -> RobotState:
        """Return `state` with the part's own fields filled in."""

    def send(self, command: Command) -> None:
        """Send the part's share of a command."""

    def halt(self) -> None:
        """Hold the part where it is. One stop calls this many times."""

    @abstractmethod
    def problem(self, driving: bool) -> str | None:
        """Return why the part is not ready, if it is not. Unless `driving`, send it nothing."""

    @abstractmethod
    def simulated(self) -> SimulatedPart:
        """Return a stand-in for the part's driver."""


def parts_of(robot: Robot) -> list[Part]:
    """Return a part for each of the robot's sections that has one."""
    sections = robot.model_extra or {}
    return [Part.named(name)(robot) for name in sections if registry.has(Part.group, name)]


def backend_for(robot: Robot, simulated: bool) -> Backend:
    """Return the robot's back end, ready for every call."""
    backend = halting_backend(robot, simulated)
    backend.connect()
    return backend


def halting_backend(robot: Robot, simulated: bool) -> Backend:
    """Return the robot's back end, ready only to `halt`."""
    kind = Backend.named(robot.backend)
    if not simulated:
        return kind(robot)
    # One that opens a serial port would move the real robot.
    return (kind if kind.drives_simulator else Backend.named("topics"))(robot, SIMULATOR)


def is_ours(node: str) -> bool:
    """Whether a node is this run's executor or guard."""
    return node in [rospy.get_namespace() + name for name in OUR_NODES]


def is_of_any_run(node: str) -> bool:
    """Whether a node is the executor or guard of this run or another."""
    return node.startswith("/understudy") and node.rpartition("/")[2] in OUR_NODES


def may_be_driver(node: str) -> bool:
    """Whether a node that subscribes to a command may act on it."""
    return not (is_of_any_run(node) or node.startswith(TOOLS))
