import math

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from understudy.config import load_settings
from understudy.control.drivers import find_policy
from understudy.errors import UnderstudyError
from understudy.messages import Reading, Snapshot, StepId, header
from understudy.sim.sensors import odometry
from understudy.state import Pose2D

STEPFIELD = load_settings("stepfield")


def baseline(name, settings):
    return find_policy(name, settings).policy


def heading(yaw, step):
    message = odometry(header(1, "odom"), "base_link", Pose2D(0, 0, yaw))
    return Snapshot(StepId("run", step), 1, {"odometry": Reading(message)})


@pytest.mark.parametrize("task", ["stepfield", "pick"])
def test_forward_needs_no_sensor(task):
    policy = baseline("forward", load_settings(task))
    assert policy.choose(Snapshot(StepId(), 0, {})).action == "forward"


@settings(derandomize=True, deadline=None, max_examples=30)
@given(st.floats(-math.pi, math.pi))
def test_straight_turns_back_to_each_episodes_first_heading(start):
    policy = baseline("straight", STEPFIELD)
    policy.choose(heading(start + 1, step=0))
    turns = enumerate([0, 0.1, 0.2, -0.2, 3])
    assert [policy.choose(heading(start + turn, step)).action for step, turn in turns] == [
        "forward", "forward", "forward_right", "forward_left", "forward_right",
    ]  # fmt: skip


def test_straight_turns_on_the_spot_where_the_task_has_no_arcs():
    policy = baseline("straight", load_settings("pick"))
    policy.choose(heading(0, step=0))
    assert policy.choose(heading(-0.3, step=1)).action == "turn_left"


@pytest.mark.parametrize(
    ("name", "changes", "message"),
    [
        ("sideways", {}, "the choices are expert, forward, straight"),
        ("forward", {"task": {"actions": {"forward": None}}}, "drives straight ahead"),
        ("straight", {"robot": {"streams": {"odometry": None}}}, "needs odometry"),
    ],
)
def test_a_baseline_that_cannot_run_says_why(name, changes, message):
    with pytest.raises(UnderstudyError, match=message):
        baseline(name, load_settings("stepfield", changes=changes))
