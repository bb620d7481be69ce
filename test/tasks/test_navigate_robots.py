"""`navigate` on robots other than the Jackal."""

import pytest

from support.data_commands import understudy
from understudy.config import load_settings
from understudy.config.loading import revise
from understudy.errors import UnderstudyError


def limits(settings):
    return [(axis.min, axis.max) for axis in settings.task.action_space.axes.values()]


@pytest.mark.parametrize(
    ("robot", "expected"),
    [
        ("jackal", [(-0.25, 1.8), (-2, 2)]),
        ("husky", [(-0.25, 1.0), (-2, 2)]),
        ("turtlebot3", [(-0.25, 0.26), (-1.82, 1.82)]),
        ("turtlebot3_burger", [(-0.21, 0.21), (-2, 2)]),
    ],
)
def test_the_speed_limits_drop_to_a_slower_bases_and_never_rise(robot, expected):
    settings = load_settings("navigate", robot)
    assert limits(settings) == expected
    assert limits(revise(load_settings("navigate"), robot)) == expected
    assert limits(revise(settings, "jackal")) == expected


@pytest.mark.parametrize("limit", ["max_linear", "max_angular"])
def test_a_base_that_states_no_limit_is_not_driven_at_a_jackals_speed(limit):
    with pytest.raises(UnderstudyError, match="must give base"):
        load_settings("navigate", "husky", {"robot": {"base": {limit: None}}})


def test_the_expert_drives_a_users_own_slow_robot_to_its_goal(tmp_path):
    (tmp_path / "mine.yaml").write_text(
        "name: mine\n"
        "streams: {scan: {kind: scan, topic: /scan}, odometry: {kind: odometry, topic: /odom}}\n"
        "base: {twist: /cmd_vel, max_linear: 0.7, max_angular: 1.5}\n"
        "footprint: {radius: 0.18}\n"
    )
    arguments = "--task", "navigate", "--robot", tmp_path / "mine.yaml", "--episodes", 1
    assert "1 (100%)" in understudy("evaluate", "expert", *arguments, "--jobs", 1).out
