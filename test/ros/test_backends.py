"""What a user's own base is sent, and which faults of its drivers and sensors stop it."""

import threading
import time
from contextlib import contextmanager
from types import SimpleNamespace

import numpy as np
import pytest
import rospy
from genpy.dynamic import generate_dynamic
from geometry_msgs.msg import TransformStamped, Twist
from sensor_msgs.msg import CameraInfo, Image
from tf2_msgs.msg import TFMessage

from support.base_faults import CONTROLS, faults_of, running, write_task
from support.graph import Launched, until
from support.plugin import PATROL, install_plugin
from support.shared import ROOT
from understudy.config import load_settings
from understudy.config.base import Base
from understudy.config.robot import Robot
from understudy.datasets.folder import find_episodes
from understudy.errors import UnderstudyError
from understudy.robots.locobot.pyrobot import PARTS
from understudy.robots.mobile.reports import BaseReports
from understudy.ros.backend import SIMULATOR, halting_backend
from understudy.ros.base_commands import ackermann_class
from understudy.ros.simulated_drivers import Inputs
from understudy.ros.streams import monitors_for
from understudy.state import Command

TURN, STEER = Command(0.25, 0.5), Command(0.25, steering=-0.125)


def test_ackermann_commands_have_the_checksums_of_ackermann_msgs():
    assert ackermann_class(stamped=False)._md5sum == "3512e91b48d69674a0e86fadf1ea8231"
    assert ackermann_class(stamped=True)._md5sum == "1fd5d7f58889cefd44d29f6653240d0c"


@pytest.mark.parametrize(
    ("base", "kind", "command"),
    [
        ({"twist": "/a"}, "geometry_msgs/Twist", TURN),
        ({"twist": "/b", "stamped": True}, "geometry_msgs/TwistStamped", TURN),
        ({"tracks": {"left": "/c", "right": "/d", "separation": 0.5}}, "std_msgs/Float64", TURN),
        ({"ackermann": "/e"}, "ackermann_msgs/AckermannDrive", STEER),
        ({"ackermann": "/f", "stamped": True}, "ackermann_msgs/AckermannDriveStamped", STEER),
    ],
)
def test_each_kind_of_base_is_driven_and_halted(base, kind, command):
    robot = Robot(name="rover", streams={"imu": {"kind": "imu", "topic": "/imu"}}, base=base)
    backend, driver = halting_backend(robot, simulated=False), Inputs(robot)
    until(lambda: backend.send(command) or driver.take()[0] == command, "the command")
    until(lambda: backend.halt() or driver.take()[0] == Command(), "the halt")
    assert dict(rospy.get_published_topics())[robot.base.topics[0]] == kind


def test_a_battery_has_no_default_limit_and_the_locobot_names_its_own():
    assert not Base(twist="/cmd_vel", battery="/battery_state").is_low(11.1)
    locobot = load_settings("pick").robot.base
    assert locobot.is_low(13.9) and locobot.mux.stop == "/cmd_vel_mux/input/safety_controller"


@pytest.mark.parametrize("control", CONTROLS)
def test_every_fault_of_the_base_is_a_stop_that_names_its_cause(control, tmp_path):
    with running(tmp_path, control, timeout=2, faults=["bumper"]) as run:
        robot, watcher = run.robot, run.watcher
        watcher.arm()
        watcher.command("start")
        assert "the bumper is pressed" in watcher.stopped() and not robot.moved
        robot.faults.clear()

        for fault in faults_of(control):
            run.strike(fault)
            if control == "steps":
                assert not watcher.status.result.completed
            if fault in ("teleop", "other_sender"):
                until(lambda: robot.held and robot.speed == 0, "the stop to win in the mux")
                time.sleep(1)
                assert robot.speed == 0
                robot.faults.clear()
                until(lambda: not robot.held, "the mux to be let go")
                robot.faults.add(fault)
                until(lambda: robot.speed < 0, "the user to reposition the robot")
            if fault == "lock":
                time.sleep(1.5)
                assert robot.held, "another node's lock was opened"
            robot.faults.clear()
        run.drive()
    until(lambda: not robot.held or robot.robot.base.mux.stop, "the lock to be left open", 5)


@pytest.mark.parametrize("contact", ["bumper", "cliff", "wheel_drop"])
def test_a_contact_from_before_the_launch_is_felt_though_no_event_comes(contact):
    kobuki, fields = f"/kobuki_with_{contact}", "uint8 bumper\nuint8 wheel_drop\nuint8 cliff"
    core = generate_dynamic("kobuki_msgs/SensorState", fields)["kobuki_msgs/SensorState"]
    publisher = rospy.Publisher(f"{kobuki}/sensors/core", core, queue_size=1)
    base = {"twist": "/cmd_vel", contact: f"{kobuki}/events/{contact}"}
    streams = {"imu": {"kind": "imu", "topic": "/imu"}}
    reports = BaseReports(Robot(name="rover", streams=streams, base=base))
    felt = until(lambda: publisher.publish(**{contact: 1}) or reports.contacts(), "the contact")
    publisher.unregister()
    assert felt == {contact}


