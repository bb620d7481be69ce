"""terrain_features and stuck_detector: each turns snapshots into its part of the 34 features."""

from __future__ import annotations

from typing import Callable

import rospy

from understudy.config import Settings
from understudy.control.drivers import is_model, model_path
from understudy.encoders.features import Extractor
from understudy.errors import UnderstudyError
from understudy.messages import Features, Snapshot
from understudy.policies.model import read_model
from understudy.ros import launch
from understudy.ros.node import Node, run
from understudy.ros.topics import Publisher
from understudy.tasks.stepfield.features import STUCK_TOPIC, TERRAIN_TOPIC
from understudy.tasks.stepfield.options import Terrain
from understudy.tasks.stepfield.stuck import StuckDetector
from understudy.tasks.stepfield.terrain import terrain_features


def extract(node: Node, topic: str, extractor_for: Callable[[Settings], Extractor]) -> None:
    settings = launch.receive(node).settings
    if Terrain.of(settings) is None:
        return
    if is_model(model := node.param("model", "")):
        learnt = read_model(model_path(model, settings)).card.settings
        settings = learnt if Terrain.of(learnt) else settings  # Its own window and threshold.
    extractor = extractor_for(settings)
    snapshots, publisher = node.subscribe("snapshot", Snapshot), Publisher(topic, Features)
    node.report()
    done = None
    while True:
        node.pause()
        snapshot = snapshots.latest
        if snapshot is None or snapshot is done:
            continue
        done = snapshot
        try:
            publisher.send(extractor(snapshot))
        except UnderstudyError as error:
            rospy.logwarn("%s: no features for step %d: %s", node.name, snapshot.id.step, error)
            publisher.send(Features(snapshot.id, error=str(error)))


def terrain_main() -> None:
    def extractor(settings: Settings) -> Extractor:
        return lambda snapshot: terrain_features(snapshot, settings)

    run("terrain_features", lambda node: extract(node, TERRAIN_TOPIC, extractor))


def stuck_main() -> None:
    def extractor(settings: Settings) -> Extractor:
        return StuckDetector(settings).update

    run("stuck_detector", lambda node: extract(node, STUCK_TOPIC, extractor))
