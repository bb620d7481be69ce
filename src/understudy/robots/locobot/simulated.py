"""The simulator's stand-in for PyRobot's `locobot_controller`."""

from __future__ import annotations

import threading
from collections import deque
from dataclasses import replace
from typing import Any, Mapping

import rospy
from sensor_msgs.msg import JointState
from std_msgs.msg import Int8

from understudy.control.executor import TICK
from understudy.robots.locobot.options import Arm
from understudy.robots.locobot.topics import GRIPPER_CODES
from understudy.ros.backend import Messages, SimulatedPart
from understudy.state import Command, RobotState

QUEUE = 10
"""The messages that it keeps of each topic."""
WRITE = 0.016
"""Seconds that it takes to write one servo's register, at worst. A group's goal takes none."""


class SimulatedController(SimulatedPart):
    """One thread serves all the commands that have queued up, and only then reports the joints."""

    def __init__(self, arm: Arm) -> None:
        self._arm = arm
        self._head = {arm.pan: 0.0, arm.tilt: 0.0}
        self._lock = threading.Lock()
        self._queued: list[tuple[str, Any]] = []
        self._serving: deque[tuple[str, Any]] = deque()
        self._spare, self._has_news = 0.0, True

    def hear(self, topic: str, message: Any) -> None:
        with self._lock:
            same = [index for index, (other, _) in enumerate(self._queued) if other == topic]
            if len(same) == QUEUE:
                del self._queued[same[0]]
            self._queued.append((topic, message))

    def obey(self, command: Command) -> tuple[Command, bool]:
        arm, halt = self._arm, False
        if not self._serving:
            with self._lock:
                self._serving, self._queued = deque(self._queued), []
        self._spare = min(self._spare, 0) + TICK
        while self._serving and self._spare > 0:
            topic, message = self._serving.popleft()
            if topic in (*self._head, arm.open):
                self._spare -= WRITE
            if topic == arm.halt:
                command, halt = replace(command, arm=None, head=None), True
            elif topic in self._head:
                self._head[topic] = message.data
                command = replace(command, head=(self._head[arm.pan], self._head[arm.tilt]))
            elif topic != arm.goal:
                command = replace(command, gripper="open" if topic == arm.open else "close")
            elif len(message.position) == len(arm.arm_joints):
                command = replace(command, arm=tuple(message.position))
        self._has_news |= not self._serving
        return command, halt

    def report(self, state: RobotState) -> Messages:
        if self._serving and not self._has_news:
            return {}
        self._has_news = False
        code = next(code for code, name in GRIPPER_CODES.items() if name == state.gripper)
        joints = joint_state(state.time, state.joints)
        return {self._arm.joints: joints, self._arm.gripper: Int8(code)}


def joint_state(time: float, positions: Mapping[str, float]) -> JointState:
    """Return a message of these positions. Speeds and efforts are not simulated, and are zero."""
    zeros = [0.0] * len(positions)
    message = JointState(None, list(positions), list(positions.values()), zeros, zeros)
    message.header.stamp = rospy.Time.from_sec(time)
    return message
