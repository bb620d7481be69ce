import math

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from understudy.actions.motions import MotionError
from understudy.errors import UnderstudyError
from understudy.robots.locobot import arm
from understudy.robots.locobot.kinematics import FINGERS, fingertips, from_above
from understudy.state import RobotState

GOAL = (0.1, 0.2, 0.3, 0.4, 0.5)


def play(motion_of, state_at):
    """Run a motion on a scripted robot; return its commands and the time that it ended."""
    motion = motion_of(state_at(0.0))
    commands = [next(motion)]
    try:
        while True:
            commands.append(motion.send(state_at(len(commands) * 0.02)))
    except StopIteration as end:
        return commands, end.value.time


def arm_at(angles):
    return lambda time: RobotState(time, joints=dict(zip(arm.ARM_JOINTS, angles)))


@settings(derandomize=True, deadline=None)
@given(st.floats(0.3, 0.48), st.floats(-0.5, 0.5), st.floats(0, 0.075), st.floats(-7, 7))
def test_the_arm_reaches_the_floor_in_view_from_above(distance, bearing, z, yaw):
    target = (distance * math.cos(bearing), distance * math.sin(bearing), z)
    joints = from_above(*target, yaw)
    assert fingertips(joints) == pytest.approx(target, abs=1e-9)
    assert sum(joints[1:4]) == pytest.approx(math.pi / 2)
    assert math.sin(2 * (joints[0] + joints[4] - yaw)) == pytest.approx(0, abs=1e-9)


@pytest.mark.parametrize(("gripper_z", "reach"), [(0.2, 0.495), (0.13, 0.503)])
def test_reach_is_that_of_the_real_arm(gripper_z, reach):
    assert from_above(reach - 0.002, 0, gripper_z - FINGERS, 0) is not None
    assert from_above(reach + 0.002, 0, gripper_z - FINGERS, 0) is None


@pytest.mark.parametrize("target", [(-0.2, 0, 0), (0.1, 0, 0), (math.nan, 0, 0)])
def test_a_point_behind_under_or_nowhere_is_out_of_reach(target):
    assert from_above(*target, 0) is None


def test_an_arm_that_reports_a_little_off_has_arrived():
    commands, _ = play(lambda s: arm.move_arm(s, GOAL), arm_at([a + 0.04 for a in GOAL]))
    assert {command.arm for command in commands} == {GOAL}


def test_a_stalled_arm_times_out():
    with pytest.raises(MotionError, match="arm did not reach"):
        play(lambda s: arm.move_arm(s, GOAL), arm_at([0] * 5))


def test_a_missing_joint_is_named():
    with pytest.raises(UnderstudyError, match="joint_5"):
        play(lambda s: arm.move_arm(s, GOAL), arm_at([0] * 4))


def test_closing_is_asked_once_and_outwaits_a_stale_state_and_a_slow_gripper():
    def slow(time):
        return RobotState(time, gripper="closing" if 0.2 < time < 3 else "holding")

    commands, ended = play(arm.close_gripper, slow)
    assert [command.gripper for command in commands if command.gripper] == ["close"]
    assert ended >= 3


def test_a_silent_gripper_times_out():
    with pytest.raises(MotionError, match="gripper did not open"):
        play(arm.open_gripper, RobotState)


def test_a_joint_of_unknown_angle_has_not_arrived():
    with pytest.raises(UnderstudyError, match="joint_1"):
        play(lambda state: arm.move_arm(state, GOAL), arm_at((math.nan, 0, 0, 0, 0)))
