"""The executor's promises, tick by tick and without ROS."""

import math
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from support.scenes import terrain_snapshot
from understudy.config import load_settings
from understudy.control.executor import TICK, Executor, Stop
from understudy.control.task import Task
from understudy.messages import Choice, StopCause
from understudy.state import Command, Pose2D, RobotState

SETTINGS = load_settings("stepfield")
FLAT = terrain_snapshot(SETTINGS)
STILL = Command()


class Robot:
    """A base that does exactly as it is told."""

    def __init__(self, task=None, armed=True):
        self.executor = Executor(task or Task(SETTINGS), armed)
        self.state = RobotState(0.0, Pose2D(0, 0, 0))

    def begin(self, action, driver="policy", snapshot=FLAT, scores=()):
        self.executor.begin(snapshot, driver, Choice(action, scores), self.state)

    def run(self, seconds, **sensed):
        """Tick for a time with these sensor values, and return the commands."""
        commands = []
        for _ in range(round(seconds / TICK)):
            commands.append(self.executor.tick(replace(self.state, **sensed)))
            x, _, yaw = self.state.pose
            pose = Pose2D(x + commands[-1].linear * TICK, 0, yaw + commands[-1].angular * TICK)
            self.state = replace(self.state, time=self.state.time + TICK, pose=pose)
        return commands


def test_a_step_holds_its_velocity_for_a_second_and_then_settles():
    robot = Robot()
    robot.begin("forward_left")
    assert robot.run(1.0) == [Command(0.12, 0.3)] * 50
    assert robot.run(0.3) == [STILL] * 15 and robot.executor.result is None
    robot.run(TICK)
    assert (robot.executor.result.action, robot.executor.result.completed) == ("forward_left", True)


def test_a_disarmed_robot_refuses_every_step():
    robot = Robot(armed=False)
    robot.begin("forward", "teleop")
    assert set(robot.run(1)) == {STILL}
    assert (robot.executor.result.action, robot.executor.result.stop) == ("", "disarmed")


@settings(derandomize=True, deadline=None, max_examples=40)
@given(st.sampled_from(list(SETTINGS.task.actions)), st.integers(0, 60))
def test_a_stop_at_any_tick_holds_until_armed_and_the_step_never_resumes(action, ticks):
    robot = Robot()
    robot.begin(action)
    robot.run(ticks * TICK)
    robot.executor.trip("emergency stop")
    assert (robot.executor.result.stop, robot.executor.result.completed) == (
        "emergency stop",
        False,
    )
    robot.begin(action)
    assert set(robot.run(0.2)) == {STILL}
    robot.executor.arm()
    assert set(robot.run(0.2)) == {STILL}


@pytest.mark.parametrize("axis", ["roll", "pitch"])
def test_an_impact_is_ignored_and_a_lasting_tilt_stops_the_robot(axis):
    robot = Robot()
    robot.begin("forward")
    robot.run(0.7)
    robot.run(0.3, **{axis: 3.0})
    robot.run(0.7)
    assert not robot.executor.stop
    robot.begin("forward")
    assert robot.run(0.4, **{axis: -1.1})[-1] == STILL
    assert robot.executor.stop.reason.startswith(f"{axis} is -63°")


@pytest.mark.parametrize("sensed", [{"pitch": 1.1}, {"contacts": frozenset({"bumper"})}])
def test_only_the_operator_can_back_out_and_only_the_way_they_came(sensed):
    robot = Robot()
    robot.begin("forward")
    robot.run(0.4)
    robot.run(0.5, **sensed)
    for action, driver, moves in [
        ("reverse", "policy", False),
        ("forward", "teleop", False),
        ("reverse", "teleop", True),
    ]:
        assert robot.executor.stop
        robot.executor.arm()
        robot.begin(action, driver)
        assert (STILL not in robot.run(1, **sensed)) == moves


def test_a_tilt_that_worsens_while_backing_out_stops_the_robot_again():
    robot = Robot()
    robot.run(0.5, roll=0.75)
    robot.executor.arm()
    robot.begin("reverse", "teleop")
    assert STILL not in robot.run(0.4, roll=0.8)
    assert robot.run(0.4, roll=0.95)[-1] == STILL


def test_a_dropped_wheel_cannot_be_overridden():
    robot, dropped = Robot(), frozenset({"wheel_drop"})
    robot.run(0.1, contacts=dropped)
    robot.executor.arm()
    robot.begin("reverse", "teleop")
    assert set(robot.run(0.5, contacts=dropped)) == {STILL}


def test_an_emergency_stop_outranks_a_stop_that_the_simulator_would_clear():
    robot = Robot()
    robot.run(0.5, roll=1.0)
    assert robot.executor.stop.cause.needs_hand
    robot.executor.trip("emergency stop")
    assert robot.executor.stop == Stop(StopCause.FAULT, "emergency stop")


def test_unseen_ground_bars_the_way_forward_but_not_back():
    reading = FLAT["range"]
    dark = replace(reading, message=replace(reading.message, data=reading.message.data * 0))
    blind = replace(FLAT, readings={**FLAT.readings, "range": dark})
    robot = Robot()
    robot.begin("forward", "teleop", blind)
    assert robot.executor.stop.reason.startswith("cannot see the ground")
    robot.executor.arm()
    robot.begin("reverse", "teleop", blind)
    assert robot.run(TICK) == [Command(-0.15)]


@pytest.mark.parametrize(
    ("action", "scores", "reason"),
    [("forward", (math.nan,), "not finite"), ("forward", (math.inf,), "not finite"),
     ("fly", (), "unknown action 'fly'")],
)  # fmt: skip
def test_a_senseless_choice_stops_the_robot(action, scores, reason):
    robot = Robot()
    robot.begin(action, scores=scores)
    assert set(robot.run(0.2)) == {STILL}
    assert reason in robot.executor.stop.reason


