"""Publishing and subscribing with the plain dataclasses of understudy.messages."""

from __future__ import annotations

import time
from collections import deque
from functools import cached_property, lru_cache
from io import BytesIO
from typing import Any, Callable, Generic, TypeVar

import numpy as np
import rospy

from understudy import wire

T = TypeVar("T")

BUFFER = 2**22
"""rospy's default of 64 KiB lets old images queue up in the socket, whatever the queue size."""


class Publisher(Generic[T]):
    """A publisher. Latched, so that a node that starts late still gets the last message."""

    def __init__(self, topic: str, cls: type[T], latch: bool = True, queue: int = 10) -> None:
        """A subscriber that falls more than `queue` messages behind loses the oldest."""
        self._class = raw_class(wire.type_name(cls))
        self._publisher = rospy.Publisher(topic, self._class, queue_size=queue, latch=latch)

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

    def close(self) -> None:
        """Withdraw from the topic."""
        self._publisher.unregister()


class _Arrival:
    """A message as it came, decoded when it is first asked for."""

    def __init__(self, raw: Any) -> None:
        self.raw, self.time = raw, time.monotonic()

    @cached_property
    def message(self) -> Any:
        return unpack(self.raw)


class Subscriber(Generic[T]):
    """Keeps a topic's newest messages. Arrival only stores bytes, so nothing lags behind."""

    def __init__(
        self,
        topic: str,
        cls: type[T] | None = None,
        on_arrival: Callable[[], None] = lambda: None,
        keep: int = 1,
    ) -> None:
        """With no `cls`, any type is accepted and `type` says which it is."""
        self.topic = rospy.resolve_name(topic)
        self._on_arrival = on_arrival
        self._kept: deque[_Arrival] = deque(maxlen=keep)
        self._arrivals: deque[float] = deque(maxlen=200)
        data_class = raw_class(wire.type_name(cls)) if cls else rospy.AnyMsg
        rospy.Subscriber(
            topic, data_class, self._store, queue_size=keep, buff_size=BUFFER, tcp_nodelay=True
        )

    @property
    def arrived(self) -> float:
        """When the newest message came, on the monotonic clock; -inf if none has."""
        return self._kept[-1].time if self._kept else -float("inf")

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
        return self._kept[-1].raw._connection_header["type"] if self._kept else ""

    @property
    def latched(self) -> bool:
        """Whether the newest message's publisher gives its last one to each new subscriber."""
        return bool(self._kept) and self._kept[-1].raw._connection_header.get("latching") == "1"

    @property
    def latest(self) -> T | None:
        """The newest message. The same object is returned until another arrives."""
        return self._kept[-1].message if self._kept else None

    @property
    def recent(self) -> list[T]:
        """The messages that are kept, oldest first."""
        return [arrival.message for arrival in self._kept.copy()]

    def _store(self, raw: Any) -> None:
        self._kept.append(arrival := _Arrival(raw))
        self._arrivals.append(arrival.time)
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
