"""A simulated robot's drivers: the topics that the real ones publish and subscribe to."""

from __future__ import annotations

from functools import partial
from itertools import product
from typing import Any, Sequence

import rospy
from geometry_msgs.msg import TransformStamped
from rosgraph_msgs.msg import Clock
from scipy.spatial.transform import Rotation
from sensor_msgs.msg import BatteryState
from tf2_msgs.msg import TFMessage

from understudy import wire
from understudy.config.robot import Robot
from understudy.messages import CameraInfo, PoseStamped, Reading, stamp_of
from understudy.ros.backend import SimulatedPart, parts_of
from understudy.ros.simulated_base import SimulatedBase
from understudy.ros.streams import info_topic
from understudy.ros.topics import Publisher, raw_class
from understudy.state import Command, Contact, RobotState

EVENTS: dict[Contact, tuple[str, str]] = {
    "bumper": (
        "kobuki_msgs/BumperEvent",
        "uint8 LEFT=0; uint8 CENTER=1; uint8 RIGHT=2; uint8 RELEASED=0; uint8 PRESSED=1; "
        "uint8 bumper; uint8 state",
    ),
    "cliff": (
        "kobuki_msgs/CliffEvent",
        "uint8 LEFT=0; uint8 CENTER=1; uint8 RIGHT=2; uint8 FLOOR=0; uint8 CLIFF=1; "
        "uint8 sensor; uint8 state; uint16 bottom",
    ),
    "wheel_drop": (
        "kobuki_msgs/WheelDropEvent",
        "uint8 LEFT=0; uint8 RIGHT=1; uint8 RAISED=0; uint8 DROPPED=1; uint8 wheel; uint8 state",
    ),
}
"""Enough to give each type's checksum, so that kobuki_msgs need not be installed."""

_publisher = partial(rospy.Publisher, queue_size=5, tcp_nodelay=True)


class Inputs:
    """Gathers the commands to a robot's base and its parts."""

    def __init__(
        self, robot: Robot, prefixes: Sequence[str] = ("",), with_mux: bool = False
    ) -> None:
        """It obeys each command topic under each of `prefixes`, and may also play the mux."""
        self._base = SimulatedBase(robot, prefixes, with_mux)
        self.parts: list[SimulatedPart] = []
        """The stand-ins for the parts' drivers, whose reports `Outputs` publishes."""
        for part in parts_of(robot):
            self.parts.append(driver := part.simulated())
            driver.serve(prefixes)
            for prefix, (topic, cls) in product(prefixes, part.wiring.commands.items()):
                rospy.Subscriber(prefix + topic, cls, partial(driver.hear, topic), tcp_nodelay=True)

    def take(self) -> tuple[Command, bool]:
        """Return this tick's command, and whether the joints were told to halt before it."""
        speeds, halts = self._base.command(), []
        command = Command(speeds.linear, speeds.angular, speeds.steering)
        for part in self.parts:
            command, halt = part.obey(command)
            halts.append(halt)
        return command, any(halts)


class Outputs:
    """Publishes the clock, the sensors and their transforms."""

    def __init__(self, robot: Robot, parts: Sequence[SimulatedPart] = ()) -> None:
        self._robot = robot
        self._clock, self._tf = _publisher("/clock", Clock), _publisher("/tf", TFMessage)
        self._parts = parts
        self._reports: dict[str, rospy.Publisher] = {}
        self._streams: dict[str, Publisher[Any]] = {}
        self._placed: dict[str, float] = {}
        self._events = {}
        for contact, (name, fields) in EVENTS.items():
            if topic := getattr(robot.base, contact):
                wire.learn(name, fields.replace("; ", "\n"))
                self._events[contact] = _publisher(topic, raw_class(name))
        self._contacts: frozenset[Contact] = frozenset()

    def send_state(self, state: RobotState) -> None:
        """Publish the clock, and all that the robot reports outside its streams."""
        self._clock.publish(rospy.Time.from_sec(state.time))
        reports = {t: message for part in self._parts for t, message in part.report(state).items()}
        if self._robot.base.battery:
            # A world that models no battery never runs low.
            volts = state.voltage or (self._robot.base.low_voltage or 0) + 1
            reports[self._robot.base.battery] = BatteryState(voltage=volts, present=True)
        for topic, message in reports.items():
            if topic not in self._reports:
                self._reports[topic] = _publisher(topic, type(message))
            self._reports[topic].publish(message)
        for contact in (state.contacts ^ self._contacts) & self._events.keys():
            event = self._events[contact].data_class()
            bottom = bytes(2 if contact == "cliff" else 0)
            event._buff = bytes([1, contact in state.contacts]) + bottom
            self._events[contact].publish(event)
        self._contacts = state.contacts

    def send_reading(self, name: str, reading: Reading, placed: bool) -> None:
        """Publish a stream's message, after its calibration and, if `placed`, its transform."""
        stream = self._robot.streams[name]
        frame, stamp = reading.message.header.frame_id, stamp_of(reading.message)
        fixed = stream.mount or stream.kind == "odometry" or frame in ("", self._robot.base_frame)
        # Streams can share a frame, and tf warns of every transform that is repeated.
        if placed and not fixed and self._placed.get(frame) != stamp:
            self._placed[frame] = stamp
            self._tf.publish([self._transform(reading)])
        if reading.info:
            self._stream(info_topic(stream), CameraInfo).send(reading.info)
        self._stream(stream.topic, type(reading.message)).send(reading.message)

    def send_goal(self, reading: Reading) -> None:
        """Publish the goal that a new scene comes with, as its operator would."""
        self._stream(self._robot.streams["goal"].topic, PoseStamped, latch=True).send(
            reading.message
        )

    def _stream(self, topic: str, cls: type, latch: bool = False) -> Publisher[Any]:
        if topic not in self._streams:
            self._streams[topic] = Publisher(topic, cls, latch=latch)
        return self._streams[topic]

    def _transform(self, reading: Reading) -> TransformStamped:
        header, result = reading.message.header, TransformStamped()
        result.header.stamp = rospy.Time(header.stamp.sec, header.stamp.nanosec)
        result.header.frame_id, result.child_frame_id = self._robot.base_frame, header.frame_id
        t, q = result.transform.translation, result.transform.rotation
        t.x, t.y, t.z = reading.pose[:3, 3]
        q.x, q.y, q.z, q.w = Rotation.from_matrix(reading.pose[:3, :3].copy()).as_quat()
        return result
