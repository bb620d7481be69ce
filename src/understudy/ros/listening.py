"""A few seconds of a live robot's sensors, as snapshots. This only listens."""

from __future__ import annotations

import socket
import time
from typing import Sequence

import rosgraph
import rospy

from understudy.config.robot import Robot
from understudy.errors import UnderstudyError
from understudy.messages import Snapshot, StepId, stamp_of
from understudy.ros.mounts import Mounts
from understudy.ros.rospy_patches import patch_rospy
from understudy.ros.streams import StreamMonitor

MASTER_TIMEOUT = 3.0
"""Seconds that the master is given to answer."""
CONNECT_TIMEOUT = 10.0
"""Seconds that topics and tf are given to come through."""
STALE = 2.0
"""Seconds. Nothing moves here, so a slow sensor is no danger."""


def join_master(node: str) -> str:
    """Become a node that only listens, and return the master's URI. rospy would wait for ever."""
    uri = rosgraph.get_master_uri()
    socket.setdefaulttimeout(MASTER_TIMEOUT)
    try:
        online = rosgraph.is_master_online()
    except (OSError, ValueError):  # Of a malformed URI. A silent master only gives False.
        raise UnderstudyError(f"ROS_MASTER_URI is {uri!r}, and not http://HOST:PORT") from None
    finally:
        socket.setdefaulttimeout(None)
    if not online:
        raise UnderstudyError(f"no ROS master at {uri}; start the drivers, or set ROS_MASTER_URI")
    patch_rospy()
    rospy.init_node(node, anonymous=True, disable_signals=True, disable_rosout=True)
    return uri


def live_snapshots(
    robot: Robot, streams: Sequence[str], count: int, pause: float
) -> list[Snapshot]:
    """Return `count` snapshots, `pause` seconds apart or more, each with a new `streams[0]`."""
    join_master("understudy_listen")
    mounts = Mounts(robot)
    monitors = {n: StreamMonitor(robot.streams[n], mounts, STALE, needs_pose=True) for n in streams}
    snapshots: list[Snapshot] = []
    deadline = time.monotonic() + CONNECT_TIMEOUT
    while len(snapshots) < count:
        time.sleep(pause)
        try:
            readings = {name: monitor.reading() for name, monitor in monitors.items()}
        except UnderstudyError:
            if time.monotonic() > deadline:
                raise
            continue
        stamp = stamp_of(readings[streams[0]].message)
        if not snapshots or stamp != snapshots[-1].stamp:
            snapshots.append(Snapshot(StepId(step=len(snapshots)), stamp, readings))
    return snapshots
