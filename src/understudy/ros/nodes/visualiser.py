"""visualiser: draws each step for rviz, and opens rviz on the layout that suits the task.

It only listens to the loop, and nothing waits for it.
"""

from __future__ import annotations

import os
import shutil
import subprocess
import time
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, Iterator, Sequence

import numpy as np
import rospy
from geometry_msgs.msg import Quaternion, Transform, TransformStamped, Vector3
from scipy.spatial.transform import Rotation
from std_msgs.msg import Header
from tf2_msgs.msg import TFMessage

from understudy.config import Settings
from understudy.config.loading import at_home
from understudy.control.drivers import is_model, model_path
from understudy.control.viewer import SectionViewer, driven, gauges, viewers_for
from understudy.datasets.folder import find_episodes
from understudy.episode import Step
from understudy.errors import UnderstudyError
from understudy.messages import (
    Choice,
    ExecutorStatus,
    Features,
    LoopState,
    Proposal,
    Snapshot,
    StepId,
    StepReport,
    header,
)
from understudy.policies.model import read_model
from understudy.ros import launch
from understudy.ros.node import Node, run
from understudy.ros.topics import Publisher
from understudy.ros.view.cloud import cloud
from understudy.ros.view.markers import markers
from understudy.ros.view.panels import cameras_panel, decision_panel
from understudy.ros.view.scene import FRAME, Scene, is_on_robot, levelling
from understudy.sim.sensors import colour_image

TRANSFORMS = "view/tf_static"
"""rviz reads this in place of the robot's tf, which a replay lacks and must not add to."""
CAMERA_LAYOUT, LIDAR_LAYOUT = "camera.rviz", "lidar.rviz"
PERIOD = 0.2
"""The least seconds between drawings in a continuous task, whose steps come faster."""
LAG = 3
"""Steps. In a continuous task, the newest frame often has no command yet, and the last holds."""


class SceneSubscriber:
    """Gathers what the other nodes say about the newest snapshot."""

    def __init__(self, node: Node, settings: Settings, viewers: Sequence[SectionViewer]) -> None:
        self._settings, self._continuous = settings, bool(settings.task.action_space)
        self._loop = node.subscribe("loop", LoopState)
        self._snapshots = node.subscribe("snapshot", Snapshot)
        self._status = node.subscribe("status", ExecutorStatus)
        self._steps = node.subscribe("step", StepReport)
        self._features = {
            viewer.name: node.subscribe(viewer.topic, Features)
            for viewer in viewers
            if viewer.topic
        }
        self._proposals = [
            node.subscribe(f"proposal/{source}", Proposal)
            for source in ("policy", "expert", "teleop")
        ]
        bag = node.param("bag", "")
        episodes = find_episodes([at_home(bag)] if bag else [])
        self._recording = {step.snapshot.id: step for each in episodes for step in each.outline()}
        self._disagreements: set[int] = set()

    def scene(self) -> Scene:
        """Return the newest snapshot with all that belongs to it."""
        snapshot, state, status = self._snapshots.latest, self._loop.latest, self._status.latest
        scene = Scene(snapshot, state.driver if state else None, stop=status.stop if status else "")
        if not (snapshot and state):
            return replace(scene, gauges=tuple(gauges(self._settings)))
        choice = self._choice(snapshot, state)
        scene = replace(
            scene,
            choice=choice,
            gauges=tuple(gauges(self._settings, choice)),
            features={
                name: features
                for name, subscriber in self._features.items()
                if (features := subscriber.latest) and self._belongs(features.id, snapshot)
            },
            recorded=self._recording.get(snapshot.id),
        )
        if scene.disagrees and not self._continuous:  # Most continuous steps are never drawn.
            self._disagreements.add(snapshot.id.step)
        return replace(scene, disagreements=tuple(sorted(self._disagreements)))

    def _choice(self, snapshot: Snapshot, state: LoopState) -> Choice | None:
        if state.phase == "act" and state.id == snapshot.id and state.choice.action:
            return state.choice
        if (report := self._steps.latest) and self._belongs(report.result.id, snapshot):
            return driven(Step(snapshot, report.driver, report.proposals, report.result))
        for subscriber in self._proposals:
            proposal = subscriber.latest
            counts = proposal and (self._recording or proposal.source == state.driver)
            if proposal and counts and self._belongs(proposal.id, snapshot):
                return proposal.choice
        return None

    def _belongs(self, step: StepId, snapshot: Snapshot) -> bool:
        lag = abs(snapshot.id.step - step.step)
        return step.episode == snapshot.id.episode and lag <= (LAG if self._continuous else 0)