def test_a_clock_that_jumps_back_ends_the_step():
    robot = Robot()
    robot.begin("forward")
    robot.run(0.5)
    robot.state = replace(robot.state, time=-100.0)
    assert set(robot.run(0.2)) == {STILL}
    assert "clock" in robot.executor.stop.reason


class Unattended(Task):
    backs_off_from_bumps = True


@pytest.mark.parametrize(("driver", "backs_off"), [("expert", True), ("policy", False)])
def test_a_script_backs_off_from_a_bump_and_a_clone_is_stopped(driver, backs_off):
    robot = Robot(Unattended(SETTINGS))
    robot.begin("forward", driver)
    robot.run(0.6)
    bumped_at = robot.state.pose.x
    robot.run(0.1, contacts=frozenset({"bumper"}))
    robot.run(3)
    assert bumped_at - robot.state.pose.x == pytest.approx(0.08 * backs_off, abs=0.005)
    assert (bool(robot.executor.stop), robot.executor.result.completed) == (not backs_off, False)


@settings(derandomize=True, deadline=None, max_examples=25)
@given(st.floats(0.05, 0.3), st.sampled_from([-1, 1]), st.floats(0.3, 3))
def test_a_closed_loop_step_goes_its_distance(speed, sign, seconds):
    step = {"linear": sign * speed, "duration": seconds, "closed_loop": True}
    robot = Robot(
        Task(load_settings("stepfield", changes={"task": {"actions": {"reverse": step}}}))
    )
    robot.begin("reverse")
    robot.run(seconds + 3)
    assert robot.executor.result.completed
    assert robot.state.pose.x == pytest.approx(sign * speed * seconds, abs=0.005)


def test_a_cliff_met_while_already_stopped_still_bars_the_way_forward():
    robot, cliff = Robot(), frozenset({"cliff"})
    robot.executor.trip("emergency stop")
    robot.run(0.1, contacts=cliff)
    robot.executor.arm()
    robot.begin("forward", "teleop")
    assert set(robot.run(0.5, contacts=cliff)) == {STILL}


def test_rocking_about_the_limit_does_not_reverse_the_way_out():
    robot = Robot()
    robot.begin("forward")
    robot.run(0.6, pitch=1.05)
    robot.executor.arm()
    robot.begin("reverse", "teleop")
    robot.run(0.5, pitch=0.95)
    robot.run(0.5, pitch=1.05)
    for action, moves in [("forward", False), ("reverse", True)]:
        assert robot.executor.stop
        robot.executor.arm()
        robot.begin(action, "teleop")
        assert (STILL not in robot.run(0.5, pitch=1.05)) == moves


def closed_loop_robot():
    step = {"linear": 0.2, "duration": 0.75, "closed_loop": True}
    return Robot(Task(load_settings("stepfield", changes={"task": {"actions": {"forward": step}}})))


@settings(derandomize=True, deadline=None, max_examples=20)
@given(st.integers(0, 25))
def test_frozen_odometry_stops_a_step_before_it_goes_half_as_far_again(ticks):
    robot = closed_loop_robot()
    robot.begin("forward")
    robot.run(ticks * TICK)
    robot.run(5, pose=robot.state.pose)
    assert robot.state.pose.x < 1.5 * 0.15
    assert "odometry has frozen" in robot.executor.stop.reason


@pytest.mark.parametrize("jump", [-1.0, 1.0])
def test_odometry_that_jumps_stops_the_step_at_once(jump):
    robot = closed_loop_robot()
    robot.begin("forward")
    robot.run(0.2)
    assert set(robot.run(1, pose=Pose2D(jump, 0, 0))) == {STILL}
    assert robot.executor.result.stop == "odometry has jumped"


def test_a_step_without_valid_odometry_is_a_stop_and_no_label():
    robot = closed_loop_robot()
    robot.executor.begin(FLAT, "teleop", Choice("forward"), replace(robot.state, pose=None))
    assert set(robot.run(0.1, pose=None)) == {STILL}
    assert (robot.executor.result.action, robot.executor.result.stop) == (
        "",
        "odometry gives no valid pose",
    )


def drive_smoothed(robot, acceleration, odometry_period, scale=1.0):
    """Drive a base behind a velocity smoother, with late odometry. Return how far it went."""
    speed, travelled = 0.0, [0.0]
    every = round(odometry_period / TICK)
    for tick in range(400):
        reported = travelled[max(tick // every * every - 3, 0)] * scale
        command = robot.executor.tick(RobotState(tick * TICK, Pose2D(reported, 0, 0)))
        speed += min(max(command.linear - speed, -3 * acceleration * TICK), acceleration * TICK)
        travelled.append(travelled[-1] + speed * TICK)
    return travelled[-1]


@pytest.mark.parametrize("acceleration", [0.25, 0.5, 2])
@pytest.mark.parametrize("odometry_period", [0.02, 0.1, 0.2])
def test_a_velocity_smoother_and_slow_odometry_are_no_stall(acceleration, odometry_period):
    robot = closed_loop_robot()
    robot.begin("forward")
    assert drive_smoothed(robot, acceleration, odometry_period) == pytest.approx(0.15, abs=0.03)
    assert robot.executor.result.completed


def test_odometry_that_only_creeps_stops_a_step_too():
    robot = closed_loop_robot()
    robot.begin("forward")
    assert drive_smoothed(robot, 2, 0.02, scale=0.2) < 2 * 0.15
    assert "odometry shows only" in robot.executor.stop.reason
