"""A few seconds of a live robot's sensors, as snapshots. This only listens."""

from __future__ import annotations

import time
from typing import Sequence

import rosgraph
import rospy

from understudy.config.robot import Robot
from understudy.errors import UnderstudyError
from understudy.messages import Snapshot, StepId, stamp_of
from understudy.ros.streams import Mounts, StreamWatch

CONNECTING = 10.0
"""Seconds that topics and tf are given to come through."""
STALE = 2.0
"""Seconds. Nothing moves here, so a slow sensor is no danger."""


def live_snapshots(
    robot: Robot, streams: Sequence[str], count: int, pause: float
) -> list[Snapshot]:
    """Return `count` looks, `pause` seconds apart or more, each with a new `streams[0]`."""
    if not rosgraph.is_master_online():
        raise UnderstudyError(
            f"no ROS master at {rosgraph.get_master_uri()}; start the drivers, or name a bag"
        )
    rospy.init_node("understudy_listen", anonymous=True, disable_signals=True, disable_rosout=True)
    mounts = Mounts(robot)
    watches = {n: StreamWatch(robot.streams[n], mounts, STALE, lambda: None) for n in streams}
    snapshots: list[Snapshot] = []
    deadline = time.monotonic() + CONNECTING
    while len(snapshots) < count:
        time.sleep(pause)
        try:
            readings = {name: watch.reading() for name, watch in watches.items()}
        except UnderstudyError:
            if time.monotonic() > deadline:
                raise
            continue
        stamp = stamp_of(readings[streams[0]].message)
        if not snapshots or stamp != snapshots[-1].stamp:
            snapshots.append(Snapshot(StepId(step=len(snapshots)), stamp, readings))
    return snapshots
