"""Time a snapshot to its velocity command, against one bare rospy relay of the same bytes.

    scripts/sandbox python benchmarks/latency.py [--terrain]

autonomous.launch drives a robot with 640×480 colour and depth at 20 Hz. The policy is `forward`,
which runs in the policy node as a model does, but takes no time. Ours starts at the snapshot's
stamp, which the observer takes just before it builds and publishes it, and ends when the driver
hears the first Twist that is not zero. The relay starts at `publish`, and ends when the frame has
been through one node and back. With --terrain the time includes the executor's check of the
ground, while the two feature nodes work beside it. Without, it includes the obstacle guard.
"""

import argparse
import os
import queue
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import rospy
from geometry_msgs.msg import Twist
from harness import own_master

from support.graph import PATIENCE, Launched, Watcher
from support.still import StillRobot, write_task
from understudy.config import load_settings
from understudy.ros.topics import raw_class, unpack

FRAME, WARM_UP = 0.05, 5
MALLOC = {"MALLOC_MMAP_THRESHOLD_": "33554432", "MALLOC_TRIM_THRESHOLD_": "67108864"}
"""The relay gets the settings that the launch gives our nodes."""
RELAY = """
import rospy
rospy.init_node("relay")
out = rospy.Publisher("/relay/out", rospy.AnyMsg, queue_size=1, tcp_nodelay=True)
rospy.Subscriber("/relay/in", rospy.AnyMsg, out.publish, queue_size=1, tcp_nodelay=True)
rospy.spin()
"""


class Relay:
    """A node that passes bytes on without reading them."""

    def __enter__(self):
        self._heard = queue.SimpleQueue()
        self._in = rospy.Publisher("/relay/in", raw_class("understudy/Snapshot"), queue_size=1)
        rospy.Subscriber("/relay/out", rospy.AnyMsg, self._hear, queue_size=1, tcp_nodelay=True)
        self._process = subprocess.Popen(
            [sys.executable, "-c", RELAY], env={**os.environ, **MALLOC}
        )
        return self

    def __exit__(self, *_):
        self._process.terminate()
        self._process.wait()

    def seconds(self, raw):
        began = time.time()
        self._in.publish(raw)
        ended, relayed = self._heard.get(timeout=PATIENCE)
        assert relayed._buff == raw._buff
        return ended - began

    def _hear(self, raw):
        self._heard.put((time.time(), raw))


class Base:
    """Notes when each motion begins."""

    def __init__(self, topic):
        self.onsets, self._moving = queue.SimpleQueue(), False
        rospy.Subscriber(topic, Twist, self._hear, tcp_nodelay=True)

    def _hear(self, twist):
        if twist.linear.x and not self._moving:
            self.onsets.put(time.time())
        self._moving = bool(twist.linear.x)


def start(robot, watcher):
    """Feed the nodes until they are ready, then arm the robot and begin an episode."""
    deadline = time.monotonic() + PATIENCE
    while not (watcher.loop and watcher.status and not watcher.status.stop):
        assert time.monotonic() < deadline, watcher.status
        robot.publish()
        time.sleep(0.2)
        if watcher.status and not watcher.status.blocker:
            watcher.command("arm")
    watcher.command("start")


def measure(robot, base, relay, steps):
    """Return steps×2 seconds: ours and the relay's, taken in turn."""
    seconds, deadline = [], time.monotonic() + PATIENCE
    while len(seconds) < steps + WARM_UP:
        assert time.monotonic() < deadline, "the robot has stopped"
        robot.publish()
        time.sleep(FRAME)
        if not base.onsets.empty():
            # The snapshot is latched. Fetching it only now adds no subscriber to what was timed,
            # and no other can follow it until there are new frames.
            raw = rospy.wait_for_message("/understudy/snapshot", raw_class("understudy/Snapshot"))
            snapshot = unpack(raw)
            assert snapshot.id.step == len(seconds)
            time.sleep(FRAME)
            seconds.append((base.onsets.get() - snapshot.stamp, relay.seconds(raw)))
            deadline = time.monotonic() + PATIENCE
    return np.array(seconds[WARM_UP:])


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--steps", type=int, default=250)
    parser.add_argument("--terrain", action="store_true", help="use a task that has terrain")
    options = parser.parse_args()
    with own_master(), tempfile.TemporaryDirectory() as folder, Relay() as relay:
        task = write_task(Path(folder, "task.yaml"), options.terrain)
        settings = load_settings(str(task))
        robot, base = StillRobot(settings.robot), Base(settings.robot.base.twist)
        with Launched("autonomous.launch", model="forward", sim="false", task=task):
            with Watcher() as watcher:
                start(robot, watcher)
            milliseconds = 1e3 * measure(robot, base, relay, options.steps)
    for name, percent in (("least", 0), ("median", 50), ("p99", 99)):
        ours, peer = np.percentile(milliseconds, percent, axis=0)
        print(f"{name:7}ours {ours:6.2f} ms, relay {peer:6.2f} ms: {ours / peer:.1f}×")


if __name__ == "__main__":
    main()