class ScenePublisher:
    """Publishes scenes under `view/`."""

    def __init__(self, settings: Settings, viewers: Sequence[SectionViewer]) -> None:
        self._settings, self._viewers = settings, viewers
        self._publishers: dict[str, Publisher[Any]] = {}
        self._transforms = rospy.Publisher(TRANSFORMS, TFMessage, queue_size=1, latch=True)
        self._shown: Scene | None = None

    def show(self, scene: Scene) -> None:
        """Publish what has changed."""
        if scene == self._shown:
            return
        before, self._shown = self._shown, scene
        actions = list(self._settings.task.actions)
        self._picture("decision", decision_panel(scene, actions, self._viewers))
        try:
            if scene.snapshot and not (before and before.snapshot is scene.snapshot):
                self._sensors(scene.snapshot)
            self._send("markers", markers(scene, self._settings, self._viewers))
        except UnderstudyError as error:
            rospy.logwarn("visualiser: cannot draw this step: %s", error)

    def _sensors(self, snapshot: Snapshot) -> None:
        base = self._settings.robot.base_frame
        transforms = {base: _transform(FRAME, base, levelling(snapshot), np.zeros(3))}
        for name, reading in snapshot.readings.items():
            self._send(f"streams/{name}/data", reading.message)
            if reading.info:
                self._send(f"streams/{name}/camera_info", reading.info)
            frame, pose = reading.message.header.frame_id.lstrip("/"), reading.pose
            if frame and is_on_robot(reading):
                transforms.setdefault(frame, _transform(base, frame, pose[:3, :3], pose[:3, 3]))
        self._transforms.publish(TFMessage(list(transforms.values())))
        self._picture("cameras", cameras_panel(snapshot, self._settings))
        self._send("cloud", cloud(snapshot, self._settings, self._viewers))

    def _picture(self, topic: str, rgb: np.ndarray) -> None:
        self._send(topic, colour_image(header(0, FRAME), rgb))

    def _send(self, topic: str, message: Any) -> None:
        if topic not in self._publishers:
            self._publishers[topic] = Publisher(f"view/{topic}", type(message))
        self._publishers[topic].send(message)


def _transform(parent: str, child: str, rotation: np.ndarray, xyz: np.ndarray) -> TransformStamped:
    turn = Quaternion(*Rotation.from_matrix(np.array(rotation)).as_quat())
    return TransformStamped(Header(frame_id=parent), child, Transform(Vector3(*xyz), turn))


@contextmanager
def _rviz(config: Path, goal_topic: str | None) -> Iterator[None]:
    """Keep rviz open for the length of the block, unless the user closes it sooner."""
    if not (shutil.which("rviz") and os.environ.get("DISPLAY")):
        lack = "there is no DISPLAY" if shutil.which("rviz") else "it is not installed"
        rospy.logwarn("visualiser: not opening rviz, since %s", lack)
        yield
        return
    remaps = [f"__ns:={rospy.get_namespace()}", "/tf:=view/tf", f"/tf_static:={TRANSFORMS}"]
    remaps += [f"view/goal:={goal_topic}"] if goal_topic else []
    # Niced, so that software rendering starves no node whose silence would stop the robot.
    command = ("nice", "rviz", "--splash-screen", "", "--display-config", str(config), *remaps)
    with subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL) as window:
        try:
            yield
        finally:
            window.kill()  # Asked nicely, it may wait on a dialogue about saving its config.


def visualise(node: Node) -> None:
    settings, model = launch.receive(node).settings, node.param("model", "")
    learnt = read_model(model_path(model, settings)).card.settings if is_model(model) else None
    viewers = viewers_for(settings, learnt)
    scenes, view = SceneSubscriber(node, settings, viewers), ScenePublisher(settings, viewers)
    streams = settings.robot.streams
    from_above = "goal" in streams or (not settings.task.views and "scan" in streams)
    usual = LIDAR_LAYOUT if from_above else CAMERA_LAYOUT
    layout = next((viewer.layout for viewer in viewers if viewer.layout), usual)
    # A click on a replay must not send a real robot anywhere.
    goal = None if node.param("bag", "") else streams.get("goal")
    node.report()
    with _rviz(Path(node.param("configs", "")) / layout, goal.topic if goal else None):
        while True:
            view.show(scenes.scene())
            if settings.task.action_space:
                time.sleep(PERIOD)
            node.pause()


def main() -> None:
    run("visualiser", visualise)
