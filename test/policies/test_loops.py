"""The loop breaker, on a robot that does as it is told unless its tracks slip."""

import itertools
import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from support.scenes import terrain_snapshot
from understudy.config import load_settings
from understudy.encoders.landmarks import Landmark, image_landmark
from understudy.messages import Choice, Reading, Snapshot, StepId, header
from understudy.policies.loops import LoopBreaker
from understudy.sim import sensors
from understudy.state import Pose2D
from understudy.tasks.stepfield.landmark import range_landmark

PICK, STEPFIELD = load_settings("pick"), load_settings("stepfield")
FLAT = terrain_snapshot(STEPFIELD)
ROCK = Landmark(np.ones(50), 0.01)


def drive(task, wishes, scores=None, landmark=None, odometry=True, seen=FLAT):
    """Return the choices made of each wish, up to any request for help."""
    breaker, actions = LoopBreaker(task, patience=25), task.task.actions
    (x, y, yaw), choices = (0, 0, 0), []
    for step, wish in enumerate(wishes):
        readings = {name: seen[name] for name in ("range", "imu")}
        if odometry:
            readings["odometry"] = Reading(sensors.odometry(header(1, ""), "", Pose2D(x, y, yaw)))
        snapshot = Snapshot(StepId("e", step), 1, readings, choices[-1].action if step else "")
        breaker.observe(snapshot, landmark)
        own = tuple({wish: 1.0, **(scores or {})}.get(name, 0.0) for name in actions)
        choices.append(breaker.review(snapshot, Choice(wish, own)))
        if not choices[-1].action:
            break
        done = actions[choices[-1].action]
        yaw += done.angular * done.duration
        stride = done.linear * done.duration
        x, y = x + stride * math.cos(yaw), y + stride * math.sin(yaw)
    return choices


@pytest.mark.parametrize("odometry", [True, False])
@pytest.mark.parametrize(
    "task, pair, scores, way_out",
    [
        (STEPFIELD, ["forward", "reverse"], {"forward_right": 0.2}, "forward_right"),
        (STEPFIELD, ["forward", "reverse"], {}, "spin_left"),
        (PICK, ["turn_left", "turn_right"], {"grasp": 0.4, "small_forward": 0.1}, "small_forward"),
    ],
)
def test_an_oscillation_is_broken_by_the_next_best_motion(task, pair, scores, way_out, odometry):
    choices = drive(task, [*pair, *pair, pair[0]], scores, odometry=odometry)
    assert [choice.action for choice in choices] == [*pair, *pair, way_out]
    assert choices[-1].reason == f"oscillating: {', '.join(pair)}, so trying {way_out}"


def test_slipping_tracks_are_a_stall_and_help_is_asked_only_once_patience_is_spent():
    choices = drive(STEPFIELD, ["forward"] * 40, landmark=ROCK)
    assert len(choices) == 26 and choices[-1].needs_help
    assert "stalled: forward changes nothing" in choices[4].reason
    tried = {choice.action for choice in choices[4:-1]}
    assert {"spin_left", "spin_right", "reverse"} <= tried and "forward_left" not in tried


@pytest.mark.parametrize(
    "task, wishes",
    [
        (STEPFIELD, ["forward"] * 30),
        (PICK, ["turn_left"] * 40 + ["forward"] * 3),
        (STEPFIELD, ["forward", "forward", "reverse", "reverse", "spin_left"] * 4),
        (STEPFIELD, ["forward_left", "reverse_right"] * 5),
    ],
)
def test_flat_floor_a_search_and_trying_other_lines_are_no_loops(task, wishes):
    assert [choice.action for choice in drive(task, wishes)] == wishes


def test_a_third_time_round_is_a_loop():
    choices = drive(PICK, ["turn_left"] * 43, {"forward": 0.05})
    assert choices[-1].reason == "going round in circles, so trying forward"


def test_a_score_that_is_all_but_zero_does_not_speak_for_driving_on():
    scores = {name: 1e-3 for name in STEPFIELD.task.actions if name != "reverse"}
    choices = drive(STEPFIELD, ["reverse"] * 40, scores, landmark=ROCK)
    assert {choice.action for choice in choices} == {"reverse", "spin_left", "spin_right", ""}


def test_it_never_breaks_out_onto_ground_that_it_cannot_see():
    blind = terrain_snapshot(STEPFIELD, lambda x, y: np.nan * x)
    choices = drive(STEPFIELD, ["spin_left", "spin_right"] * 5, {"forward": 0.4}, seen=blind)
    assert "forward" not in [choice.action for choice in choices]


@settings(derandomize=True, deadline=None, max_examples=15)
@given(st.lists(st.sampled_from(["forward", "backward", "turn_left"]), min_size=1, max_size=4))
def test_a_robot_that_gets_nowhere_always_ends_by_asking_and_never_grasps(cycle):
    wishes = itertools.islice(itertools.cycle(cycle), 40)
    choices = drive(PICK, wishes, {"grasp": 0.5}, landmark=ROCK)
    assert choices[-1].needs_help
    assert "grasp" not in [choice.action for choice in choices]


def test_only_what_would_shift_as_the_robot_drives_is_a_landmark():
    floor = np.full((48, 64, 3), 90, np.uint8)
    corridor, wall = floor.copy(), floor.copy()
    corridor[:, :12], corridor[42:], wall[:15] = 200, 0, 200
    assert image_landmark(floor) is None and image_landmark(corridor) is None
    assert image_landmark(wall).matches(image_landmark(wall))
    assert not image_landmark(wall).matches(image_landmark(np.roll(wall, 2, axis=0)))

    def step_at(place):
        return range_landmark(
            terrain_snapshot(STEPFIELD, lambda x, y: 0.2 * (x > place)), STEPFIELD
        )

    near = step_at(0.7)
    assert range_landmark(FLAT, STEPFIELD) is None
    assert near.matches(near) and not near.matches(step_at(0.85))


def test_a_clone_that_has_learnt_to_wait_is_never_moved_on():
    patient = load_settings("pick", changes={"task": {"actions": {"wait": {"duration": 1}}}})
    choices = drive(patient, ["wait"] * 60, {"forward": 0.3})
    assert [choice.action for choice in choices] == ["wait"] * 60
