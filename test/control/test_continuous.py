"""Continuous driving's promises, tick by tick, on a user's own minimal file."""

import copy
import math
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from understudy.actions import action_space
from understudy.actions.motions import hold
from understudy.config import load_settings
from understudy.control.executor import TICK, Executor, Stop
from understudy.control.task import Task, task_for
from understudy.errors import UnderstudyError
from understudy.messages import Choice, Snapshot, StepId, StopCause
from understudy.policies.policy import ask_for_help
from understudy.state import Command, RobotState

ROVER = """
name: rover
action_space:
  type: twist
  rate: 10
  axes:
    linear: {min: -0.2, max: 0.5, acceleration: 1}
    angular: {min: -1, max: 1}
robot:
  name: rover
  streams: {camera: {kind: colour, topic: /camera}}
  base: {twist: /cmd_vel}
"""
IMU = {"imu": {"kind": "imu", "topic": "/imu"}}
CAR = {
    "task": {
        "action_space": {
            "type": "ackermann",
            "unitless": True,
            "axes": {
                "linear": None,
                "angular": None,
                "speed": {"min": 0, "max": 0.5},
                "steering": {"min": -1, "max": 1},
            },
        }
    },
    "robot": {"base": {"twist": None, "ackermann": "/drive"}},
}
STILL = Command()


@pytest.fixture(scope="module")
def rover(tmp_path_factory):
    path = tmp_path_factory.mktemp("rover") / "rover.yaml"
    path.write_text(ROVER)
    return str(path)


class Robot:
    def __init__(self, settings):
        self.executor = Executor(task_for(settings), armed=True)
        self.space, self.state = action_space(settings), RobotState(0.0)
        self.run(TICK)

    def begin(self, choice, driver="policy"):
        self.executor.begin(Snapshot(StepId(), 0, {}), driver, choice, self.state)

    def drive(self, *values, driver="policy", **sensed):
        """Make one decision, and return the commands until the next is due."""
        self.begin(Choice(self.space.name, values=values), driver)
        return self.run(0.1, **sensed)

    def run(self, seconds, **sensed):
        commands = []
        for _ in range(round(seconds / TICK)):
            commands.append(self.executor.tick(replace(self.state, **sensed)))
            self.state = replace(self.state, time=self.state.time + TICK)
        return commands


def test_no_zero_passes_between_decisions_and_each_has_its_result_at_once(rover):
    robot = Robot(load_settings(rover))
    commands = [command for _ in range(20) for command in robot.drive(0.3, 0.1)]
    assert min(command.linear for command in commands) > 0
    assert commands[-1] == Command(0.3, 0.1)
    assert (robot.executor.result.action, robot.executor.result.completed) == ("twist", True)


@settings(derandomize=True, deadline=None, max_examples=30)
@given(st.lists(st.tuples(st.floats(-1e6, 1e6), st.floats(-9, 9)), min_size=1, max_size=20))
def test_whatever_is_asked_for_speed_and_acceleration_stay_within_the_limits(rover, wishes):
    robot = Robot(load_settings(rover))
    commands = [STILL, *(command for wish in wishes for command in robot.drive(*wish))]
    values = np.array([(command.linear, command.angular) for command in commands])
    assert (values >= (-0.2, -1)).all() and (values <= (0.5, 1)).all()
    assert (abs(np.diff(values, axis=0)) <= np.multiply((1, 2), TICK) + 1e-9).all()
    assert not robot.executor.stop


def test_a_command_that_is_not_renewed_expires_and_the_stop_holds(rover):
    robot = Robot(load_settings(rover))
    commands = robot.drive(0.3, 0) + robot.run(1)
    assert commands.index(STILL) * TICK == pytest.approx(0.35, abs=TICK)
    assert "no new command" in robot.executor.stop.reason
    assert set(robot.drive(0.3, 0)) == {STILL}


def test_a_stop_is_not_ramped_and_driving_on_starts_from_rest(rover):
    robot = Robot(load_settings(rover))
    for _ in range(10):
        robot.drive(0.5, 0)
    robot.executor.trip("emergency stop")
    assert set(robot.run(0.1)) == {STILL}
    robot.executor.arm()
    assert set(robot.run(0.1)) == {STILL}
    assert robot.drive(0.5, 0)[0].linear == pytest.approx(TICK)


def test_releasing_stands_still_without_a_stop(rover):
    robot = Robot(load_settings(rover))
    robot.drive(0.3, 0)
    robot.executor.release()
    assert set(robot.run(1)) == {STILL} and not robot.executor.stop


@pytest.mark.parametrize(
    ("choice", "cause"),
    [
        (Choice("twist", values=(math.nan, 0)), StopCause.FAULT),
        (Choice("twist", values=(0.1,)), StopCause.FAULT),
        (Choice("forward"), StopCause.FAULT),
        (ask_for_help("it is dark"), StopCause.HELP),
    ],
)
def test_a_choice_that_is_no_set_point_stops_a_moving_robot(rover, choice, cause):
    robot = Robot(load_settings(rover))
    robot.drive(0.3, 0)
    robot.begin(choice)
    assert set(robot.run(0.1)) == {STILL}
    assert (robot.executor.stop.cause, robot.executor.result.action) == (cause, "")


def test_after_a_bump_only_the_operator_drives_and_only_backwards(rover):
    robot, bumper = Robot(load_settings(rover)), {"contacts": frozenset({"bumper"})}
    assert set(robot.drive(0.3, 0, **bumper)) == {STILL}
    for speed, driver, moves in [(-0.1, "policy", 0), (0.1, "teleop", 0), (-0.1, "teleop", 1)]:
        robot.executor.arm()
        assert (STILL not in robot.drive(speed, 0, driver=driver, **bumper)) == moves


