"""The parts of continuous driving on ROS that need no ROS."""

import numpy as np
import pytest
from pydantic import ValidationError

from support.episodes import driving_settings
from understudy.config.joystick import Joystick as JoystickSettings
from understudy.control.arbiter import Arbiter
from understudy.control.executor import Executor
from understudy.control.operator import Joystick, PadSilence
from understudy.control.overheard import OverheardCommands
from understudy.control.pacing import Pacer
from understudy.control.task import task_for
from understudy.errors import UnderstudyError
from understudy.messages import Choice, LoopState, Proposal, Snapshot, StepId, StopCause
from understudy.state import Command, RobotState

SETTINGS = driving_settings("twist")
AHEAD, STILL = Choice("twist", values=(0.1, 0.0)), Choice("twist", values=(0.0, 0.0))


class Drive:
    """One `drive` phase that began at time 10."""

    def __init__(self, stick=None):
        self.executor = Executor(task_for(SETTINGS), armed=True)
        loop = LoopState(1, "drive", driver="policy")
        self.arbiter = Arbiter(self.executor, SETTINGS, loop, 10, stick)

    def step(self, number, stamp, now, stick=None, stick_age=0):
        snapshot = Snapshot(StepId("run", number), stamp, {})
        self.arbiter.hear_stick(stick, stick_age)
        report = self.arbiter.step(
            [snapshot], Proposal(snapshot.id, "policy", AHEAD), RobotState(now)
        )
        self.executor.tick(RobotState(now))
        return report


def test_a_proposal_is_carried_out_once_and_only_while_it_is_fresh():
    drive = Drive()
    assert drive.step(0, stamp=9.99, now=10) is None
    assert drive.step(1, stamp=10.05, now=11) is None
    assert drive.step(2, stamp=11, now=11.01).result.action == "twist"
    assert drive.step(2, stamp=11, now=11.02) is None
    assert drive.step(4, stamp=11.1, now=11.11).follows_on


def test_a_policy_that_is_always_too_late_is_named():
    drive = Drive()
    drive.step(0, stamp=15, now=16)
    assert "the policy gave no answer" in drive.executor.stop.reason


def test_a_stop_ends_the_phase_even_if_the_robot_is_armed_at_once():
    drive = Drive()
    drive.step(0, 10, 10)
    drive.executor.trip("emergency stop")
    drive.arbiter.note_stop()
    drive.executor.arm()
    assert drive.step(1, 10.05, 10.05).result.stop == "emergency stop"
    assert drive.step(2, 10.1, 10.1) is None and not drive.executor.moving


@pytest.mark.parametrize(
    ("policy_drove", "stick", "hands_back"),
    [(True, AHEAD, True), (True, STILL, False), (False, AHEAD, False)],
)
def test_letting_go_hands_back_only_a_robot_that_never_stopped(policy_drove, stick, hands_back):
    drive = Drive()
    if policy_drove:
        drive.step(0, 10, 10)
    assert drive.step(1, 10.05, 10.05, stick).driver == "teleop"
    assert bool(drive.step(2, 10.1, 10.1).result.action) == hands_back


def test_a_tap_of_the_dead_man_that_armed_the_robot_does_not_start_the_policy():
    assert "let go" in Drive(stick=AHEAD).step(0, 10, 10).result.stop


def test_a_silent_pad_never_hands_back():
    drive = Drive()
    drive.step(0, 10, 10)
    drive.step(1, 10.05, 10.05, AHEAD)
    assert "autorepeat" in drive.step(2, 10.1, 10.1, AHEAD, stick_age=1).result.stop
    assert drive.executor.stop.cause is StopCause.FAULT


@pytest.mark.parametrize("camera", [5, 15, 20, 21, 30, 60])
def test_snapshots_come_at_the_rate_or_with_every_frame_of_a_slower_camera(camera):
    jitter = np.random.default_rng(camera).uniform(-0.005, 0.005, 30 * camera)
    pacer, stamps = Pacer(1 / 20), np.arange(30 * camera) / camera + jitter
    taken = [stamp for stamp in np.repeat(stamps, 2) if pacer.accepts([stamp])]
    assert len(taken) == len(set(taken))
    assert len(taken) == pytest.approx(30 * min(camera, 20), abs=0 if camera <= 20 else 2)


def test_only_a_pad_that_repeats_can_fall_silent():
    moved, repeating = PadSilence(0.7), PadSilence(0.7)
    for tick in range(20):
        moved.hear(tick, tick / 20)
        repeating.hear("still", tick / 20)
    assert [repeating.has_begun(now) for now in (1.5, 1.7, 1.8)] == [False, True, False]
    assert not moved.has_begun(100)


def test_the_dead_man_is_never_the_stop_button():
    assert JoystickSettings(buttons={"estop": 4}).deadman_button == 5
    for buttons, deadman in (({}, 1), ({"estop": 3}, 3), ({"arm": 7}, 7)):
        with pytest.raises(ValidationError, match="deadman"):
            JoystickSettings(buttons=buttons, deadman=deadman)


def test_the_dead_man_gives_no_command_and_a_centred_stick_is_a_zero():
    robot = SETTINGS.robot.model_copy(update={"joystick": JoystickSettings(buttons={"redo": 4})})
    joystick, held = Joystick(SETTINGS.model_copy(update={"robot": robot})), [0, 0, 0, 0, 1]
    assert joystick.update([0, 0], held, 0) == []
    assert joystick.set_point([0, float("nan")], held).values == (0, 0)
    assert joystick.set_point([0, 1], [0] * 5) is None


def test_an_overheard_command_is_a_label_only_while_it_is_surely_in_force():
    heard = OverheardCommands(0.35)
    heard.hear(Command(), 0)
    assert heard.in_force(0.1) is None
    heard.hear(Command(0.5), 1)
    assert heard.in_force(1.3) == Command(0.5)
    with pytest.raises(UnderstudyError, match="repeat"):
        heard.in_force(1.4)
    for tick in range(6):
        heard.hear(Command(0.5 * (tick % 2)), 2 + tick / 40)
    with pytest.raises(UnderstudyError, match="two nodes"):
        heard.in_force(2.2)
    heard.hear(Command(), 3)
    assert (heard.in_force(3.1), heard.in_force(4)) == (Command(), None)


def test_an_overheard_strafe_is_no_label():
    commands = OverheardCommands(timeout=0.35)
    commands.hear(Command(0.2), 0.0)
    commands.hear(Command(sideways=0.2), 0.05)
    with pytest.raises(UnderstudyError, match="sideways"):
        commands.in_force(0.1)
