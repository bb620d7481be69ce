import math

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from support.locobots import LOCOBOTS
from understudy.actions.motions import MotionError
from understudy.config import load_settings
from understudy.errors import UnderstudyError
from understudy.robots.locobot.arm import close_gripper, move_arm, move_head, open_gripper
from understudy.robots.locobot.description import mismatches
from understudy.robots.locobot.options import Arm, arm_of
from understudy.robots.locobot.stroke import OPEN, SHUT, Stroke
from understudy.state import RobotState

ARM, GOAL = Arm(), (0.1, 0.2, 0.3, 0.4, 0.5)
ARMS = [arm_of(load_settings("pick", robot).robot) for robot in LOCOBOTS]


def play(motion_of, state_at):
    """Run a motion on a scripted robot; return its commands and the time that it ended."""
    motion = motion_of(state_at(0.0))
    commands = [next(motion)]
    try:
        while True:
            commands.append(motion.send(state_at(len(commands) * 0.02)))
    except StopIteration as end:
        return commands, end.value.time


def move_from(angles):
    joints = dict(zip(ARM.arm_joints, angles))
    return play(lambda state: move_arm(state, ARM, GOAL), lambda t: RobotState(t, joints=joints))


@settings(derandomize=True, deadline=None)
@given(
    st.sampled_from(ARMS), st.floats(0.33, 0.48), st.floats(-0.5, 0.5), st.floats(0.01, 0.085),
    st.floats(-7, 7), st.sampled_from([1, 2]),
)  # fmt: skip
def test_each_arm_reaches_the_floor_in_view_from_above(arm, distance, bearing, z, yaw, sides):
    target = (distance * math.cos(bearing), distance * math.sin(bearing), z)
    pose = arm.linkage.reach(*target, yaw, symmetry=math.pi / sides)
    assert arm.linkage.fingertips(pose) == pytest.approx(target, abs=1e-9)
    assert sum(pose[1:4]) == pytest.approx(math.pi / 2)
    assert math.sin(sides * (pose[0] + pose[4] - yaw)) == pytest.approx(0, abs=1e-3)
    assert arm.pose(arm.angles(pose)) == pose


@pytest.mark.parametrize(("gripper_z", "reach"), [(0.2, 0.495), (0.13, 0.503)])
def test_reach_is_that_of_the_real_arm(gripper_z, reach):
    z = gripper_z - 0.111 + ARM.base_height
    assert ARM.linkage.reach(reach - 0.002, 0, z) is not None
    assert ARM.linkage.reach(reach + 0.002, 0, z) is None


@pytest.mark.parametrize("target", [(-0.2, 0, 0), (0.1, 0, 0), (math.nan, 0, 0)])
def test_a_point_behind_under_or_nowhere_is_out_of_reach(target):
    assert ARM.linkage.reach(*target) is None


def test_the_cmu_builds_shoulder_is_5_mm_higher():
    cmu = arm_of(load_settings("pick", "locobot_cmu").robot)
    assert cmu.linkage.fingertips(ARM.linkage.reach(0.4, 0, 0.01))[2] == pytest.approx(0.0152)


def test_a_urdf_that_is_another_locobots_is_pointed_out():
    chain = [(0.0973, 0.168), (0, 0.0413), (0.05, 0.2), (0.2002, 0)]
    urdf = "".join(
        f'<joint name="joint_{n + 1}"><parent link="{n}"/><child link="{n + 1}"/>'
        f'<origin xyz="{x} 0 {z}"/></joint>'
        for n, (x, z) in enumerate(chain)
    )
    (line,) = mismatches(ARM, f"<robot>{urdf}</robot>", "0")
    assert "arm.shoulder" in line and "[0.0973, 0.2093]" in line
    assert not mismatches(ARMS[1], f"<robot>{urdf}</robot>", "0") and not mismatches(ARM, "", "0")


@pytest.mark.parametrize(
    ("arm", "cause"),
    [({"stowed": [-82, -46, 69, 60, 0]}, "in radians"), ({"forearm": 200}, "arm.forearm")],
)
def test_degrees_and_millimetres_are_refused(arm, cause):
    with pytest.raises(UnderstudyError, match=cause):
        load_settings("pick", changes={"robot": {"arm": arm}})


def test_an_arm_is_sent_its_goal_once_and_has_arrived_if_it_reports_a_little_off():
    commands, _ = move_from([angle + 0.04 for angle in GOAL])
    assert [command.arm for command in commands if command.arm] == [GOAL]


def test_the_slow_head_is_sent_its_goal_once_and_is_waited_for():
    def turning(time):
        return RobotState(time, joints=dict(zip(ARM.head_joints, (0, min(0.24 * time, 1.4)))))

    commands, ended = play(lambda state: move_head(state, ARM, 0, 1.4), turning)
    assert [command.head for command in commands if command.head] == [(0, 1.4)]
    assert 1.4 / 0.24 < ended < 6.2


def test_a_stalled_arm_times_out():
    with pytest.raises(MotionError, match="arm did not reach"):
        move_from([0] * 5)


def test_a_missing_joint_is_named():
    with pytest.raises(UnderstudyError, match="joint_5"):
        move_from([0] * 4)


def test_a_joint_of_unknown_angle_has_not_arrived():
    with pytest.raises(UnderstudyError, match="joint_1"):
        move_from((math.nan, 0, 0, 0, 0))


def test_closing_is_asked_once_and_outwaits_a_stale_state_and_a_slow_gripper():
    def slow(time):
        return RobotState(time, gripper="closing" if 0.2 < time < 3 else "holding")

    commands, ended = play(close_gripper, slow)
    assert [command.gripper for command in commands if command.gripper] == ["close"]
    assert ended >= 3


def test_a_silent_gripper_times_out():
    with pytest.raises(MotionError, match="gripper did not open"):
        play(open_gripper, RobotState)


def test_an_interbotix_finger_that_stops_short_is_holding_until_it_moves_on():
    stroke = Stroke()
    stroke.update(OPEN, 10)
    assert stroke.state == "open"
    stroke.begin("close")
    for time, finger, state in [
        (10.1, OPEN, "closing"), (10.3, 0.03, "closing"), (10.5, 0.024, "closing"),
        (10.8, 0.024, "holding"), (60, 0.024, "holding"), (60.1, 0.021, "closing"),
    ]:  # fmt: skip
        stroke.update(finger, time)
        assert (stroke.state, stroke.may_grip, stroke.is_over) == (state, state == "holding", False)
    stroke.update(SHUT, 60.4)
    assert stroke.is_over
    stroke.end()
    assert stroke.state == "empty"


def test_a_clock_that_jumps_back_does_not_pass_for_a_lost_grip():
    stroke = Stroke()
    for time in (10, 11, 5, 5.1, 5.3):
        stroke.update(0.024, time)
        assert stroke.may_grip or not stroke.is_known
    assert stroke.may_grip