def test_commands_without_units_drive_nothing_until_they_are_scaled(rover, tmp_path):
    with pytest.raises(UnderstudyError, match=r"speed.scale \(in m/s\) and .*steering.scale"):
        Robot(load_settings(rover, changes=CAR))
    (tmp_path / "scaled.yaml").write_text(
        f"extends: {rover}\naction_space:\n  type: ackermann\n  unitless: true\n  axes:\n"
        "    linear: null\n    angular: null\n    speed: {min: 0, max: 0.5, scale: 4}\n"
        "    steering: {min: -1, max: 1, scale: 0.4}\n"
        "robot: {base: {twist: null, ackermann: /drive}}\n"
    )
    robot = Robot(load_settings(str(tmp_path / "scaled.yaml")))
    commands = [command for _ in range(10) for command in robot.drive(1, -0.5)]
    assert commands[-1] == Command(linear=2.0, steering=-0.2)


def test_a_model_that_all_but_stops_does_stop(rover):
    space = action_space(load_settings(rover))
    assert space.decode(np.array([0.01, 0.3])).values == (0, 0.3)
    assert space.decode(np.array([0.01, 0.01])).values == (0, 0)
    assert space.decode(np.array([0.3, 0.01])).values == (0.3, 0.01)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"task": {"action_space": {"rate": 50}}}, "less than or equal to 30"),
        ({"task": {"action_space": {"timeout": 350}}}, "timeout"),
        ({"task": {"action_space": {"type": "twsit"}}}, "Did you mean 'twist'"),
        ({"task": {"action_space": {"type": "ackermann"}}}, "axes speed and steering"),
        ({"robot": {"base": {"max_linear": 0.3}}}, "past the base's max_linear"),
        ({"robot": {"base": {"twist": None, "ackermann": "/drive"}}}, "twist or tracks"),
        ({"robot": {"safety": {"sensor_timeout": 350}}}, "for 350 ms write 0.35"),
        ({"robot": {"safety": {"node_timeout": 350}}}, "node_timeout: it is in seconds"),
        ({"robot": {"safety": {"answer_timeout": 350}}}, "answer_timeout: it is in seconds"),
        ({"robot": {"safety": {"tilt_filter": 350}}}, "tilt_filter: it is in seconds"),
        ({"robot": {"safety": {"max_roll": 5}}}, "for 5° write 0.0873"),
        ({"robot": {"safety": {"max_roll": 5}, "streams": IMU}}, "max_roll: it is in radians"),
        ({"robot": {"safety": {"max_pitch": 5}, "streams": IMU}}, "max_pitch: it is in radians"),
        ({"robot": {"safety": {"max_pitch": 0.4}}}, "needs a stream named imu"),
        (
            {"task": {"action_space": None, "actions": {"go": {}, "wave": {"special": True}}},
             "robot": {"base": {"max_linear": 1, "max_angular": 1}}},
            "wave is `special`",
        ),
    ],
)  # fmt: skip
def test_a_setting_that_could_not_work_is_refused_by_name(rover, changes, message):
    with pytest.raises(UnderstudyError, match=message):
        load_settings(rover, changes=changes)


def test_a_continuous_run_is_endless_unless_the_file_says_otherwise(rover):
    assert load_settings(rover).task.step_limit is None
    assert load_settings(rover, changes={"task": {"step_limit": 9}}).task.step_limit == 9


def test_a_reset_may_have_motions_of_its_own(rover):
    class BacksUp(Task):
        def motion(self, choice, snapshot, state):
            return hold(state, Command(-0.1), *choice.values)

    robot = Robot(load_settings(rover))
    robot.executor = Executor(BacksUp(load_settings(rover)), armed=True)
    robot.begin(Choice("back_up", values=(1,)), "reset")
    assert robot.run(1.5) == [Command(-0.1)] * 50 + [STILL] * 25
    assert robot.executor.result.completed


def test_a_steering_scale_in_degrees_is_refused(rover):
    in_degrees = copy.deepcopy(CAR)
    in_degrees["task"]["action_space"]["axes"]["steering"]["scale"] = 25
    with pytest.raises(UnderstudyError, match=r"25° is 0\.44"):
        load_settings(rover, changes=in_degrees)


def test_a_fast_robot_can_still_reverse_slowly(rover):
    limits = {"task": {"action_space": {"axes": {"linear": {"min": -0.12, "max": 3}}}}}
    space = action_space(load_settings(rover, changes=limits))
    assert space.decode(np.array([-0.11, 0])).values == (-0.11, 0)


def test_at_5_hz_one_lost_frame_stops_nothing(rover):
    robot = Robot(load_settings(rover, changes={"task": {"action_space": {"rate": 5}}}))
    assert STILL not in robot.drive(0.3, 0) + robot.run(0.32) + robot.drive(0.3, 0)


@pytest.mark.parametrize("rate", [5, 10, 30])
def test_the_default_time_outs_leave_time_to_stop_within_half_a_second(rover, rate):
    loaded = load_settings(rover, changes={"task": {"action_space": {"rate": rate}}})
    robot, safety = Robot(loaded), loaded.robot.safety
    robot.begin(Choice(robot.space.name, values=(0.3, 0)))
    commands = robot.run(0.5)
    assert commands[1] != STILL and commands[-1] == STILL
    assert max(safety.sensor_timeout, safety.node_timeout) + TICK < 0.5


def test_a_bump_while_the_clone_awaits_help_becomes_the_stops_cause(rover):
    robot = Robot(load_settings(rover))
    robot.begin(ask_for_help("it is dark"))
    robot.run(0.1, contacts=frozenset({"bumper"}))
    assert robot.executor.stop == Stop(StopCause.HAZARD, "the bumper is pressed")
