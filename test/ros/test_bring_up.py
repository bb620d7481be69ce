"""Getting a robot going: what is said when something is missing, and what never moves."""

import json
import os
import subprocess
import time

import cv2
import numpy as np
import pytest
import rosgraph
import rosnode
import rospy
from geometry_msgs.msg import Twist
from sensor_msgs.msg import Joy

from support.base_faults import StandIn, write_task
from support.bench import Bench
from support.graph import Launched, until
from support.shared import ROOT
from understudy.config import load_settings
from understudy.datasets.folder import find_episodes
from understudy.ros.backend import SIMULATOR
from understudy.ros.nodes.simulator import sign_of_real_robot

PATIENT = "{extends: caster, safety: {sensor_timeout: 10, node_timeout: 10, answer_timeout: 50}}"


@pytest.fixture
def robot(tmp_path):
    path = tmp_path / "robot.yaml"
    path.write_text(PATIENT)
    return path


def doctor(*arguments):
    # rospy queues five connections. TCP tries any more again after one second, and after three.
    command = ["understudy", "doctor", "--json", "--seconds", "5", *arguments]
    done = subprocess.run(command, capture_output=True)
    findings = json.loads(done.stdout)
    assert (done.returncode == 0) == all(finding["ok"] for finding in findings)
    return {finding["check"]: finding["detail"] for finding in findings if not finding["ok"]}


def blocked_by(watcher, text):
    return until(lambda: watcher.status and text in watcher.status.blocker, lambda: watcher.status)


def test_the_sides_start_in_any_order_and_name_what_is_missing(robot, tmp_path, watcher):
    rospy.set_param("/use_sim_time", True)
    arguments = {"model": "straight", "episodes": 1, "out": tmp_path / "runs"}
    links = ("guard.status", "executor.command", "episode_manager.command")
    for link in links:
        (tmp_path / link).touch()
    late = {"python_path": ROOT / "test/support/late_links", "env": {"LATE_LINKS": str(tmp_path)}}
    hardware = {"sim": "false", "robot": robot, "step_limit": 2}
    with Launched("autonomous.launch", side="workstation", **arguments, **late) as workstation:
        workstation.says("started with pid")
        with Launched("autonomous.launch", side="robot", **hardware, **late):
            blocked_by(watcher, "nothing publishes /clock")
            bench = Bench(load_settings("stepfield"))
            bench.faults.add("stale_range")
            with bench:
                blocked_by(watcher, "no message on /range_imager/depth/image_raw")
                workstation.says("Waiting: observer: no message on /range_imager/depth/image_raw")
                workstation.says("> Starting.")
                workstation.type("a")
                workstation.says("Cannot arm: observer: no message")
                bench.faults.clear()

                blocked_by(watcher, "guard: cannot hear the executor")
                (tmp_path / "guard.status").unlink()
                blocked_by(watcher, "teleop: the stop key cannot reach the executor")
                (tmp_path / "executor.command").unlink()
                blocked_by(watcher, "teleop: the keys cannot reach episode_manager")
                workstation.type("as")
                workstation.says("Cannot start: episode_manager is out of reach")
                assert "Press s" not in workstation.output
                (tmp_path / "episode_manager.command").unlink()

                workstation.says("Press s")
                workstation.type("s")
                workstation.says("Disarmed. Press a to arm.")
                assert watcher.status.stop and not bench.heard(["drive"], 0)
                workstation.type("a")
                workstation.finish()
    (episode,) = find_episodes([tmp_path / "runs"])
    assert (episode.header.simulated, episode.header.policy) == (False, "straight")
    assert episode.result.steps == 2


def test_doctor_says_what_to_fix(robot, tmp_path):
    with Bench(load_settings("stepfield"), clock_rate=0.05) as bench:
        assert doctor("--robot", robot) == {}
        wrong = tmp_path / "wrong.yaml"
        wrong.write_text("""
            extends: robot.yaml
            base_frame: chassis
            streams: {colour: {topic: /odom}, imu: {topic: /imu/data}}
            base: {twist: /velocity}
        """)
        findings = doctor("--robot", wrong)
    assert "no transform from 'range_optical_frame' to 'chassis'" in findings["range"]
    assert "/odom is nav_msgs/Odometry, not sensor_msgs/Image" in findings["colour"]
    assert "no message on /imu/data" in findings["imu"]
    assert "no driver subscribes to /velocity" in findings["command"]
    assert not bench.log


def test_the_simulator_refuses_a_master_with_a_real_robot_on_it():
    with Bench(load_settings("stepfield")) as bench:
        with Launched("autonomous.launch", model="forward", patience=20) as launch:
            assert "a real robot may be on this master" in launch.refusal()
        assert not bench.log


