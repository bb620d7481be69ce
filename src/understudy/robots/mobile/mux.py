"""Making a stop win in a mux that ranks our commands below other nodes'."""

from __future__ import annotations

import math
import threading
import time

import rospy
from std_msgs.msg import Bool

from understudy.config.robot import Robot
from understudy.robots.mobile.other_senders import OtherSenders
from understudy.robots.mobile.publishers import CommandPublisher
from understudy.ros.base_commands import BaseCommands
from understudy.state import Command

REPEAT = 0.05
"""Seconds between the messages that hold a stop."""
AT_REST = 0.3
"""Seconds without a halt, or another node asking for motion, after which the stop is let go."""
INPUT_TIMEOUT = 0.5
"""Seconds for which a mux goes on obeying the stop input after its last message."""


class MuxStop:
    """Holds the mux's stop input and lock until everyone else has let go of their controls.

    So a stop beats a teleop that is driving, and that teleop can then reposition the robot.
    """

    def __init__(self, robot: Robot, others: OtherSenders) -> None:
        mux = robot.base.mux
        assert mux is not None
        self._commands, self._others = BaseCommands(robot), others
        self._stop = CommandPublisher(mux.stop, self._commands.message_class) if mux.stop else None
        self._lock = CommandPublisher(mux.lock, Bool) if mux.lock else None
        self._mutex = threading.RLock()
        self._holding = False
        self._halted = self._sent = -math.inf
        rospy.on_shutdown(self._leave_unlocked)
        threading.Thread(target=self._keep_holding, daemon=True).start()

    def hold(self) -> None:
        """Override every other input, from now on."""
        with self._mutex:
            self._holding, self._halted = True, time.monotonic()
            self._send()

    def release(self) -> None:
        """Let the other inputs through again, unless another node holds the lock too."""
        with self._mutex:
            if self._holding and self._lock and self._lock.name not in self._others.locks:
                self._lock.publish(False)
            self._holding = False

    def problem(self) -> str | None:
        """Say so if a stop would not reach the mux, or the last one would mask a step."""
        if self._others.mux_is_absent:
            return None
        for publisher in filter(None, (self._stop, self._lock)):
            if problem := publisher.problem():
                return f"{problem}; check robot.base.mux"
        if self._stop and time.monotonic() - self._sent < INPUT_TIMEOUT:
            return "the base's mux is still obeying the stop"
        return None

    def _send(self) -> None:
        if self._stop:
            (zero,) = self._commands.encode(Command()).values()
            self._stop.publish(zero)
        if self._lock:
            self._lock.publish(True)
        self._sent = time.monotonic()

    def _keep_holding(self) -> None:
        while not rospy.is_shutdown():
            with self._mutex:
                if time.monotonic() - max(self._halted, self._others.moved) > AT_REST:
                    self.release()
                elif self._holding:
                    self._send()
            time.sleep(REPEAT)

    def _leave_unlocked(self) -> None:
        """A twist_mux would stay locked for ever. The base first has time to stop."""
        if self._holding and self._lock:
            time.sleep(AT_REST)
            self.release()
            time.sleep(REPEAT)
        self._holding = False
