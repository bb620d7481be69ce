"""What every node shares: parameters, a heartbeat, and an orderly end."""

from __future__ import annotations

import gc
import math
import os
import signal
import sys
import threading
import time
from contextlib import suppress
from traceback import format_exc
from typing import Any, Callable, TypeVar

import rospy

from understudy.errors import UnderstudyError
from understudy.messages import Heartbeat
from understudy.ros import UNDER_ROSLAUNCH, launcher
from understudy.ros.log import BackgroundLog
from understudy.ros.rospy_patches import patch_rospy
from understudy.ros.topics import Publisher, Subscriber

T = TypeVar("T")

BEAT = 0.1
"""Seconds between heartbeats."""
LAUNCH_END = 10.0
"""Seconds that roslaunch gets to end a node, once asked to."""


class Ended(Exception):
    """The node was told to shut down, or its roslaunch has died."""


class Node:
    """The running process. Callbacks only store and wake; all work is in the main thread."""

    def __init__(self, name: str, ros_time: bool) -> None:
        if ros_time:
            _await_simulated_time()
        patch_rospy()
        gc.freeze()  # Or each full collection would stall the node to walk all that it imported.
        self.name = name
        self.checks: list[Callable[[], None]] = []
        """Called in every `pause`; each raises if the node must not go on."""
        self._wake, self._over = threading.Event(), threading.Event()
        self._asked_to_end = False
        self.shutdown_reason = ""
        """Why another node or the master shut this one down, if one did."""
        self.vigilant = False
        """Whether the heartbeat stops when the main thread does, for a node that must not hang."""
        self._paused = time.monotonic()
        # Before rospy adds its own hook, which closes the publishers.
        rospy.core.add_preshutdown_hook(self._on_shutdown)
        # rospy's own signal handlers close the publishers under whatever the main thread is
        # doing. Ours let it finish, and so send a last stop or close a bag.
        rospy.init_node(name, disable_signals=True, disable_rostime=not ros_time)
        self._log = BackgroundLog()
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            signal.signal(number, lambda *_: self.end())
        if UNDER_ROSLAUNCH and not launcher.has_died():
            # roslaunch starts nodes in ~/.ros, but users' paths are relative to where they typed.
            os.chdir(f"/proc/{os.getppid()}/cwd")
        self._heartbeat = Heartbeat(name, "starting")
        self._heartbeats = Publisher("heartbeat", Heartbeat, latch=False)
        threading.Thread(target=self._beat, daemon=True).start()

    def param(self, name: str, default: T) -> T:
        """Return a private parameter or else the namespace's, as the type of its default."""
        value: Any = rospy.get_param(f"~{name}", rospy.get_param(name, default))
        kind: Any = type(default)
        try:
            return kind(value)
        except ValueError:
            raise UnderstudyError(f"{name}:={value} is not a valid {kind.__name__}") from None

    def subscribe(self, topic: str, cls: type[T] | None = None, keep: int = 1) -> Subscriber[T]:
        """Subscribe, and be woken by each message."""
        return Subscriber(topic, cls, self.wake, keep)

    def wake(self) -> None:
        """End the current `pause` early."""
        self._wake.set()

    def pause(self, seconds: float = BEAT) -> None:
        """Wait for a message or for `seconds` to pass. Raise Ended once told to shut down."""
        self._wake.wait(seconds)
        self._wake.clear()
        self._paused = time.monotonic()
        if self._asked_to_end or launcher.has_died():
            raise Ended
        for check in self.checks:
            check()

    def report(self, problem: str = "", fatal: bool = False) -> None:
        """Say what keeps this node from doing its job, which stops the robot; empty if nothing."""
        heartbeat = Heartbeat(self.name, problem, fatal)
        if heartbeat != self._heartbeat:
            self._heartbeat = heartbeat
            self._heartbeats.send(heartbeat)

    def end(self) -> None:
        """Have the next `pause` raise Ended."""
        self._asked_to_end = True

    def close(self) -> None:
        """Let the last messages out, then leave the graph."""
        self._over.set()
        self._log.flush()
        time.sleep(BEAT)
        rospy.signal_shutdown("done")

    def _beat(self) -> None:
        while not self._over.wait(BEAT):
            if not self.vigilant or time.monotonic() - self._paused < 2 * BEAT:
                self._heartbeats.send(self._heartbeat)

    def _on_shutdown(self, reason: str) -> None:
        self.shutdown_reason = reason
        self.end()
        if threading.current_thread() is not threading.main_thread():  # rosnode kill, or a twin
            self._over.wait(2)
            time.sleep(BEAT)


def run(
    name: str, work: Callable[[Node], None], ros_time: bool = False, leads: bool = False
) -> None:
    """Run `work` as the node `name`. An UnderstudyError is one line in the log, and ends the run.

    The launch ends with the node that `leads`, and so the others tell it when they give up.
    """
    node = Node(name, ros_time)
    try:
        work(node)
        # Left to itself, roslaunch would report that a required process has died.
        if leads and launcher.ask_to_end():
            _linger(node, LAUNCH_END)
    except Ended:
        pass
    except Exception as error:
        rospy.logfatal(
            "%s: %s", name, error if isinstance(error, UnderstudyError) else format_exc()
        )
        node.report(str(error) or repr(error), fatal=True)
        if not leads:  # It keeps repeating its problem, for the leader may not have started yet.
            _linger(node, math.inf)
        sys.exit(1)
    finally:
        node.close()


def _await_simulated_time() -> None:
    """rospy reads /use_sim_time once. The simulator sets it, but only if it finds no real robot."""
    while rospy.get_param("sim", False) and not rospy.get_param("/use_sim_time", False):
        if launcher.has_died():
            sys.exit(1)
        time.sleep(BEAT)


def _linger(node: Node, seconds: float) -> None:
    """Do nothing but send heartbeats, until told to shut down or for so long."""
    node.checks.clear()
    end = time.monotonic() + seconds
    with suppress(Ended):
        while time.monotonic() < end:
            node.pause()
