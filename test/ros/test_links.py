"""rospy's own connection thread, given the orders of events in which it lost a link."""

import threading
import time
from contextlib import contextmanager

from rospy.impl.registration import RegManager

from support.graph import until


class Subscriber:
    """Stands for rospy's handler: it looks for a connection, and takes a while to make one."""

    def __init__(self):
        self.done, self.asked, self.connections = False, [], []

    def _connect_topic(self, topic, uri):
        if uri not in self.connections:
            time.sleep(0.1)
            self.connections.append(uri)
        self.asked.append(uri)
        return 1, "", 0


@contextmanager
def running(manager):
    thread = threading.Thread(target=manager.run)
    thread.start()
    try:
        yield
    finally:
        manager.handler.done = True
        thread.join()


def test_an_old_list_of_publishers_that_comes_late_hides_none():
    manager = RegManager(subscriber := Subscriber())
    manager.publisher_update("/command", ["old", "new"])
    manager.publisher_update("/command", ["old"])
    with running(manager):
        until(lambda: sorted(subscriber.connections) == ["new", "old"], "both publishers")


def test_news_of_a_publisher_that_is_being_connected_makes_no_second_connection():
    manager = RegManager(subscriber := Subscriber())
    with running(manager):
        for _ in range(2):
            manager.publisher_update("/command", ["teleop"])
            until(lambda: not manager.updates)
        until(lambda: len(subscriber.asked) == 2)
    assert subscriber.connections == ["teleop"]
