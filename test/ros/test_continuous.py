"""Continuous driving on live nodes, with a user's own minimal robot file."""

import json
import re
import signal
import subprocess
import time

import numpy as np
import pytest
import rosgraph
import rospy
from geometry_msgs.msg import Twist

from support.graph import Launched, await_link, until
from support.rover import (
    DEADMAN,
    RATE,
    TOP_SPEED,
    TOP_TURN,
    Repeating,
    Rover,
    running,
    stays_still,
    write_task,
)
from understudy import wire
from understudy.control.loop import TAKEOVER
from understudy.datasets.folder import find_episodes
from understudy.messages import CompressedImage, header
from understudy.ros.topics import Publisher

POLICY = """
import time
from pathlib import Path

from understudy import Policy
from understudy.policies.policy import ask_for_help

class Reckless(Policy):
    def act(self, observation):
        while Path("hang").exists():
            time.sleep(0.01)
        if Path("unsure").exists():
            return ask_for_help("it is dark")
        return 5.0, -7.0 * observation["camera"].any()
"""

PLUGIN = """
import time
from pathlib import Path

import numpy as np

from understudy import Policy, Sensor
from understudy.datasets.writer import EpisodeWriter

def append(writer, step, append=EpisodeWriter.append):
    while Path("stall").exists():
        time.sleep(0.01)
    append(writer, step)

EpisodeWriter.append = append  # A disk that the test can stall.

class Whisker(Sensor):
    name, message_types = "whisker", ("whisker_msgs/Whisker",)

    def decode(self, reading):
        return np.array([reading.message.bend])

class Feeler(Policy):
    name = "feeler"

    def act(self, observation):
        return observation["whisker"][0], 0
"""


class Whisker(Repeating):
    """A driver whose message type is installed nowhere."""

    def __init__(self):
        wire.learn("whisker_msgs/Whisker", "std_msgs/Header header\nfloat64 bend")
        self._type = wire.typestore().types["whisker_msgs/msg/Whisker"]
        self._publisher = Publisher("/whisker", self._type, latch=False)

    def tick(self):
        self._publisher.send(self._type(header(time.time(), "whisker"), 0.25))

    def close(self):
        self._publisher.close()


def steps_in(folder):
    return [list(episode.steps()) for episode in find_episodes([folder])]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("continuous")
    (folder / "mine.py").write_text(POLICY)
    return folder


@pytest.fixture(scope="class")
def launched(folder):
    arguments = {"model": "mine:Reckless", "out": "out", "cwd": folder}
    with running("autonomous.launch", write_task(folder), Rover(rate=30), **arguments) as run:
        yield run


