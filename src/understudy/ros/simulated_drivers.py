"""A simulated robot's drivers: the topics that the real ones publish and subscribe to."""

from __future__ import annotations

import threading
from dataclasses import replace
from functools import partial
from typing import Any

import rospy
from geometry_msgs.msg import TransformStamped, Twist
from rosgraph_msgs.msg import Clock
from scipy.spatial.transform import Rotation
from sensor_msgs.msg import BatteryState, JointState
from std_msgs.msg import Empty, Float64, Int8
from tf2_msgs.msg import TFMessage

from understudy import wire
from understudy.config.robot import Robot
from understudy.messages import CameraInfo, Reading, stamp_of
from understudy.robots.locobot.options import GRIPPER_CODES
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


class Inputs:
    """Gathers commands. The base keeps its last speed for ever, as the worst driver would."""

    def __init__(self, robot: Robot) -> None:
        self._lock = threading.Lock()
        self._command, self._halt = Command(), False
        self._tracks, self._head = [0.0, 0.0], [0.0, 0.0]
        subscribe = partial(rospy.Subscriber, tcp_nodelay=True)
        if tracks := robot.base.tracks:
            self._separation = tracks.separation
            for side, topic in enumerate((tracks.left, tracks.right)):
                subscribe(topic, Float64, self._on_track, side)
        else:
            subscribe(robot.base.twist, Twist, self._on_twist)
        if arm := robot.arm:
            subscribe(arm.goal, JointState, lambda goal: self._set(arm=tuple(goal.position)))
            subscribe(arm.open, Empty, lambda _: self._set(gripper="open"))
            subscribe(arm.close, Empty, lambda _: self._set(gripper="close"))
            subscribe(arm.halt, Empty, self._on_halt)
            for axis, topic in enumerate((arm.pan, arm.tilt)):
                subscribe(topic, Float64, self._on_head, axis)

    def take(self) -> tuple[Command, bool]:
        """Return this tick's command, and whether the joints were told to halt before it."""
        with self._lock:
            taken = self._command, self._halt
            self._command, self._halt = Command(self._command.linear, self._command.angular), False
        return taken

    def _set(self, **changes: Any) -> None:
        with self._lock:
            self._command = replace(self._command, **changes)

    def _on_twist(self, twist: Twist) -> None:
        self._set(linear=twist.linear.x, angular=twist.angular.z)

    def _on_track(self, speed: Float64, side: int) -> None:
        self._tracks[side] = speed.data
        left, right = self._tracks
        self._set(linear=(left + right) / 2, angular=(right - left) / self._separation)

    def _on_head(self, angle: Float64, axis: int) -> None:
        self._head[axis] = angle.data
        self._set(head=tuple(self._head))

    def _on_halt(self, _: Empty) -> None:
        self._set(arm=None, head=None)
        self._halt = True


class Outputs:
    """Publishes the clock, the sensors and their transforms."""

    def __init__(self, robot: Robot) -> None:
        self._robot = robot
        publisher = partial(rospy.Publisher, queue_size=5, tcp_nodelay=True)
        self._clock, self._tf = publisher("/clock", Clock), publisher("/tf", TFMessage)
        self._outlets: dict[str, Publisher[Any]] = {}
        self._placed: dict[str, float] = {}
        if robot.arm:
            self._joints = publisher(robot.arm.joints, JointState)
            self._gripper = publisher(robot.arm.gripper, Int8)
        if robot.base.battery:
            self._battery = publisher(robot.base.battery, BatteryState)
        self._events = {}
        for contact, (name, fields) in EVENTS.items():
            if topic := getattr(robot.base, contact):
                wire.learn(name, fields.replace("; ", "\n"))
                self._events[contact] = publisher(topic, raw_class(name))
        self._contacts: frozenset[Contact] = frozenset()

    def send_state(self, state: RobotState) -> None:
        """Publish the clock, and all that the robot reports outside its streams."""
        robot, now = self._robot, rospy.Time.from_sec(state.time)
        self._clock.publish(now)
        if robot.arm:
            joints = JointState(name=list(state.joints), position=list(state.joints.values()))
            joints.header.stamp = now
            self._joints.publish(joints)
            self._gripper.publish(
                next(c for c, name in GRIPPER_CODES.items() if name == state.gripper)
            )
        for contact in (state.contacts ^ self._contacts) & self._events.keys():
            event = self._events[contact].data_class()
            bottom = bytes(2 if contact == "cliff" else 0)
            event._buff = bytes([1, contact in state.contacts]) + bottom
            self._events[contact].publish(event)
        self._contacts = state.contacts

    def send_battery(self, state: RobotState) -> None:
        """Publish the voltage, if the robot reports one."""
        if self._robot.base.battery and state.voltage is not None:
            self._battery.publish(voltage=state.voltage)

    def send_reading(self, name: str, reading: Reading, placed: bool) -> None:
        """Publish a stream's message, after its calibration and, if `placed`, its transform."""
        stream = self._robot.streams[name]
        frame, stamp = reading.message.header.frame_id, stamp_of(reading.message)
        # Streams can share a frame, and tf warns of every transform that is repeated.
        on_tf = stream.mount is None and stream.kind != "odometry"
        if placed and on_tf and self._placed.get(frame) != stamp:
            self._placed[frame] = stamp
            self._tf.publish([self._transform(reading)])
        if reading.info:
            self._outlet(info_topic(stream), CameraInfo).send(reading.info)
        self._outlet(stream.topic, type(reading.message)).send(reading.message)

    def _outlet(self, topic: str, cls: type) -> Publisher[Any]:
        if topic not in self._outlets:
            self._outlets[topic] = Publisher(topic, cls, latch=False)
        return self._outlets[topic]

    def _transform(self, reading: Reading) -> TransformStamped:
        header, result = reading.message.header, TransformStamped()
        result.header.stamp = rospy.Time(header.stamp.sec, header.stamp.nanosec)
        result.header.frame_id, result.child_frame_id = self._robot.base_frame, header.frame_id
        t, q = result.transform.translation, result.transform.rotation
        t.x, t.y, t.z = reading.pose[:3, 3]
        q.x, q.y, q.z, q.w = Rotation.from_matrix(reading.pose[:3, :3].copy()).as_quat()
        return result