@contextmanager
def camera(topic, period):
    """Yields a namespace whose `delay` makes the stamps older."""
    publisher, done = rospy.Publisher(topic, Image, queue_size=1), threading.Event()
    link = SimpleNamespace(delay=0)

    def publish():
        while not done.wait(period):
            image = Image(height=4, width=4, encoding="rgb8", step=12, data=np.random.bytes(48))
            image.header.stamp = rospy.Time.from_sec(time.time() - link.delay)
            image.header.frame_id = topic[1:]
            publisher.publish(image)

    threading.Thread(target=publish, daemon=True).start()
    yield link
    done.set()
    publisher.unregister()


def camera_monitor(folder, topic, timeout=None):
    task = write_task(folder, "continuous", timeout)
    streams = {"camera": {"topic": topic}, "imu": None, "odometry": None}
    return monitors_for(load_settings(str(task), changes={"robot": {"streams": streams}}))["camera"]


def first_reading(monitor):
    def reading():
        try:
            return monitor.reading()
        except UnderstudyError:
            return None

    return until(reading, "a reading")


def test_a_5_hz_camera_with_no_pose_is_healthy_and_may_lose_a_frame(tmp_path):
    monitor = camera_monitor(tmp_path, "/slow")
    with camera("/slow", 0.2):
        reading = first_reading(monitor)
    assert np.array_equal(reading.pose, np.eye(4)) and reading.info is None
    assert 0.4 < monitor.longest_pause <= 0.5


def test_a_backlog_of_old_frames_is_not_taken_for_a_wrong_clock(tmp_path, monkeypatch):
    monkeypatch.setattr("understudy.ros.streams.OPTIONAL_WAIT", 0)
    monitor = camera_monitor(tmp_path, "/held_up", timeout=10)
    with camera("/held_up", 0.05) as link:
        first_reading(monitor)
        link.delay = 3
        until(lambda: monitor.reading() and monitor.skew < -2, "an old frame")


def test_a_camera_waits_for_a_pose_and_calibration_that_follow_its_first_frame(
    tmp_path, monkeypatch
):
    monkeypatch.setattr("understudy.ros.streams.OPTIONAL_WAIT", 100)
    monitor, mount = camera_monitor(tmp_path, "/late"), TransformStamped(child_frame_id="late")
    mount.header.frame_id = "base_link"
    mount.transform.translation.z = mount.transform.rotation.w = 1
    with camera("/late", 0.05):
        until(lambda: monitor.subscriber.type, "a frame")
        with pytest.raises(UnderstudyError):
            monitor.reading()
        static = rospy.Publisher("/tf_static", TFMessage, queue_size=1, latch=True)
        static.publish([mount])
        info = rospy.Publisher("/camera_info", CameraInfo, queue_size=1, latch=True)
        info.publish(width=4)
        reading = first_reading(monitor)
    static.unregister()
    info.unregister()
    assert reading.pose[2, 3] == 1 and reading.info.width == 4


def test_a_plugins_simulator_drives_and_a_base_that_joins_hears_nothing(watcher, tmp_path):
    heard = []
    with Launched(
        "autonomous.launch", task=PATROL, model="expert", episodes=1, speed=2, patience=20,
        python_path=install_plugin(tmp_path),
    ) as launch:  # fmt: skip
        watcher.acting(0)
        base = rospy.Subscriber("/cmd_vel", Twist, heard.append)
        output = launch.finish()
    base.unregister()
    assert "success" in output and not heard
    assert not rospy.has_param("/use_sim_time")


def test_pyrobot_drives_the_simulator_and_a_real_locobot_hears_nothing(tmp_path):
    robot, heard = tmp_path / "robot.yaml", {"": [], SIMULATOR: []}
    robot.write_text("{extends: locobot, streams: {overhead_colour: null, overhead_depth: null}}")
    topic = load_settings("pick").robot.base.twist
    taps = [rospy.Subscriber(prefix + topic, Twist, log.append) for prefix, log in heard.items()]
    for part in PARTS:
        rospy.set_param(f"/{part}", True)
    with Launched(
        "autonomous.launch", task="pick_forward", robot=robot, model="expert", backend="pyrobot",
        speed=4, patience=20, python_path=ROOT / "test" / "support" / "doubles",
    ):  # fmt: skip
        until(lambda: any(t.linear.x or t.angular.z for t in heard[SIMULATOR]), "motion")
    for tap in taps:
        tap.unregister()
    assert not heard[""]


def test_the_simulator_takes_a_cars_commands_in_a_continuous_task(tmp_path):
    task = f"""
        extends: {PATROL}
        plugins:
          - sonar_patrol.sensor:Sonar
          - sonar_patrol.task:Patrol
          - sonar_patrol.task:PatrolSection
        actions: null
        action_space:
          type: ackermann
          rate: 20
          timeout: 1
          axes: {{speed: {{min: 0, max: 0.2}}, steering: {{min: -0.3, max: 0.3}}}}
        robot: {{base: {{twist: null, ackermann: /drive, stamped: true}}}}
    """
    (tmp_path / "car.yaml").write_text(task)
    arguments = {"task": tmp_path / "car.yaml", "out": tmp_path / "runs", "patience": 20}
    with Launched(
        "autonomous.launch", model="forward", episodes=1, python_path=PATROL.parent, **arguments
    ) as launch:
        launch.finish()
    (episode,) = find_episodes([tmp_path / "runs"])
    walls = [step.snapshot["sonar"].message.range for step in episode.steps()]
    assert len(walls) >= 30 and walls[-1] < walls[0] - 0.1