class TestAUsersClass:
    @pytest.fixture
    def run(self, launched):
        launched.start()
        launched.rover.await_speed(TOP_SPEED)
        return launched

    def test_it_drives_within_the_limits_with_no_zero_and_makes_no_label(self, run, folder):
        time.sleep(2)
        ended = time.time()
        run.end()
        assert stays_still(run.rover)
        commands = np.array([each for each in run.rover.heard if each[0] < ended])
        _, linear, angular = commands[np.flatnonzero(commands[:, 1])[0] :].T
        assert linear.min() > 0 and linear.max() == TOP_SPEED and angular.min() == -TOP_TURN
        assert linear[0] < TOP_SPEED / 4 and (np.diff(linear) >= 0).all()

        steps = steps_in(folder / "out")[-1]
        assert [step.snapshot.id.step for step in steps] == list(range(len(steps)))
        assert [step.action for step in steps] == ["twist"] * (len(steps) - 1) + [""]
        assert not any(step.label for step in steps)
        frames = [step.snapshot["camera"].message for step in steps]
        assert all(isinstance(frame, CompressedImage) for frame in frames)
        assert len({frame.data.tobytes() for frame in frames}) == len(frames)
        assert len(steps) - 4 <= RATE * (steps[-1].snapshot.stamp - steps[0].snapshot.stamp)
        assert "step " not in run.launch.output.partition("Episode 1")[2]

    def test_only_the_policy_node_that_is_needed_runs(self, launched):
        publishers = dict(rosgraph.Master("/test").getSystemState()[0])
        assert publishers["/understudy/proposal/policy"] == ["/understudy/user_policy"]

    def test_a_set_point_expires_and_the_late_answer_is_never_carried_out(self, run, folder):
        (folder / "hang").touch()
        assert "no new command" in run.watcher.stopped()
        run.rover.await_speed(0)
        run.watcher.arm()
        assert stays_still(run.rover)
        run.end("n")
        (folder / "hang").unlink()
        assert stays_still(run.rover)

    def test_the_dead_man_takes_over_and_its_frames_are_labels(self, run, folder):
        began, printed = time.time(), len(run.launch.output)
        run.pad.hold(DEADMAN, ahead=0.5, left=0.25)
        run.rover.await_speed(TOP_SPEED / 2)
        run.pad.hold()
        run.rover.await_speed(TOP_SPEED)
        assert all(linear for linear, _ in run.rover.since(began))
        run.launch.says("You have taken over", printed)
        run.launch.says("The policy drives again", printed)
        run.end()
        steps = steps_in(folder / "out")[-1]
        assert {step.label for step in steps if step.driver == "teleop"} == {(0.2, 0.25)}
        assert not any(step.label for step in steps if step.driver != "teleop")
        assert [step.intervention for step in steps if step.intervention] == [TAKEOVER]

    def test_backspace_drops_a_takeover_and_the_robot_drives_on(self, run, folder):
        began, printed = time.time(), len(run.launch.output)
        run.pad.hold(DEADMAN, ahead=0.5)
        run.rover.await_speed(TOP_SPEED / 2)
        run.pad.hold()
        run.rover.await_speed(TOP_SPEED)
        time.sleep(0.5)
        run.launch.type("\x7f")
        run.launch.says("Dropped step", printed)
        assert all(linear for linear, _ in run.rover.since(began))
        run.end()
        assert {step.label for step in steps_in(folder / "out")[-1] if step.driver == "teleop"} == {
            ""
        }

    def test_letting_go_never_starts_a_robot_that_had_stopped(self, run, folder):
        printed = len(run.launch.output)
        (folder / "unsure").touch()
        run.launch.says("it is dark. Hold button 4 to drive", printed)
        run.watcher.phase("await_arming")
        (folder / "unsure").unlink()
        run.pad.hold(DEADMAN, ahead=0.5)
        run.rover.await_speed(TOP_SPEED / 2)
        run.pad.hold()
        assert "let go" in run.watcher.stopped() and stays_still(run.rover)
        run.launch.type("a")
        run.rover.await_speed(TOP_SPEED)
        run.end()
        interventions = [step.intervention for step in steps_in(folder / "out")[-1]]
        assert list(filter(None, interventions)) == ["the clone needs help: it is dark"]

    def test_the_dead_man_does_not_clear_an_emergency_stop(self, run):
        run.launch.type("K")
        assert run.watcher.stopped() == "emergency stop"
        run.pad.hold(DEADMAN, ahead=1)
        assert stays_still(run.rover)
        run.pad.hold()
        run.end("x")


def test_the_stick_drives_only_behind_the_dead_man_and_a_replay_shows_each_step(tmp_path):
    with running("record.launch", write_task(tmp_path), out=tmp_path / "out") as run:
        run.start()
        run.launch.says("Hold button 4")
        run.pad.hold(ahead=1)
        assert stays_still(run.rover)
        for ahead in (1, 0, 0.5):
            run.pad.hold(DEADMAN, ahead=ahead)
            run.rover.await_speed(ahead * TOP_SPEED)
        held = time.time()
        run.pad.hold(ahead=0.5)
        assert stays_still(run.rover) and not run.watcher.status.stop
        assert {linear for linear, _ in run.rover.since(held)} <= {0, TOP_SPEED / 2}  # No ramp.
        run.pad.hold(DEADMAN, ahead=-1)
        run.rover.await_speed(-0.1)
        run.end()
        assert stays_still(run.rover)
    (episode,) = find_episodes([tmp_path / "out"])
    *steps, _ = episode.steps()
    assert list(dict.fromkeys(step.label[0] for step in steps)) == [TOP_SPEED, 0, 0.2, -0.1]
    assert [step.label[0] for step in steps if not step.snapshot.previous_action] == [0.4, -0.1]
    assert episode.result.success

    with Launched("replay.launch", bag=episode.path, model="forward") as launch:
        output = launch.finish()
    assert re.findall(r"live: (\S+)", output) == ["+0.400000"] * (len(steps) + 1)
    assert f"on 0 of {len(steps)} steps; R² linear" in output


def test_listening_sends_nothing_and_labels_frames_with_fresh_commands(tmp_path):
    own = rospy.Publisher("/cmd_vel", Twist, queue_size=5)
    sent = []

    def drive(linear, seconds):
        for _ in range(round(seconds * RATE)):
            sent.append(twist := Twist())
            twist.linear.x = linear
            own.publish(twist)
            time.sleep(1 / RATE)

    task = write_task(tmp_path, timeout=0.5)
    with running("record.launch", task, demonstrator="listen", out=tmp_path / "out") as run:
        await_link("/cmd_vel", "executor")
        run.launch.type("s")
        run.launch.says("Listening")
        for linear in (0, 0.7, 0, 0.3):
            drive(linear, 0.7)
        last = time.time()
        run.launch.says("have your teleop repeat it")
        time.sleep(1)
        run.launch.type(" ")
        run.launch.says("Understudy only listens")
        run.end()
    own.unregister()
    assert len(run.rover.heard) == len(sent)
    ((*steps, _),) = steps_in(tmp_path / "out")
    assert list(dict.fromkeys(step.label for step in steps)) == [(0.7, 0), (0, 0), (0.3, 0)]
    assert steps[-1].snapshot.stamp < last + 0.6


