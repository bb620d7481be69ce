"""The `topics` back end: a mobile base and whatever parts it carries."""

from __future__ import annotations

from typing import Callable

import rospy

from understudy.config.robot import Robot
from understudy.errors import UnderstudyError
from understudy.messages import Odometry, noetic
from understudy.perception.attitude import pose2d
from understudy.robots.mobile.mux import MuxStop
from understudy.robots.mobile.other_senders import OtherSenders
from understudy.robots.mobile.publishers import CommandPublisher
from understudy.robots.mobile.reports import BaseReports
from understudy.ros.backend import Backend, Messages, Wiring, is_of_any_run, parts_of
from understudy.ros.base_commands import BaseCommands
from understudy.ros.topics import Subscriber
from understudy.state import Command, Pose2D, RobotState

Vector3 = noetic.geometry_msgs__msg__Vector3


class MobileBase(Backend):
    """Sends on the drivers' own topics, and reads the robot's state from them."""

    name = "topics"
    drives_simulator = True

    def __init__(self, robot: Robot, prefix: str = "") -> None:
        super().__init__(robot, prefix)
        self._commands, self._parts = BaseCommands(robot), parts_of(robot)
        self._publishers = {
            topic: CommandPublisher(prefix + topic, message_class, topic in robot.base.topics)
            for topic, message_class in self.wiring(robot).commands.items()
        }
        self._others = OtherSenders(robot)
        self._mux = MuxStop(robot, self._others) if robot.base.mux and not prefix else None
        for part in self._parts:
            part.attach(self._publish, prefix)

    @classmethod
    def wiring(cls, robot: Robot) -> Wiring:
        base = robot.base
        commands = dict.fromkeys(base.topics, BaseCommands(robot).message_class)
        reports = [base.bumper, base.cliff, base.wheel_drop, base.battery]
        for part in parts_of(robot):
            commands.update(part.wiring.commands)
            reports += part.wiring.reports
        return Wiring(commands, tuple(filter(None, reports)))

    @classmethod
    def inspection(cls, robot: Robot) -> Callable[[], list[str]]:
        others, reports = OtherSenders(robot, is_of_any_run), BaseReports(robot)
        others.connect()

        def problems() -> list[str]:
            found = [others.problem(), others.weak_stop(), reports.problem()]
            found += [f"the {kind} sensor is triggered" for kind in sorted(reports.contacts())]
            found += [fault for part in parts_of(robot) for fault in part.inspect()]
            if robot.base.battery and not robot.base.low_voltage:
                found.append("a low battery stops nothing until base.low_voltage is given")
            return list(filter(None, found))

        return problems

    def connect(self) -> None:
        self._others.connect()
        self._read_topics()

    def state(self) -> RobotState:
        attitude = self._attitude.latest or Vector3(0, 0, 0)
        state = RobotState(
            rospy.get_time(),
            self._pose(),
            roll=attitude.x,
            pitch=attitude.y,
            contacts=self._reports.contacts(),
            voltage=self._reports.voltage,
        )
        for part in self._parts:
            state = part.read(state)
        return state

    def send(self, command: Command) -> None:
        self._publish(self._commands.encode(command))
        for part in self._parts:
            part.send(command)

    def halt(self) -> None:
        self._publish(self._commands.encode(Command()))
        if self._mux:
            self._mux.hold()
        for part in self._parts:
            part.halt()

    def release(self) -> None:
        if self._mux:
            self._mux.release()

    def problem(self, driving: bool) -> str | None:
        problems = [
            self._others.problem() if driving else None,
            self._odometry_problem,
            self._reports.problem(),
            *(part.problem(driving) for part in self._parts),
            *(publisher.problem() for publisher in self._publishers.values()),
            self._mux.problem() if self._mux else None,
        ]
        return next(filter(None, problems), None)

    def overhear(self, callback: Callable[[Command], None]) -> None:
        self._others.callbacks.append(callback)

    def _read_topics(self) -> None:
        odometry = self.robot.streams.get("odometry")
        self._odometry = Subscriber(odometry.topic, Odometry) if odometry else None
        self._odometry_problem: str | None = None
        self._attitude = Subscriber("attitude", Vector3)
        self._reports = BaseReports(self.robot)
        for part in self._parts:
            part.connect()

    def _pose(self) -> Pose2D | None:
        odometry = self._odometry and self._odometry.latest
        self._odometry_problem = None
        try:
            return Pose2D(*pose2d(odometry)) if odometry else None
        except UnderstudyError as error:
            self._odometry_problem = str(error)
            return None

    def _publish(self, messages: Messages) -> None:
        for topic, message in messages.items():
            self._publishers[topic].publish(message)
