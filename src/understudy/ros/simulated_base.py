"""What lies between a simulated base's topics and its motors: any mux, and the time-out."""

from __future__ import annotations

import math
import threading
import time
from typing import Any, Sequence

import rospy
from std_msgs.msg import Bool

from understudy.config.base import Mux
from understudy.config.robot import Robot
from understudy.config.simulation import Simulated
from understudy.ros.base_commands import BaseCommands
from understudy.state import Command

INPUT_TIMEOUT = 0.5
"""Seconds for which an input of the mux masks those below it, as twist_mux's does."""


class SimulatedBase:
    """With no `simulation.timeout` it keeps its last speed for ever, as the worst driver would."""

    def __init__(self, robot: Robot, prefixes: Sequence[str], with_mux: bool) -> None:
        """It obeys each topic under each of `prefixes`."""
        mux = (robot.base.mux if with_mux else None) or Mux()
        self._commands, self._mutex = BaseCommands(robot), threading.Lock()
        self._timeout = (Simulated.of(robot) or Simulated()).timeout or math.inf
        self._higher = [topic for topic in (mux.stop, *mux.overrides) if topic]
        """The inputs that outrank ours, the highest first."""
        self._heard = dict.fromkeys((*self._higher, *robot.base.topics), -math.inf)
        self._command, self._obeyed, self._locked = Command(), -math.inf, False
        message_class = self._commands.message_class
        for prefix in prefixes:
            for topic in self._heard:
                rospy.Subscriber(prefix + topic, message_class, self._hear, topic, tcp_nodelay=True)
            if mux.lock:
                rospy.Subscriber(prefix + mux.lock, Bool, self._on_lock, tcp_nodelay=True)

    def command(self) -> Command:
        """Return what the motors are to do now."""
        with self._mutex:
            return self._command if time.monotonic() - self._obeyed <= self._timeout else Command()

    def _hear(self, message: Any, topic: str) -> None:
        higher = self._higher
        above = higher[: higher.index(topic)] if topic in higher else higher
        with self._mutex:
            now = self._heard[topic] = time.monotonic()
            if not self._locked and all(now - self._heard[each] > INPUT_TIMEOUT for each in above):
                self._command, self._obeyed = self._commands.decode(topic, message), now

    def _on_lock(self, message: Any) -> None:
        """A mux sends no zero of its own. It is the time-out that stops a locked base."""
        self._locked = message.data
