"""observer: bundles the sensors into one snapshot per step, and reports any that fail."""

from __future__ import annotations

import rospy

from understudy.control.executor import TICK
from understudy.errors import UnderstudyError
from understudy.messages import LoopState, Snapshot
from understudy.perception.attitude import roll_pitch
from understudy.ros import launch
from understudy.ros.backends.senses import Vector3
from understudy.ros.node import Node, run
from understudy.ros.streams import Mounts, StreamMonitor
from understudy.ros.topics import Publisher


def observe(node: Node) -> None:
    robot = launch.load(node).settings.robot
    mounts = Mounts(robot)
    watches = {
        name: StreamMonitor(stream, mounts, robot.safety.sensor_timeout, node.wake)
        for name, stream in robot.streams.items()
    }
    loop = node.subscribe("loop", LoopState)
    snapshots, attitudes = (
        Publisher("snapshot", Snapshot),
        Publisher("attitude", Vector3, latch=False),
    )
    asked = answered = None
    since = 0.0
    node.vigilant = True
    while True:
        node.pause(TICK)
        state, now = loop.latest, rospy.get_time()
        if state and (state.turn != asked or now < since):
            asked, since = state.turn, now
            if state.phase != "observe":
                continue  # Other nodes are in a hurry, and the sensors can wait for the next tick.
        try:
            if now == 0:
                raise UnderstudyError("/use_sim_time is set, but nothing publishes /clock")
            readings = {name: watch.reading() for name, watch in watches.items()}
            if "imu" in readings:
                attitudes.send(Vector3(*roll_pitch(readings["imu"]), 0.0))
        except UnderstudyError as error:
            node.report(str(error))
            continue
        node.report()
        wanted = state and state.phase == "observe" and state.turn != answered
        if state and wanted and all(watch.is_after(since) for watch in watches.values()):
            snapshots.send(Snapshot(state.id, now, readings, state.choice.action))
            answered = state.turn


def main() -> None:
    run("observer", observe, ros_time=True)