def test_forgetting_sim_false_changes_nothing_on_the_robots_master(tmp_path):
    task = write_task(tmp_path, "steps")
    with StandIn(load_settings(str(task)).robot) as robot:
        with Launched("autonomous.launch", task=task, model="forward") as launch:
            assert "a real robot may be on this master" in launch.refusal()
        assert not rospy.has_param("/use_sim_time") and not robot.held and not robot.moved


def test_doctor_finds_a_twist_mux_in_which_a_stop_would_lose(tmp_path):
    task, wrong = write_task(tmp_path, "steps", timeout=10), tmp_path / "wrong.yaml"
    wrong.write_text("{extends: task.yaml, robot: {base: {mux: null}}}")
    with StandIn(load_settings(str(task)).robot):
        assert "/joy_teleop/cmd_vel, /safety/cmd_vel above" in doctor("--task", wrong)["base"]


def test_doctor_checks_the_pad_the_base_and_a_continuous_tasks_rate_and_scale(tmp_path):
    task, wrong = write_task(tmp_path, "continuous", timeout=10), tmp_path / "wrong.yaml"
    wrong.write_text("{extends: task.yaml, action_space: {rate: 30, unitless: true}}")
    with StandIn(load_settings(str(task)).robot, frame_period=0.05) as robot:
        assert doctor("--task", task) == {}
        pad = rospy.Publisher("/joy", Joy, queue_size=1)
        robot.faults.add("teleop")
        findings = doctor("--task", wrong)
        pad.unregister()
    assert "the task decides at 30" in findings["rate"]
    assert "action_space.axes.speed.scale" in findings["actions"]
    assert "_autorepeat_rate:=20" in findings["joystick"]
    assert "is sending on /joy_teleop/cmd_vel" in findings["base"]


@pytest.mark.parametrize(
    ("listener", "master", "refused"),
    [
        ("/dt3", "http://localhost:11311", True),
        ("/dt3", "http://caster:11400", True),
        ("/rostopic_12_34", "http://localhost:11311", False),
        ("/probe", "http://127.0.0.1:40000", False),
    ],
)
def test_a_driver_that_only_listens_is_a_real_robot_too(listener, master, refused):
    sign = sign_of_real_robot(
        load_settings("stepfield").robot, {}, {"/cmd_vel": [listener]}, master
    )
    assert sign == ("/dt3 subscribes to /cmd_vel" if refused else "")


def test_the_users_driver_launch_file_is_started_and_ended(tmp_path):
    (tmp_path / "my drivers.launch").write_text("""<launch>
      <param name="dt3_port" value="ttyUSB0"/>
      <node pkg="understudy" type="guard" name="dt3"/> <!-- Any node will do as a driver. -->
    </launch>""")
    (tmp_path / "robot.yaml").write_text("{extends: caster, driver_launch: my drivers.launch}")

    def beating():
        time.sleep(0.1)
        return dict(rosgraph.Master("/test").getSystemState()[0]).get("/heartbeat", ())

    with Launched("record.launch", sim="false", robot=tmp_path / "robot.yaml", out=tmp_path):
        until(lambda: "/dt3" in beating(), "the driver's node")
        assert rospy.get_param("/dt3_port") == "ttyUSB0"
    assert "/dt3" not in rosnode.get_node_names()


def test_a_misspelt_key_ends_the_launch_with_one_line(tmp_path):
    (tmp_path / "robot.yaml").write_text("{extends: caster, safety: {max_rol: 0.5}}")
    with Launched("record.launch", robot=tmp_path / "robot.yaml", out=tmp_path) as launch:
        assert "max_rol" in launch.refusal()


def test_the_operator_sees_each_step_in_a_window_and_drives_from_it(tmp_path, watcher):
    read, write = os.pipe()
    server = subprocess.Popen(
        ["Xvfb", "-displayfd", str(write), "-nolisten", "tcp", "-noreset"], pass_fds=[write]
    )
    display = {"DISPLAY": f":{os.read(read, 16).decode().strip()}"}
    moves = []
    tap = rospy.Subscriber(f"{SIMULATOR}/cmd_vel", Twist, moves.append)

    def x(*command):
        subprocess.run(command, env={**os.environ, **display}, check=True)

    try:
        with Launched("record.launch", out=tmp_path, env=display, patience=20, speed=3) as launch:
            launch.says("Press s")
            launch.type("S")
            launch.says("Step 0: your move")
            x("xdotool", "mousemove", "100", "100", "key", "j")
            launch.says("Step 1: your move")
            x("import", "-window", "root", "-trim", tmp_path / "window.png")
    finally:
        tap.unregister()
        server.terminate()
        server.wait()
    assert {twist.angular.z for twist in moves} == {0, 0.4}
    colour, ranges = np.hsplit(cv2.imread(str(tmp_path / "window.png"))[40:360, :960], 2)
    assert colour.std() > 15 and ranges.std() > 15
