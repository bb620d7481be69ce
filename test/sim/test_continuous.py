"""The simulator's commands and Gymnasium on a continuous task."""

import json

import cv2
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

from support.data_commands import understudy
from understudy.config import load_settings
from understudy.datasets.folder import find_episodes
from understudy.messages import CompressedImage
from understudy.sim.environment import Environment
from understudy.sim.simulation import Setup, Simulation

TASK = """
extends: stepfield
skill: drive
actions: null
mirror: []
step_limit: null
views: {front: {colour: colour}}
action_space:
  type: twist
  rate: 10
  axes: {linear: {min: -0.1, max: 0.2}, angular: {min: -0.5, max: 0.5}}
"""


@pytest.fixture
def task(tmp_path, monkeypatch):
    monkeypatch.setattr("understudy.sim.simulation.LONGEST_RUN", 1.5)
    (tmp_path / "task.yaml").write_text(TASK)
    return str(tmp_path / "task.yaml")


def test_an_endless_task_is_recorded_to_a_bound_compressed_and_without_labels(task, tmp_path):
    command = ("collect", "--task", task, "--policy", "forward", "--out", tmp_path / "runs")
    assert "--policy" in understudy("collect", "--task", task, "--out", tmp_path / "runs").err
    for recorded in (1, 0):
        ran = understudy(*command, "--episodes", 1, "--jobs", 1, "--json")
        assert json.loads(ran.out)["episodes"] == recorded, ran.err
    (episode,) = find_episodes([tmp_path / "runs"])
    steps = list(episode.steps())
    assert (episode.result.outcome, episode.result.steps) == ("step_limit", 15)
    assert episode.header.settings == load_settings(task)
    assert np.diff([step.snapshot.stamp for step in steps]).mean() == pytest.approx(0.1, abs=0.003)
    for step in steps:
        assert not step.label
        assert all(
            isinstance(step.snapshot[c].message, CompressedImage) for c in ("colour", "range")
        )


def test_evaluate_films_a_continuous_run(task, tmp_path):
    video = tmp_path / "runs.mp4"
    options = ("--task", task, "--episodes", 1, "--jobs", 1, "--video", video, "--json")
    ran = understudy("evaluate", "straight", *options)
    (run,) = json.loads(ran.out)["runs"]
    assert (run["outcome"], run["steps"], run["interventions"]) == ("step_limit", 15, 0)
    assert cv2.VideoCapture(str(video)).get(cv2.CAP_PROP_FRAME_COUNT) > 30


@pytest.mark.filterwarnings("ignore:.*symmetric and normalized")
def test_gymnasium_drives_by_set_points_within_the_limits(task):
    with Environment(task, inputs=["terrain", "front"]) as environment:
        check_env(environment, skip_close_check=True, skip_render_check=True)
        assert environment.action_space.high.tolist() == pytest.approx([0.2, 0.5])
        observation, _ = environment.reset(seed=0)
        assert (observation["terrain"].shape, observation["front"].shape) == ((34,), (124, 160, 3))
        truncated = [environment.step([5.0, 0.0])[3] for _ in range(15)]
        assert truncated == [False] * 14 + [True]
        gone = environment.snapshot["odometry"].message.pose.pose.position.x
        assert gone == pytest.approx(0.2 * (1.5 - 0.25), abs=0.03)


def test_a_robot_that_waits_three_seconds_is_not_stuck(task):
    with Environment(task, changes={"task": {"step_limit": 30}}, inputs="front") as environment:
        environment.reset(seed=0)
        assert [environment.step([0, 0])[1] for _ in range(30)] == [0] * 30


def test_a_mount_replaces_the_true_pose_and_feeds_the_tilt_stop():
    streams = {"colour": {"mount": {"xyz": [1, 2, 3]}}, "imu": {"mount": {"rpy": [0.9, 0, 0]}}}
    changes = {"robot": {"streams": streams}, "task": {"step_limit": 1, "terrain": None}}
    simulation, steps = Simulation(Setup(load_settings("stepfield", "", changes), "forward")), []
    simulation.reset(0)
    simulation.run("run", steps.append)
    simulation.world.close()
    assert steps[0].snapshot["colour"].pose[:3, 3].tolist() == [1, 2, 3]
    assert "roll" in steps[0].result.stop
