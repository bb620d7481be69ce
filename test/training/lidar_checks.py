"""From a plain bag to a clone that reaches goals. test_networks.py runs this apart from MuJoCo."""

import json
import re

import numpy as np
import pytest

from support import lidar
from support.data_commands import understudy
from support.importing import imported
from understudy.control.drivers import find_policy, settings_for
from understudy.messages import Snapshot, StepId, header
from understudy.perception.goals import goal_reading, no_goal

POSTS = lidar.scatter(np.random.default_rng(0))


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("lidar")
    imported(folder, list(lidar.records(POSTS, 150)), task=None)
    flags = "--model", "lidar", "--hindsight", "--mirror", "--epochs", 10
    ran = understudy("train", folder / "out", *flags, "--out", folder / "m.onnx", "--json")
    assert json.loads(ran.out)["inputs"] == ["scan", "goal"], ran.err
    return folder


def test_a_hindsight_clone_steers_for_the_goal_on_the_imported_task(folder):
    model = str(folder / "m.onnx")
    settings = settings_for(model, str(folder / "out" / "task.yaml"), hardware=True)
    policy, stamp = find_policy(model, settings).policy, header(1, "odom")

    def command(goal):
        readings = {"scan": lidar.scan(POSTS, driver="rplidar"), "goal": goal}
        return policy.choose(Snapshot(StepId(), 1, readings)).values

    left, right = (command(goal_reading(stamp, (1, side), (0, 0, 0))) for side in (1, -1))
    assert left[1] > 0.3 and right[1] < -0.3
    assert command(no_goal(stamp)) == (0, 0)


def test_it_is_scored_on_recordings_that_have_no_goals(folder):
    ran = understudy("evaluate", folder / "m.onnx", "--on", folder / "out", "--json")
    assert json.loads(ran.out)["r2"]["angular"] > 0.3, ran.err


def test_the_report_keeps_a_marked_step_that_has_no_goal(folder):
    short = folder / "short"
    short.mkdir()
    imported(short, list(lidar.records(POSTS, 4)), task=None)
    understudy("edit", short / "out", "--steps", 19, "--mark")
    ran = understudy(
        "report", short / "out", "--model", folder / "m.onnx", "--out", short / "r.html"
    )
    assert ran.code == 0, ran.err
    data = re.search(r'id="episodes">(.*?)</script>', (short / "r.html").read_text())[1]
    first, *_, last = json.loads(data)["episodes"][0]["steps"]
    assert (last["number"], last["events"]) == (19, ["Marked: a difficult moment"])
    assert "clone" in first and "clone" not in last and "disagrees" not in last
