"""What an arm's driver reports of its joints."""

from __future__ import annotations

import math
import time
from typing import Any, Callable

from understudy.config.robot import Robot
from understudy.messages import noetic
from understudy.robots.locobot.options import arm_of
from understudy.ros.topics import listen


class Joints:
    """Keeps each joint's newest position, since a base may publish its wheels on the same topic."""

    def __init__(self, robot: Robot, topic: str, on_arm: Callable[[], None] = lambda: None) -> None:
        """`on_arm` is called, from another thread, after each message that has the arm's joints."""
        self._topic, self._on_arm, self._timeout = topic, on_arm, robot.safety.sensor_timeout
        self._names = arm_of(robot).arm_joints
        self.positions: dict[str, float] = {}
        self.heard = -math.inf
        """When the arm's last came, on the monotonic clock."""
        listen(topic, noetic.sensor_msgs__msg__JointState, self._on_message)

    def problem(self) -> str | None:
        """Say so if the arm is silent, or lacks a joint."""
        if missing := [name for name in self._names if name not in self.positions]:
            return f"no {missing[0]} on {self._topic}"
        if time.monotonic() - self.heard > self._timeout:
            return f"the arm's joints on {self._topic} have gone stale"
        return None

    def _on_message(self, message: Any) -> None:
        self.positions = {**self.positions, **dict(zip(message.name, map(float, message.position)))}
        if self._names[0] in message.name:
            self.heard = time.monotonic()
            self._on_arm()
