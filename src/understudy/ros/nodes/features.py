"""terrain_features and stuck_detector: each turns snapshots into its share of the 34 features."""

from __future__ import annotations

from typing import Callable

import rospy

from understudy.config import Settings
from understudy.control.drivers import is_model, settings_for
from understudy.errors import UnderstudyError
from understudy.messages import Features, Snapshot
from understudy.ros import launch
from understudy.ros.node import Node, run
from understudy.ros.topics import Publisher
from understudy.tasks.stepfield.stuck import StuckDetector
from understudy.tasks.stepfield.terrain import terrain_features

Deriver = Callable[[Snapshot], Features]


def derive(node: Node, topic: str, deriver_for: Callable[[Settings], Deriver]) -> None:
    settings = launch.receive(node).settings
    if is_model(model := node.param("model", "")):
        settings = settings_for(model)  # The window and threshold that it learnt with.
    if settings.task.terrain is None:
        return
    deriver = deriver_for(settings)
    snapshots, outlet = node.subscribe("snapshot", Snapshot), Publisher(topic, Features)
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
