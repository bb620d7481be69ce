"""Faults in rospy: two races that lose a publisher for good, and ending the wrong node."""

from __future__ import annotations

import re
import threading

import rospy
from rospy.impl.masterslave import ROSHandler
from rospy.impl.registration import RegManager

_queue_update, _connect = RegManager.publisher_update, RegManager._connect_topic_thread
_shut_down = ROSHandler.shutdown
_connecting: dict[tuple[str, str], threading.Lock] = {}


def patch_rospy() -> None:
    """Have this process connect once to each publisher, and not end in another node's place.

    Call it before `rospy.init_node`.
    """
    RegManager.publisher_update = _queue_with_pending
    RegManager._connect_topic_thread = _connect_in_turn
    ROSHandler.shutdown = _shut_down_if_meant


def _queue_with_pending(manager: RegManager, topic: str, uris: list[str]) -> None:
    # rospy acts only on the list that was queued last. That may be the older one, for the master's
    # answer to a new subscriber can be overtaken by its news of a new publisher.
    with manager.cond:
        pending = {uri for name, each in manager.updates if name == topic for uri in each}
        _queue_update(manager, topic, sorted(pending.union(uris)))


def _connect_in_turn(manager: RegManager, topic: str, uri: str) -> None:
    # Of two connections made at once each end drops one, with what it carries, and not always the
    # same one. In turn, the second attempt finds the first connection and leaves it be.
    with _connecting.setdefault((topic, uri), threading.Lock()):
        _connect(manager, topic, uri)


def _shut_down_if_meant(handler: ROSHandler, caller: str, why: str = "") -> tuple[int, str, int]:
    # When a killed node starts again, the master tells its old port to shut down. That port may be
    # this node's by then. The master's reason begins with the name of the node that it means.
    meant = re.match(r"\[(/\S+)\] Reason: ", why)
    if meant and meant[1] != rospy.get_name():
        return 0, f"this is {rospy.get_name()}", 0
    return _shut_down(handler, caller, why)
