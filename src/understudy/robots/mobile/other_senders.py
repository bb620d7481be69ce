"""Other nodes that command the base: on our own topic, or on a mux's input that outranks it."""

from __future__ import annotations

import math
import threading
import time
from contextlib import suppress
from http.client import HTTPException
from typing import Any, Callable, Iterator, NamedTuple

import rosgraph
import rospy
from std_msgs.msg import Bool

from understudy.config.base import Mux
from understudy.config.robot import Robot
from understudy.ros.backend import is_ours, may_be_driver
from understudy.ros.base_commands import BaseCommands
from understudy.state import Command

QUIET = 1.0
"""Seconds for which a sender counts after its last message: the longest that a stock mux waits."""
ASK_MASTER = 1.0
"""Seconds between searches for a mux."""


class Sent(NamedTuple):
    """Who last sent on a topic, and when on the monotonic clock."""

    node: str
    when: float


class OtherSenders:
    """Goes by what is sent, so a node that only advertises a topic is in nobody's way."""

    def __init__(self, robot: Robot, is_ours: Callable[[str], bool] = is_ours) -> None:
        self._base, self._commands, self._is_ours = robot.base, BaseCommands(robot), is_ours
        self._watched: set[str] = set()
        self._sent: dict[str, Sent] = {}
        self.callbacks: list[Callable[[Command], None]] = []
        """Called with each command of another node that the base would obey."""
        self.moved = -math.inf
        """When another node last asked for motion, on the monotonic clock."""
        self.locks: dict[str, str] = {}
        """The node that holds each lock that is not ours to open."""
        self.mux_is_absent = False
        """Whether the robot's file names a mux's inputs, and nothing subscribes to any of them."""
        self._drivers: dict[str, list[str]] = {}
        mux = self._base.mux or Mux()
        for topic in filter(None, (mux.stop, *mux.overrides)):
            self._watch(topic, self._commands.message_class, self._on_command)
        if mux.lock:
            self._watch(mux.lock, Bool, self._on_lock)

    def connect(self) -> None:
        """Also watch our own topic, and whatever a twist_mux ranks above it."""
        for topic in self._base.topics:
            self._watch(topic, self._commands.message_class, self._on_command)
        self._find_mux()
        threading.Thread(target=self._keep_finding_mux, daemon=True).start()

    def problem(self) -> str | None:
        """Name a node because of which the base would not do as we say."""
        for topic, node in self.locks.copy().items():
            return f"{node} has locked the base's mux with {topic}"
        for topic, node in self._recent():
            rank = "" if topic in self._base.topics else ", which outranks our commands"
            return f"{node} is sending on {topic}{rank}"
        return None

    def weak_stop(self) -> str | None:
        """Return why a stop would not win in the base's mux, for `doctor`."""
        mux = self._base.mux or Mux()
        named = [topic for topic in (mux.stop, mux.lock) if topic]
        higher = sorted(self._watched - set(self._base.topics))
        if higher and not named:
            return f"a mux ranks {', '.join(higher)} above our stop; give base.mux a stop or lock"
        unheard = [topic for topic in named if not self._drivers.get(topic)]
        if unheard and not self.mux_is_absent:
            return f"no mux subscribes to {unheard[0]}; check robot.base.mux"
        return None

    def _recent(self) -> Iterator[tuple[str, str]]:
        since = time.monotonic() - QUIET
        return (
            (topic, sent.node) for topic, sent in self._sent.copy().items() if sent.when > since
        )

    def _watch(self, topic: str, message_class: type, callback: Callable[[Any, str], None]) -> None:
        if topic not in self._watched:
            self._watched.add(topic)
            rospy.Subscriber(topic, message_class, callback, topic, tcp_nodelay=True)

    def _on_command(self, message: Any, topic: str) -> None:
        node = message._connection_header["callerid"]
        if self._is_ours(node):
            return
        command, own = self._commands.decode(topic, message), self._base.topics
        self._sent[topic] = Sent(node, time.monotonic())
        if command.linear or command.angular:
            self.moved = time.monotonic()
        if topic not in own or all(each in own for each, _ in self._recent()):
            for callback in self.callbacks:
                callback(command)

    def _on_lock(self, message: Any, topic: str) -> None:
        node = message._connection_header["callerid"]
        if self._is_ours(node):
            return
        if message.data:
            self.locks[topic] = node
        else:  # A mux obeys the last word, whoever says it.
            self.locks.pop(topic, None)

    def _keep_finding_mux(self) -> None:
        while not rospy.is_shutdown():
            time.sleep(ASK_MASTER)
            with suppress(OSError, HTTPException):  # The executor has its own stop for the master.
                self._find_mux()

    def _find_mux(self) -> None:
        master = rosgraph.Master(rospy.get_name())
        self._drivers = drivers = {
            topic: [node for node in nodes if may_be_driver(node)]
            for topic, nodes in master.getSystemState()[1]
        }
        named = self._base.mux.overrides if self._base.mux else ()
        self.mux_is_absent = bool(named) and not any(map(drivers.get, named))
        for node in drivers.get(self._base.topics[0], ()):
            inputs, locks = (ranked(master, node, key) for key in ("topics", "locks"))
            ours = inputs.get(self._base.topics[0], math.inf)
            for topic in (topic for topic, priority in inputs.items() if priority >= ours):
                self._watch(topic, self._commands.message_class, self._on_command)
            for topic in (topic for topic, priority in locks.items() if priority > ours):
                self._watch(topic, Bool, self._on_lock)


def ranked(master: rosgraph.Master, node: str, key: str) -> dict[str, float]:
    """Return the priority of each of a twist_mux's `topics` or `locks`; none for another node."""
    try:
        return {
            rosgraph.names.resolve_name(entry["topic"], node): float(entry["priority"])
            for entry in master.getParam(f"{node}/{key}")
        }
    except (rosgraph.MasterError, KeyError, TypeError, ValueError):
        return {}
