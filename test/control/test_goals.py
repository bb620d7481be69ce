"""Goals without ROS: waiting for one, arriving, waypoints, and those made by hindsight."""

import math
from dataclasses import replace

import numpy as np
import pytest

from support import lidar
from support.importing import imported
from support.plain_bags import frames
from understudy.config import Settings
from understudy.control.route import Route
from understudy.control.task import task_for
from understudy.datasets.edits import Edit
from understudy.datasets.folder import find_episodes
from understudy.datasets.hindsight import FURTHEST, later_places, with_hindsight
from understudy.encoders import encoder_for
from understudy.errors import UnderstudyError
from understudy.messages import Snapshot, StepId, header
from understudy.perception.attitude import pose2d
from understudy.perception.goals import goal_offset, goal_reading, no_goal, to_base
from understudy.policies.baselines import Forward

AXES = {"linear": {"min": 0, "max": 0.5}, "angular": {"min": -1, "max": 1}}
CONTINUOUS = {"action_space": {"type": "twist", "rate": 10, "axes": AXES}}
NAMED = {"actions": {"go": {"linear": 0.2, "duration": 1}, "turn": {"angular": 1, "duration": 1}}}


def settings_of(task=CONTINUOUS, **streams):
    streams = {"odometry": {"kind": "odometry", "topic": "/odom"}, **streams}
    robot = {"name": "own", "streams": streams, "base": {"twist": "/cmd_vel"}}
    return Settings.model_validate({"task": {"name": "go", "goal": {}, **task}, "robot": robot})


def heading_for(goal, robot=(0, 0, 0)):
    stamp = header(1, "odom")
    reading = goal_reading(stamp, goal, robot) if goal else no_goal(stamp)
    return Snapshot(StepId(), 1, {"goal": reading})


def test_a_goal_comes_from_rviz_unless_the_robot_names_a_topic():
    assert settings_of().robot.streams["goal"].topic == "/move_base_simple/goal"
    assert settings_of(goal={"topic": "/there"}).robot.streams["goal"].topic == "/there"


def test_any_policy_stands_still_with_no_goal_and_at_it():
    policy = Forward(settings_of())
    speeds = [policy.choose(heading_for(goal)).values[0] for goal in (None, (0.2, 0.2), (0.4, 0))]
    assert speeds[:2] == [0, 0] and speeds[2] > 0
    assert Forward(settings_of(NAMED)).choose(heading_for(None)).needs_help


def test_the_run_ends_on_arrival_and_not_for_want_of_a_goal():
    task = task_for(settings_of())
    goals = None, (0.4, 0), (0.2, 0.2)
    assert [task.judge(heading_for(goal), None).outcome for goal in goals] == ["", "", "success"]


def test_the_goal_is_encoded_in_the_base_frame_and_mirrors():
    settings = settings_of()
    encoder = encoder_for(settings.inputs["goal"], settings)
    left = encoder.encode(heading_for((0, 3), (1, 2, math.pi / 2)))
    assert left == pytest.approx([math.pi / 4, 0.5**0.5, 0.5**0.5, 2**0.5])
    right = encoder.encode(heading_for((1, -1)))
    assert encoder.mirror(left[None])[0] == pytest.approx(right)
    assert encoder.encode(heading_for((50, 0)))[3] == encoder.options.max_distance


def test_waypoints_are_visited_in_order_even_if_the_last_is_the_start():
    route = Route("odom", [(1, 0, 0), (1, 1, 0), (0, 0, 0)], 0.3)
    path = [(0, 0), (1, 1), (0.8, 0), (0, 0), (1, 0.9), (0, 0.1), (2, 2)]
    places = [route.reading(1, to_base((*at, 0))).message.pose.position for at in path]
    assert [(p.x, p.y) for p in places] == [(1, 0)] * 2 + [(1, 1)] * 2 + [(0, 0)] * 3


def test_a_goal_by_hindsight_is_a_later_place_of_the_same_run(tmp_path):
    imported(tmp_path, list(lidar.records(lidar.scatter(np.random.default_rng(0)), 12)), task=None)
    (plain,) = find_episodes([tmp_path / "out"])
    episode = with_hindsight(plain)
    path = np.array([pose2d(step.snapshot["odometry"].message)[:2] for step in plain.steps()])
    steps = list(episode.steps())
    assert len(path) - 5 < len(steps) < len(path) and episode.digest != plain.digest
    for step in steps:
        goal = step.snapshot["goal"]
        place = goal.message.pose.position
        assert [place.x, place.y] in path[step.snapshot.id.step + 1 :].tolist()
        assert 0.2 <= math.hypot(*goal_offset(goal)) <= FURTHEST


def test_an_edit_changes_no_goal_by_hindsight(tmp_path):
    imported(tmp_path, list(lidar.records(lidar.scatter(np.random.default_rng(0)), 6)), task=None)
    (plain,) = find_episodes([tmp_path / "out"])
    edited = replace(plain, review=plain.review.edited(Edit(first=0, last=0, label=None)))
    before, after = (
        [goal_offset(step.snapshot["goal"]) for step in with_hindsight(episode).steps()]
        for episode in (plain, edited)
    )
    assert before and before == after


def test_no_goal_by_hindsight_lies_past_a_jump_in_odometry():
    poses = np.zeros((60, 3))
    poses[:, 0] = np.arange(60) * 0.05 + 2 * (np.arange(60) >= 30)
    goals = later_places(np.arange(60) / 10, poses, np.random.default_rng(0))
    assert np.nanmax(goals[:30, 0]) < 1.5 and np.isnan(goals[27:30]).all()


def test_hindsight_says_how_to_get_the_odometry_that_it_lacks(tmp_path):
    commands = [each for each in lidar.records(np.array([3j]), 3) if each[1] == "/cmd_vel"]
    imported(tmp_path, [*commands, *frames(3)], task=None)
    with pytest.raises(UnderstudyError, match="--topic odometry="):
        with_hindsight(*find_episodes([tmp_path / "out"]))
