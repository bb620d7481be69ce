"""Publishing and subscribing with the plain dataclasses of understudy.messages."""

from __future__ import annotations

import time
from collections import deque
from functools import lru_cache
from io import BytesIO
from typing import Any, Callable, Generic, TypeVar

import numpy as np
import rospy

from understudy import wire
from understudy.ros.rospy_patches import patch_rospy

patch_rospy()

T = TypeVar("T")

BUFFER = 2**22
"""rospy's default of 64 KiB lets old images queue up in the socket, whatever the queue size."""


class Publisher(Generic[T]):
    """A publisher. Latched, so that a node that starts late still gets the last message."""

    def __init__(self, topic: str, cls: type[T], latch: bool = True) -> None:
        self._class = raw_class(wire.type_name(cls))
        self._publisher = rospy.Publisher(topic, self._class, queue_size=10, latch=latch)

    @property
    def heard(self) -> bool:
        """Whether anyone subscribes."""
        return bool(self._publisher.get_num_connections())

    def reaches(self, node: str) -> bool:
        """Whether a node is connected. Unless latched, what is sent before then is lost to it."""
        return bool(self._publisher.impl.has_connection(rospy.resolve_name(node)))

    def send(self, message: T) -> None:
        """Publish without waiting for any subscriber."""
        raw = self._class()
        raw._buff = wire.serialise(message)
        self._publisher.publish(raw)


class Subscriber(Generic[T]):
    """Keeps a topic's newest message. Arrival only stores bytes, so nothing lags behind."""

    def __init__(
        self, topic: str, cls: type[T] | None = None, on_arrival: Callable[[], None] = lambda: None
    ) -> None:
        """With no `cls`, any type is accepted and `type` says which it is."""
        self.topic = rospy.resolve_name(topic)
        self._on_arrival = on_arrival
        self._newest: tuple[Any, float] | None = None
        self._arrivals: deque[float] = deque(maxlen=200)
        self._decoded: tuple[Any, T] | None = None
        data_class = raw_class(wire.type_name(cls)) if cls else rospy.AnyMsg
        rospy.Subscriber(
            topic, data_class, self._store, queue_size=1, buff_size=BUFFER, tcp_nodelay=True
        )

    @property
    def arrived(self) -> float:
        """When the newest message came, on the monotonic clock; -inf if none has."""
        return self._newest[1] if self._newest else -float("inf")

    @property
    def age(self) -> float:
        """Seconds since the newest message came."""
        return time.monotonic() - self.arrived

    @property
    def gaps(self) -> np.ndarray:
        """Seconds between recent messages."""
        return np.diff(self._arrivals.copy())

    @property
    def type(self) -> str:
        """The newest message's type, or empty."""
        return self._newest[0]._connection_header["type"] if self._newest else ""

    @property
    def latest(self) -> T | None:
        """The newest message. The same object is returned until another arrives."""
        if self._newest is None:
            return None
        raw = self._newest[0]
        if self._decoded is None or self._decoded[0] is not raw:
            self._decoded = raw, unpack(raw)
        return self._decoded[1]

    def _store(self, raw: Any) -> None:
        self._newest = raw, time.monotonic()
        self._arrivals.append(self._newest[1])
        self._on_arrival()


def listen(topic: str, cls: type | None, callback: Callable[[Any], None]) -> rospy.Subscriber:
    """Call `callback` with every message, for topics on which none may be missed."""
    data_class = raw_class(wire.type_name(cls)) if cls else rospy.AnyMsg
    return rospy.Subscriber(topic, data_class, lambda raw: callback(unpack(raw)), tcp_nodelay=True)


def unpack(raw: Any) -> Any:
    """Decode a message as rospy delivered it."""
    header = raw._connection_header
    wire.learn(header["type"], header["message_definition"])
    if isinstance(raw, rospy.AnyMsg):
        return wire.decode(raw._buff, header["type"])
    buffer = BytesIO()  # A library in this process has had the topic decoded its way.
    raw.serialize(buffer)
    return wire.decode(buffer.getvalue(), header["type"])


@lru_cache(maxsize=None)
def raw_class(name: str) -> type:
    """Return a rospy message class of type `name` that passes its bytes through untouched."""
    text, checksum = wire.definition(name)
    members = {"_type": name, "_md5sum": checksum, "_full_text": text}
    return type(name.replace("/", "_"), (rospy.AnyMsg,), members)
