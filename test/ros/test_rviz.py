"""Each layout in real rviz, on a virtual screen."""

import os
import subprocess
import time

import cv2
import numpy as np
import pytest
import rosgraph

from support.episodes import make_steps, write_episode
from support.graph import Launched, until
from support.models import write_tree
from support.rover import DEADMAN, running, write_task
from understudy.ros.view import markers, panels
from understudy.tasks.stepfield.viewer import TESTED

TOPICS = {"cloud", "markers", "decision", "cameras", "tf_static"}
PANELS, SCENE = np.s_[:, :560], np.s_[:, 620:]


@pytest.fixture
def display():
    command = ["Xvfb", "-displayfd", "1", "-nolisten", "tcp", "-screen", "0", "1440x980x24"]
    command += ["-noreset"]  # Or it turns clients away for a moment each time that the last leaves.
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        yield f":{server.stdout.readline().strip()}"
        server.terminate()


def screen(display):
    command = ["import", "-silent", "-window", "root", "ppm:-"]
    shot = subprocess.check_output(command, env={**os.environ, "DISPLAY": display})
    return cv2.imdecode(np.frombuffer(shot, np.uint8), cv2.IMREAD_COLOR)[..., ::-1].astype(int)


def pixels_like(picture, colour):
    """How many pixels have this hue, however rviz has lit them."""
    bright = picture[picture.max(axis=-1) > 90]
    hues = bright / bright.max(axis=-1, keepdims=True)
    return int((np.abs(hues - np.divide(colour[:3], max(colour[:3]))).max(axis=-1) < 0.06).sum())


def read_by_rviz(namespace):
    subscriptions = rosgraph.Master("/test").getSystemState()[1]
    return {
        topic.rpartition("/view/")[2]
        for topic, nodes in subscriptions
        if topic.startswith(namespace) and any(n.startswith(f"{namespace}rviz") for n in nodes)
    }


def await_drawing(display, namespace, expected):
    until(lambda: read_by_rviz(namespace) >= TOPICS, lambda: f"rviz: {read_by_rviz(namespace)}")
    missing = dict(expected)

    def drawn():
        time.sleep(0.5)  # A screenshot takes the processor from rviz.
        picture = screen(display)
        for name, (region, colour) in list(missing.items()):
            if pixels_like(picture[region], colour) > 100:
                del missing[name]
        return not missing

    until(drawn, lambda: f"rviz to draw {list(missing)}")


def test_a_replay_with_no_tf_shows_the_terrain_and_the_disagreement(display, tmp_path):
    bag = write_episode(tmp_path, steps=make_steps(actions=["spin_left"], size=(60, 80)))
    model = write_tree(tmp_path / "tree.json")
    arguments = {"bag": bag, "model": model, "period": 600, "rviz": "true"}
    with Launched("replay.launch", env={"DISPLAY": display}, **arguments) as launch:
        expected = {
            "the alarm": (PANELS, panels.RED),
            "the scores": (PANELS, panels.GREEN),
            "the model's arrow": (SCENE, markers.DISAGREEING),
            "the cell in the rule": (SCENE, TESTED),
            "the cloud": (SCENE, (49, 104, 142)),  # the floor's shade
        }
        await_drawing(display, "/understudy_replay/", expected)
        published = dict(rosgraph.Master("/test").getPublishedTopics("/understudy_replay"))
        assert published["/understudy_replay/view/streams/range/data"] == "sensor_msgs/Image"
        assert published["/understudy_replay/view/streams/imu/data"] == "sensor_msgs/Imu"
    assert "Traceback" not in launch.output, launch.output


def test_a_live_pick_shows_in_rviz_and_goes_on_without_the_visualiser(display, watcher, tmp_path):
    arguments = {"task": "pick", "out": tmp_path, "window": "false", "patience": 30, "rviz": "true"}
    with Launched("record.launch", env={"DISPLAY": display}, **arguments) as launch:
        watcher.phase("idle")
        watcher.command("start")
        launch.says("Step 0: your move")
        expected = {
            "the cameras' near ground": (PANELS, (225, 62, 9)),
            "the robot": (SCENE, markers.STEEL),
        }
        await_drawing(display, "/understudy/", expected)

        subprocess.run(["rosnode", "kill", "/understudy/visualiser"], check=True)
        watcher.key("j")
        watcher.phase("decide", 1)
        assert not watcher.status.stop
    assert "Traceback" not in launch.output, launch.output


def test_a_camera_only_robot_shows_its_command_as_bars_and_an_arc(display, tmp_path):
    arguments = {"out": tmp_path, "window": "false", "rviz": "true", "env": {"DISPLAY": display}}
    with running("record.launch", write_task(tmp_path), **arguments) as run:
        run.start()
        run.pad.hold(DEADMAN, ahead=1, left=0.5)
        expected = {"the bars": (PANELS, panels.GREEN), "the arc": (np.s_[:, 760:], markers.CHOSEN)}
        await_drawing(display, "/understudy/", expected)
    assert "Traceback" not in run.launch.output, run.launch.output
