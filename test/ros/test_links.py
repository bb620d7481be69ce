"""rospy, given the orders of events in which it lost a link or ended the wrong node."""

import subprocess
import sys
import threading
import time
from contextlib import contextmanager

import pytest
from rosmaster.registrations import shutdown_node_task
from rospy.impl.registration import RegManager

from support.graph import PATIENCE, until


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


LISTENER = """
import rospy
from understudy.ros.listening import join_master
join_master("healthy")
print(rospy.get_name(), rospy.get_node_uri(), flush=True)
rospy.spin()
"""


def test_a_node_on_a_dead_nodes_port_is_not_shut_down_in_its_place():
    with subprocess.Popen([sys.executable, "-c", LISTENER], stdout=subprocess.PIPE) as node:
        try:
            name, uri = node.stdout.readline().decode().split()
            shutdown_node_task(uri, "/dead", "new node registered with same name")
            with pytest.raises(subprocess.TimeoutExpired):
                node.wait(1)
            shutdown_node_task(uri, name, "new node registered with same name")
            assert node.wait(PATIENCE) == 0
            assert node.stdout.read().count(b"shutdown request") == 1
        finally:
            node.kill()
