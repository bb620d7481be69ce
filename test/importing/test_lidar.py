"""Importing bags that have a laser scan."""

import math
from dataclasses import replace

import numpy as np
import pytest

from support import lidar
from support.importing import imported, refusal, steps
from support.plain_bags import frames
from understudy.config import load_settings
from understudy.perception.geometry import mount_matrix

POSTS = lidar.scatter(np.random.default_rng(1))
BACKWARDS = lidar.mount((0.1, 0, 0.2), (0, 0, math.pi))


def driving(**options):
    return list(lidar.records(POSTS, 8, **options))


def written(folder):
    return load_settings(str(folder / "out" / "task.yaml"))


def test_a_bag_with_only_a_lidar_gives_a_task_that_outlasts_a_lost_scan(tmp_path):
    result = imported(tmp_path, driving(pose=BACKWARDS), task=None)
    settings = written(tmp_path)
    assert result["topics"] == {"scan": "/scan", "odometry": "/odom", "commands": "/cmd_vel"}
    assert result["steps"] == 40 and list(settings.inputs) == ["scan"]
    assert settings.task.action_space.rate == 5 and settings.robot.streams["scan"].mount is None
    assert min(settings.task.action_space.timeout, settings.robot.safety.sensor_timeout) > 0.4
    assert all(np.allclose(step.snapshot["scan"].pose, BACKWARDS) for step in steps(tmp_path))


def test_a_slow_lidar_goes_with_each_frame_of_a_camera(tmp_path):
    imported(tmp_path, [*driving(), *frames(8, rate=20)], task=None)
    settings = written(tmp_path)
    assert list(settings.inputs) == ["front", "scan"] and settings.task.action_space.rate == 20
    assert settings.robot.safety.sensor_timeout > 0.4
    assert all({"camera", "scan"} <= step.snapshot.readings.keys() for step in steps(tmp_path)[1:])


def test_the_base_frame_of_a_robot_with_a_prefix_is_found(tmp_path):
    imported(tmp_path, driving(base="locobot/base_link"), task=None)
    assert written(tmp_path).robot.base_frame == "locobot/base_link"


@pytest.mark.parametrize("roll, yaw", [(0, 0), (0, math.pi), (math.pi, 0), (math.pi, math.pi / 2)])
def test_with_no_tf_the_way_that_a_lidar_faces_is_told_from_its_scans(tmp_path, roll, yaw):
    pose = lidar.mount((0.1, 0, 0.2), (roll, 0, yaw))
    imported(tmp_path, driving(pose=pose, base=None), task=None)
    found = mount_matrix(written(tmp_path).robot.streams["scan"].mount)
    assert np.allclose(found[:3, :3], pose[:3, :3], atol=1e-3)


def test_two_lidars_that_could_each_be_the_one_are_put_to_the_user(tmp_path):
    records = [
        (arrival, topic.replace("/scan", side), message)
        for arrival, topic, message in driving()
        for side in (("/left", "/right") if topic == "/scan" else ("",))
    ]
    assert "--topic scan=/left" in refusal(tmp_path, records, task=None)
    result = imported(tmp_path, records, "--topic", "scan=/right", task=None)
    assert result["topics"]["scan"] == "/right"


def test_scans_in_degrees_are_refused_by_name(tmp_path):
    records = [
        (arrival, topic, replace(message, angle_increment=1.0) if topic == "/scan" else message)
        for arrival, topic, message in driving()
    ]
    assert "/scan: the scan's 360 beams" in refusal(tmp_path, records, task=None)


def test_a_task_with_a_goal_takes_a_bag_that_has_none(tmp_path):
    imported(tmp_path, driving(), task=None)
    (task := tmp_path / "goals.yaml").write_text("{extends: out/task.yaml, goal: {}}")
    (folder := tmp_path / "again").mkdir()
    result = imported(folder, driving(), task=task)
    assert result["steps"] == 40 and "--hindsight" in " ".join(result["notes"])
