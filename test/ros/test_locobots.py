"""The LoCoBots' back ends against stand-ins that have their drivers' habits."""

import time
from contextlib import contextmanager

import pytest
import rospy
from std_msgs.msg import Empty, Float64

from support.bench import Bench
from support.graph import Launched, until
from support.pick import NO_OVERHEAD
from understudy.config import load_settings
from understudy.datasets.folder import find_episodes
from understudy.robots.locobot.arm import move_head
from understudy.robots.locobot.options import Arm, arm_of
from understudy.robots.locobot.simulated import SimulatedController
from understudy.robots.locobot.simulated_xs_sdk import SimulatedXsSdk
from understudy.robots.locobot.xs_msgs import message_class, service_class
from understudy.ros.backend import backend_for, halting_backend
from understudy.state import Command, RobotState

ARM = Arm()
OUT = (0, 0.3, -0.3, 0, 0)


def longest_silence(motion):
    """Return the seconds without a joint report, as the controller serves a motion's head goals."""
    controller, silent, longest = SimulatedController(ARM), 0, 0
    for command in motion:
        for topic, angle in zip((ARM.pan, ARM.tilt), command.head or ()):
            controller.hear(topic, Float64(angle))
        controller.obey(Command())
        silent = 0 if controller.report(RobotState(1)) else silent + 0.02
        longest = max(longest, silent)
    return longest


def test_a_head_goal_every_tick_would_silence_the_controller_and_ours_does_not():
    assert longest_silence([Command(head=(0, 0.7))] * 100) > 0.25
    state = RobotState(0, joints=dict.fromkeys(ARM.head_joints, 0.0))
    motion = move_head(state, ARM, 0, 0.7)
    assert longest_silence([next(motion), *(motion.send(state) for _ in range(99))]) <= 0.02


def test_a_halt_waits_behind_the_head_goals_that_came_before_it():
    controller = SimulatedController(ARM)
    for topic in (ARM.pan, ARM.tilt) * 50:
        controller.hear(topic, Float64(0.5))
    controller.hear(ARM.halt, Empty())
    assert [controller.obey(Command())[1] for _ in range(20)].index(True) >= 15


def test_interbotix_types_have_the_checksums_of_interbotix_xs_msgs():
    assert message_class("JointGroupCommand")._md5sum == "fa54c229b7238fc905e59a51a526f379"
    assert message_class("JointSingleCommand")._md5sum == "79b74399c9cdcc4c0be32d540424ed2e"
    assert service_class("RegisterValues")._md5sum == "27940ff80d633a7a6df113cf798c0f70"


@contextmanager
def robot(name, problem="", timeout=5):
    changes = {**NO_OVERHEAD["robot"], "safety": {"sensor_timeout": timeout}, "base": {"mux": None}}
    settings = load_settings("pick_forward", name, {"robot": changes})
    with Bench(settings, speed=2) as bench:
        backend = backend_for(settings.robot, simulated=False)

        def found():
            return (backend.problem(driving=True) or "").partition(";")[0]

        until(lambda: found() == problem, found)
        yield bench, backend, halting_backend(settings.robot, simulated=False)


def stop(*backends, seconds=0.5):
    """Repeat a halt, as the executor and the guard do."""
    end = time.monotonic() + seconds
    while time.monotonic() < end:
        for backend in backends:
            backend.halt()
        time.sleep(0.02)


@pytest.mark.parametrize("name", ["locobot", "locobot_wx250s_create3"])
def test_stop_after_stop_holds_a_loaded_arm_and_does_not_let_it_sink(name):
    with robot(name) as (bench, backend, guard):
        arm = arm_of(bench.settings.robot)
        waist, shoulder = arm.arm_joints[:2]
        backend.send(Command(arm=arm.angles((1.5, *OUT[1:]))))
        until(lambda: bench.state.joints[waist] > -0.5, "the arm to swing out")
        stop(backend, guard)
        until(lambda: len(bench.heard(["halt"], 0)) >= 2, "a halt from each")
        halted = bench.state.time
        until(lambda: bench.state.time > halted + 2.2, "the arm to come to rest")
        held = bench.state.joints
        stop(backend, guard)
        assert len(bench.heard(["halt"], 0)) == 2 and held[waist] < 1.2
        assert bench.state.joints[shoulder] == pytest.approx(held[shoulder], abs=0.01)


def test_an_interbotix_grippers_stroke_is_ended_by_us_or_else_by_the_guard():
    with robot("locobot_wx200_kobuki") as (bench, backend, guard):
        for way, state in (("close", "empty"), ("open", "open")):
            bench.pushes.clear()
            backend.send(Command(gripper=way))
            until(lambda: len(bench.pushes) == 2, "the stroke to end")
            assert backend.state().gripper == state
            assert bench.pushes == [250 if way == "open" else -250, 0]

        # As an executor would that then dies.
        single = message_class("JointSingleCommand")
        rospy.Publisher("/locobot/commands/joint_single", single, queue_size=1).publish(
            "gripper", -250
        )
        until(lambda: bench.pushes[-1] == -250, "the push")
        until(lambda: guard.halt() or bench.pushes[-1] == 0, "the guard to end it")


def test_servos_in_moveits_modes_are_refused_and_sent_nothing(monkeypatch):
    describe, written = SimulatedXsSdk._describe, []
    modes = {"mode": "position", "profile_type": "velocity"}
    monkeypatch.setattr(SimulatedXsSdk, "_describe", lambda *call: {**describe(*call), **modes})
    monkeypatch.setattr(SimulatedXsSdk, "_write", lambda *call: written.append(call) or {})
    problem = "the arm's profile_type is 'velocity', and must be 'time'"
    with robot("locobot_wx200_kobuki", problem) as (bench, backend, _):
        stop(backend)
        assert not (written or bench.pushes or bench.heard(["halt", "arm"], 0))
        assert any(problem in each for each in backend.inspection(bench.settings.robot)())


def test_a_driver_that_starts_again_has_its_modes_checked_and_its_speed_set_again(monkeypatch):
    describe, written, modes = SimulatedXsSdk._describe, [], {}
    monkeypatch.setattr(SimulatedXsSdk, "_describe", lambda *call: {**describe(*call), **modes})
    monkeypatch.setattr(SimulatedXsSdk, "_write", lambda *call: written.append(call) or {})
    with robot("locobot_wx200_kobuki", timeout=1) as (bench, backend, _):
        bench.faults.add("stale_joints")
        until(lambda: "have gone stale" in (backend.problem(driving=True) or ""))
        time.sleep(0.5)  # For any call that an earlier lapse began.
        written.clear()
        modes["profile_type"] = "velocity"
        bench.faults.clear()
        until(lambda: "must be 'time'" in (backend.problem(driving=True) or ""), "the refusal")
        assert not written
        modes.clear()
        until(lambda: not backend.problem(driving=True))
        assert len(written) >= 2


def test_an_interbotix_robot_resets_and_picks_under_roslaunch(tmp_path):
    with Launched(
        "record.launch", task="pick_forward", robot="locobot_wx250s_create3", episodes=1,
        demonstrator="expert", out=tmp_path, speed=4, patience=20,
    ) as launch:  # fmt: skip
        launch.finish()
    (episode,) = find_episodes([tmp_path])
    assert episode.result.success
