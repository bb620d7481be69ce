"""terrain_features and stuck_detector: each turns snapshots into its share of the 34 features."""

from __future__ import annotations

from typing import Callable

import rospy

from understudy.config import Settings
from understudy.errors import UnderstudyError
from understudy.messages import Features, Snapshot
from understudy.perception.stuck import StuckDetector
from understudy.perception.terrain import terrain_features
from understudy.ros import launch
from understudy.ros.node import Node, run
from understudy.ros.topics import Outlet
from understudy.tasks.drivers import SCRIPTED, settings_for

Deriver = Callable[[Snapshot], Features]


def derive(node: Node, topic: str, deriver_for: Callable[[Settings], Deriver]) -> None:
    settings = launch.receive(node).settings
    if (model := node.param("model", "")) not in ("", *SCRIPTED):
        settings = settings_for(model)  # The window and threshold that it learnt with.
    if settings.task.terrain is None:
        return
    deriver = deriver_for(settings)
    snapshots, outlet = node.inlet("snapshot", Snapshot), Outlet(topic, Features)
    node.report()
    done = None
    while True:
        node.pause()
        snapshot = snapshots.latest
        if snapshot is None or snapshot is done:
            continue
        done = snapshot
        try:
            outlet.send(deriver(snapshot))
        except UnderstudyError as error:
            rospy.logwarn("%s: no features for step %d: %s", node.name, snapshot.id.step, error)
            outlet.send(Features(snapshot.id, error=str(error)))


def terrain_main() -> None:
    def deriver(settings: Settings) -> Deriver:
        return lambda snapshot: terrain_features(snapshot, settings)

    run("terrain_features", lambda node: derive(node, "features/terrain", deriver))


def stuck_main() -> None:
    def deriver(settings: Settings) -> Deriver:
        return StuckDetector(settings).update

    run("stuck_detector", lambda node: derive(node, "features/stuck", deriver))
