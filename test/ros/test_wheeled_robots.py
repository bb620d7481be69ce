"""The obstacle guard and `doctor`, live, on a user's own robot and on the shipped wheeled ones."""

import json
import subprocess
import time
from contextlib import ExitStack, contextmanager

import numpy as np
import pytest
import rospy
from geometry_msgs.msg import Twist

from support.graph import until
from support.rover import DEADMAN, PATIENT, Repeating, running
from support.yard import AXES, ROOM, Yard, write_task
from understudy.config.loading import load_robot
from understudy.messages import CompressedImage, Image, Imu, LaserScan, Odometry, Reading, header
from understudy.ros.base_commands import BaseCommands
from understudy.ros.graph import Graph
from understudy.ros.topics import Publisher
from understudy.sensors.cameras import Colour
from understudy.sim.sensors import accelerometer, colour_image, odometry
from understudy.state import Command, Pose2D


class YardRobot(Repeating):
    """A base and a lidar. If `equipped`, odometry, a JPEG camera and an IMU."""

    def __init__(self, things, equipped=False):
        self.yard, self.command = Yard(things, delay=0), Command()
        self._publishers = [Publisher("/scan", LaserScan, latch=False)]
        if equipped:
            self._publishers.append(Publisher("/wheels/odom", Odometry, latch=False))
            self._publishers.append(Publisher("/eye/image/compressed", CompressedImage, False))
            self._publishers.append(Publisher("/gyro", Imu, latch=False))
        self._base = rospy.Subscriber("/cmd_vel", Twist, self._obey, tcp_nodelay=True)

    def tick(self):
        self.yard.drive(self.command, 1 / self.rate)
        self.yard.time = now = time.time()
        pose = odometry(header(now, "odom"), "base_link", Pose2D(0, 0, 0))
        imu = accelerometer(header(now, "gyro"), np.random.default_rng().normal((0, 0, 9.8), 0.01))
        messages = self.yard.scan(), pose, self._jpeg(), imu
        for publisher, message in zip(self._publishers, messages):
            publisher.send(message)

    def close(self):
        for publisher in self._publishers:
            publisher.close()
        self._base.unregister()

    def _jpeg(self):
        pixels = np.random.default_rng().integers(0, 255, (24, 32, 3), np.uint8)
        return Colour().compress(Reading(colour_image(header(time.time(), "eye"), pixels))).message

    def _obey(self, twist):
        self.command = Command(twist.linear.x, twist.angular.z)


def doctor(*arguments):
    done = subprocess.run(
        ["understudy", "doctor", "--json", "--seconds", "2", *arguments], capture_output=True
    )
    assert done.stdout, done.stderr
    return {each["check"]: each for each in json.loads(done.stdout)}


def test_a_minimal_robot_stands_before_legs_says_why_backs_away_and_goes_on(tmp_path):
    space = {"type": "twist", "rate": 10, "axes": AXES, "timeout": 1}
    task = write_task(tmp_path, {"action_space": space}, safety=PATIENT)
    robot = YardRobot([*ROOM, (1.1 + 0.08j, 0.06), (1.1 - 0.08j, 0.06)])
    yard = robot.yard
    with running("autonomous.launch", task, robot, model="forward", out=tmp_path / "runs") as run:
        run.start()
        run.launch.says("> Standing: something is in the way ahead")
        findings = doctor("--task", task)
        assert "guesses its footprint" in findings["obstacles"]["detail"]
        assert "base" not in findings  # Our own executor is no other sender.
        assert yard.speed == 0 and yard.gap() > 0.1 and not run.watcher.status.stop

        stood = yard.place.real
        run.pad.hold(DEADMAN, ahead=-1)
        until(lambda: yard.place.real < stood - 0.1, "backing away")
        run.pad.hold(DEADMAN, ahead=1)
        yard.things = ROOM
        until(lambda: yard.place.real > 1.1, "going on")


def test_doctor_writes_a_first_file_and_suggests_the_compressed_topic(tmp_path):
    mux = {
        "topics": [{"topic": "/cmd_vel", "priority": 1}, {"topic": "/pad_vel", "priority": 9}],
        "locks": [{"topic": "/halt", "priority": 255}],
    }
    for key, value in mux.items():
        rospy.set_param(f"~{key}", value)
    pad, file = rospy.Subscriber("/pad_vel", Twist), tmp_path / "mine.yaml"
    try:
        with YardRobot(ROOM, equipped=True):
            assert "wrote" in doctor("--write", file)["robot"]["detail"]
            robot = load_robot(str(file))
            file.write_text(file.read_text().replace("/compressed", ""))
            advice = doctor("--robot", file)["camera"]["detail"]
    finally:
        pad.unregister()
        for key in mux:
            rospy.delete_param(f"~{key}")
    assert {name: stream.topic for name, stream in robot.streams.items()} == {
        "camera": "/eye/image/compressed", "scan": "/scan",
        "imu": "/gyro", "odometry": "/wheels/odom",
    }  # fmt: skip
    assert (robot.base.twist, robot.base.mux.lock) == ("/cmd_vel", "/halt")
    assert "/eye/image/compressed is published" in advice


@contextmanager
def advertised(robot):
    """A robot's topics on the master, as a node that is not this one would see them."""
    base = robot.base
    inputs = (*base.topics, *(base.mux.overrides if base.mux else ()))
    with ExitStack() as stack:
        for topic in inputs:
            stack.callback(rospy.Subscriber(topic, BaseCommands(robot).message_class).unregister)
        for stream in robot.streams.values():
            stack.callback(Publisher(stream.topic, Image).close)
        yield


@pytest.mark.parametrize("name", ["turtlebot3", "turtlebot3_burger", "jackal", "husky", "f1tenth"])
def test_each_shipped_robot_is_known_by_its_topics(name):
    with advertised(load_robot(name)):
        assert Graph().shipped_robot() == name
    assert Graph().shipped_robot() != name


def test_doctor_checks_the_robot_that_it_knows_without_being_told():
    with advertised(load_robot("husky")):
        findings = doctor()
    assert "husky" in findings["robot"]["detail"] and findings["command"]["ok"]
    assert "no message on /front/scan" in findings["scan"]["detail"]
