"""visualiser: draws each step for rviz, and opens rviz on the config that suits the task.

It only listens to the loop, and nothing waits for it.
"""

from __future__ import annotations

import os
import shutil
import subprocess
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, Iterator

import numpy as np
import rospy
from geometry_msgs.msg import Quaternion, Transform, TransformStamped, Vector3
from scipy.spatial.transform import Rotation
from std_msgs.msg import Header
from tf2_msgs.msg import TFMessage

from understudy.config import Settings
from understudy.config.loading import at_home
from understudy.control.drivers import is_model, settings_for
from understudy.datasets.reader import open_episode
from understudy.errors import UnderstudyError
from understudy.messages import ExecutorStatus, Features, LoopState, Proposal, Snapshot, header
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


class Watch:
    """Gathers what the other nodes say about the newest snapshot."""

    def __init__(self, node: Node) -> None:
        self._loop, self._snapshots = (
            node.subscribe("loop", LoopState),
            node.subscribe("snapshot", Snapshot),
        )
        self._status = node.subscribe("status", ExecutorStatus)
        self._terrain = node.subscribe("features/terrain", Features)
        self._proposals = [
            node.subscribe(f"proposal/{source}", Proposal)
            for source in ("policy", "expert", "teleop")
        ]
        bag = node.param("bag", "")
        steps = open_episode(at_home(bag)).outline() if bag else ()
        self._recording = {step.snapshot.id: step for step in steps}
        self._disagreements: set[int] = set()

    def scene(self) -> Scene:
        """Return the newest snapshot with all that belongs to it, and nothing of an earlier one."""
        snapshot, state, status = self._snapshots.latest, self._loop.latest, self._status.latest
        scene = Scene(snapshot, state.driver if state else None, stop=status.stop if status else "")
        if not (snapshot and state):
            return scene
        recorded, terrain = self._recording.get(snapshot.id), self._terrain.latest
        choices = [state.choice] if state.phase == "act" and state.id == snapshot.id else []
        choices += [
            proposal.choice
            for inlet in self._proposals
            if (proposal := inlet.latest) and proposal.id == snapshot.id
            if recorded or proposal.source == state.driver
        ]
        scene = replace(
            scene,
            choice=next(iter(choices), None),
            terrain=terrain if terrain and terrain.id == snapshot.id else None,
            recorded=recorded,
        )
        if scene.disagrees:
            self._disagreements.add(snapshot.id.step)
        return replace(scene, disagreements=tuple(sorted(self._disagreements)))


class Easel:
    """Publishes scenes under `view/`."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._outlets: dict[str, Publisher[Any]] = {}
        self._transforms = rospy.Publisher(TRANSFORMS, TFMessage, queue_size=1, latch=True)
        self._shown: Scene | None = None

    def show(self, scene: Scene) -> None:
        """Publish what has changed."""
        if scene == self._shown:
            return
        before, self._shown = self._shown, scene
        self._picture("decision", decision_panel(scene, list(self._settings.task.actions)))
        try:
            if scene.snapshot and not (before and before.snapshot is scene.snapshot):
                self._sensors(scene.snapshot)
            self._send("markers", markers(scene, self._settings))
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
        self._send("cloud", cloud(snapshot, self._settings))

    def _picture(self, topic: str, rgb: np.ndarray) -> None:
        self._send(topic, colour_image(header(0, FRAME), rgb))

    def _send(self, topic: str, message: Any) -> None:
        if topic not in self._outlets:
            self._outlets[topic] = Publisher(f"view/{topic}", type(message))
        self._outlets[topic].send(message)


def _transform(parent: str, child: str, rotation: np.ndarray, xyz: np.ndarray) -> TransformStamped:
    turn = Quaternion(*Rotation.from_matrix(np.array(rotation)).as_quat())
    return TransformStamped(Header(frame_id=parent), child, Transform(Vector3(*xyz), turn))


@contextmanager
def _rviz(config: Path) -> Iterator[None]:
    """Keep rviz open for the length of the block, unless the user closes it sooner."""
    if not (shutil.which("rviz") and os.environ.get("DISPLAY")):
        lack = "there is no DISPLAY" if shutil.which("rviz") else "it is not installed"
        rospy.logwarn("visualiser: not opening rviz, since %s", lack)
        yield
        return
    remaps = (f"__ns:={rospy.get_namespace()}", "/tf:=view/tf", f"/tf_static:={TRANSFORMS}")
    # Niced, so that software rendering starves no node whose silence would stop the robot.
    command = ("nice", "rviz", "--splash-screen", "", "--display-config", str(config), *remaps)
    with subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL) as window:
        try:
            yield
        finally:
            window.kill()  # Asked nicely, it may wait on a dialogue about saving its config.


def visualise(node: Node) -> None:
    settings, model = launch.receive(node).settings, node.param("model", "")
    if settings.task.terrain and is_model(model):
        # The features are of the window that the model learnt with.
        terrain = settings_for(model).task.terrain
        task = settings.task.model_copy(update={"terrain": terrain})
        settings = settings.model_copy(update={"task": task})
    watch, easel = Watch(node), Easel(settings)
    config = "stepfield.rviz" if settings.task.terrain else "pick.rviz"
    node.report()
    with _rviz(Path(node.param("configs", "")) / config):
        while True:
            easel.show(watch.scene())
            node.pause()


def main() -> None:
    run("visualiser", visualise)
