"""The topic on which any number of other nodes can stop the robot, and keep it stopped."""

from __future__ import annotations

from typing import Any, Callable

import rospy

from understudy import wire
from understudy.messages import noetic
from understudy.ros.topics import raw_class, unpack

Bool = noetic.std_msgs__msg__Bool


class StopTopic:
    """The last word of each publisher, so that one's `false` cannot release another's `true`."""

    def __init__(self, topic: str, on_stop: Callable[[], None]) -> None:
        self.name = rospy.resolve_name(topic)
        self._on_stop = on_stop
        self._holding: set[str] = set()
        self._subscriber = rospy.Subscriber(
            topic, raw_class(wire.type_name(Bool)), self._hear, tcp_nodelay=True
        )

    def holders(self) -> list[str]:
        """Return the nodes that are still connected and whose last word was `true`."""
        connected = {link.callerid_pub for link in self._subscriber.impl.connections}
        return sorted(connected & self._holding)

    def _hear(self, raw: Any) -> None:
        node = raw._connection_header["callerid"]
        if unpack(raw).data:
            self._holding.add(node)
            self._on_stop()
        else:
            self._holding.discard(node)