def test_a_step_limit_stops_the_base_with_neither_pad_nor_terminal(tmp_path, watcher):
    arguments = {"model": "forward", "step_limit": 15, "episodes": 1, "out": tmp_path / "out"}
    no_terminal = ("sh", "-c", 'exec "$@" </dev/null', "-")
    with Rover(rate=5) as rover, Launched(
        "autonomous.launch", sim="false", task=write_task(tmp_path), prefix=no_terminal, **arguments
    ) as launch:  # fmt: skip
        watcher.arm()
        watcher.command("start")
        launch.finish()
    assert max(linear for linear, _ in rover.since(0)) == TOP_SPEED and rover.speeds == (0, 0)
    (episode,) = find_episodes([tmp_path / "out"])
    assert (episode.result.outcome, episode.result.steps) == ("step_limit", 15)


def test_plug_ins_reach_every_node_and_a_stalled_disk_stops_the_robot(tmp_path):
    (tmp_path / "whiskers.py").write_text(PLUGIN)
    task = {
        "extends": write_task(tmp_path).name,
        "plugins": ["whiskers:Whisker", "whiskers:Feeler"],
        "robot": {"streams": {"whisker": {"kind": "whisker", "topic": "/whisker"}}},
    }
    (tmp_path / "task.yaml").write_text(json.dumps(task))
    arguments = {"model": "feeler", "out": "out", "cwd": tmp_path}
    with Whisker(), running("autonomous.launch", "task.yaml", **arguments) as run:
        run.start()
        run.rover.await_speed(0.25)
        (tmp_path / "stall").touch()
        assert run.watcher.stopped() == "recorder: the disk is not keeping up"
        assert stays_still(run.rover)
        (tmp_path / "stall").unlink()
        run.end()
    (steps,) = steps_in(tmp_path / "out")
    assert {step.snapshot["whisker"].message.bend for step in steps} == {0.25}


def test_the_simulator_is_driven_continuously_too(tmp_path):
    axes = {"linear": {"min": 0, "max": 0.15}, "angular": {"min": -0.3, "max": 0.3}}
    space = {"type": "twist", "rate": 5, "timeout": 1, "axes": axes}
    task = {"extends": "stepfield", "actions": None, "mirror": [], "action_space": space}
    (tmp_path / "task.yaml").write_text(json.dumps(task))
    arguments = {"task": "task.yaml", "model": "forward", "step_limit": 15, "out": "out"}
    with Launched("autonomous.launch", episodes=1, patience=20, cwd=tmp_path, **arguments) as it:
        it.finish()
    (steps,) = steps_in(tmp_path / "out")
    places = [step.snapshot["odometry"].message.pose.pose.position.x for step in steps]
    assert len(steps) == 16 and places[-1] - places[0] > 0.2


def test_commands_without_a_scale_are_refused_at_launch(tmp_path):
    task = write_task(tmp_path, unitless=True)
    with Launched("autonomous.launch", sim="false", task=task, model="forward") as launch:
        assert "action_space.axes.linear.scale" in launch.refusal()


def test_forgetting_sim_false_changes_nothing_on_a_robots_master(tmp_path):
    with Rover() as rover, Launched("record.launch", task=write_task(tmp_path), out=tmp_path) as it:
        assert "sim:=false" in it.refusal()
    assert not rospy.has_param("/use_sim_time") and not rover.heard


def test_a_killed_recorder_stops_the_robot_and_loses_little(tmp_path):
    with running("autonomous.launch", write_task(tmp_path), model="forward", out=tmp_path) as run:
        run.start()
        run.rover.await_speed(TOP_SPEED)
        time.sleep(1)
        killed = time.time()
        run.launch.signal("recorder", signal.SIGKILL)
        assert "recorder" in run.watcher.stopped()
        until(lambda: run.rover.speeds == (0, 0))
    subprocess.run(["understudy", "repair", tmp_path], check=True)
    (steps,) = steps_in(tmp_path)
    assert killed - steps[-1].snapshot.stamp <= 0.5


def test_a_stop_cancels_a_waiting_start_and_an_unknown_command_is_a_stop(tmp_path):
    with running("autonomous.launch", write_task(tmp_path), model="forward") as run:
        run.launch.type("s")
        run.launch.says("Press a to arm. The episode then begins.")
        run.launch.type(" ")
        run.watcher.phase("idle")
        run.watcher.arm()
        time.sleep(0.6)
        assert not any(map(any, run.rover.since(0)))
        run.launch.type("s")
        run.rover.await_speed(TOP_SPEED)
        run.watcher.command("stop")
        assert stays_still(run.rover)
        assert run.watcher.status.stop == "unknown command 'stop'"
