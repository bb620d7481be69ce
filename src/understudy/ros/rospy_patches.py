"""Two races in rospy, either of which can leave a subscriber without a publisher for good."""

from __future__ import annotations

import threading

from rospy.impl.registration import RegManager

_queue_update, _connect = RegManager.publisher_update, RegManager._connect_topic_thread
_connecting: dict[tuple[str, str], threading.Lock] = {}


def patch_rospy() -> None:
    """Have this process connect to every publisher that it is told of, and to each only once.

    Call it before `rospy.init_node`.
    """
    RegManager.publisher_update = _queue_with_pending
    RegManager._connect_topic_thread = _connect_in_turn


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
