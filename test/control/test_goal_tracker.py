"""Which goal is in force: above all, that the robot is never sent where nobody now wants it."""

import math

import numpy as np
import pytest

from support import lidar
from understudy.config import Settings
from understudy.control.goals import BEFORE_RUN, PATIENCE, GoalTracker
from understudy.messages import Reading, header
from understudy.perception.goals import goal_message, goal_offset
from understudy.sim.sensors import odometry
from understudy.state import Pose2D

LAUNCH = 1000.0
ACTIONS = {"go": {"linear": 0.2, "duration": 1}, "turn": {"angular": 1, "duration": 1}}
WAYPOINTS = {"waypoints": [[1, 0], [1, 2]]}


class Robot:
    """A tracker with its tf and its clock, which is also the ROS time."""

    def __init__(self, goal=None):
        streams = {"odometry": {"kind": "odometry", "topic": "/odom"}}
        robot = {"name": "own", "streams": streams, "base": {"twist": "/cmd_vel"}}
        task = {"name": "go", "goal": goal or {}, "actions": ACTIONS}
        settings = Settings.model_validate({"task": task, "robot": robot})
        self.now, self.pose, self.tf, self.refusals = LAUNCH, (0, 0, 0), {}, []
        self.tracker = GoalTracker(settings, self, self.refusals.append)
        self.wait(0)

    def between(self, frame, target, since=0.0):
        return self.tf.get((frame, target))

    def ancestry(self, frame):
        return [frame, "map"]

    @property
    def odometry(self):
        return Reading(odometry(header(self.now, "odom"), "base_link", Pose2D(*self.pose)))

    def wait(self, seconds, at=None):
        self.now, self.pose = self.now + seconds, at or self.pose
        self.tracker.update(self.odometry, self.now)

    def send(self, frame, x, y, z=0.0, stamp=None, latched=False):
        goal = goal_message(header(self.now if stamp is None else stamp, frame), x, y)
        goal.pose.position.z = z
        self.tracker.take(goal, self.odometry, self.now, latched)
        self.wait(0)

    def goal(self, run="first"):
        offset = goal_offset(self.tracker.reading(run, self.odometry, self.now))
        return offset and tuple(round(each, 6) for each in offset)


@pytest.mark.parametrize(("wait", "goal"), [(BEFORE_RUN - 1, (2, 0)), (BEFORE_RUN + 1, None)])
def test_a_goal_sent_between_runs_waits_only_so_long(wait, goal):
    robot = Robot()
    robot.send("odom", 2, 0)
    robot.wait(wait)
    assert robot.goal() == goal and len(robot.refusals) == (goal is None)


def test_a_goal_outlasts_time_and_stops_but_not_its_run():
    robot = Robot()
    robot.send("odom", 2, 0)
    assert robot.goal("before-first") == (2, 0)
    robot.wait(3600)
    assert robot.goal("first") == robot.goal("still-first") == robot.goal("first") == (2, 0)
    assert robot.goal("second") is None


@pytest.mark.parametrize(
    ("frame", "x", "z"), [("odom", math.nan, 0), ("odom", 1, math.inf), ("", 1, 0), ("moon", 1, 0)]
)
def test_a_bad_goal_ends_the_last_one(frame, x, z):
    robot = Robot()
    robot.send("odom", 2, 0)
    robot.send(frame, x, 0, z)
    assert robot.goal() is None
    robot.wait(PATIENCE + 1)
    assert robot.goal() is None and len(robot.refusals) == 1


@pytest.mark.parametrize(("x", "wait"), [(math.nan, 1), (2, BEFORE_RUN + 1)])
def test_a_refused_goal_does_not_send_the_robot_along_the_waypoints(x, wait):
    robot = Robot(WAYPOINTS)
    robot.send("odom", x, 0)
    robot.wait(wait)
    assert robot.goal() is None
    assert robot.goal("second") == (1, 0)


def test_waypoints_are_measured_afresh_from_where_each_run_starts():
    robot = Robot(WAYPOINTS)
    assert robot.goal() == (1, 0)
    robot.wait(1, at=(1, 0, math.pi / 2))
    assert robot.goal() == (2, 0)
    assert robot.goal("second") == (1, 0)


@pytest.mark.parametrize("stamp", [0, LAUNCH - 5, LAUNCH + 60])
def test_a_goal_latched_before_the_launch_is_ignored_whatever_its_clock(stamp):
    robot = Robot()
    robot.wait(1)
    robot.send("odom", 2, 0, stamp=stamp, latched=True)
    assert robot.goal() is None and "latched" in robot.refusals[0]


def test_rostopic_pub_gives_a_goal_and_can_give_it_again():
    robot = Robot()
    for run in ("first", "second"):
        robot.wait(10)
        robot.send("odom", 2, 0, stamp=0, latched=True)
        assert robot.goal(run) == (2, 0)


def test_a_latched_goal_does_not_come_back_with_a_new_connection():
    robot = Robot()
    robot.wait(10)
    robot.send("odom", 2, 0, latched=True)
    assert robot.goal() == (2, 0) and robot.goal("second") is None
    robot.wait(10)
    robot.send("odom", 2, 0, stamp=LAUNCH + 10, latched=True)
    assert robot.goal("second") is None


def test_a_goal_in_a_cameras_optical_frame_lies_along_z_and_stays_put():
    robot = Robot()
    robot.tf["optical", "odom"] = lidar.mount((0, 0, 0.5), (-math.pi / 2, 0, -math.pi / 2))
    robot.send("optical", -1, 0.5, 3)
    assert robot.goal() == (3, 1)
    robot.tf["optical", "odom"][0, 3] = 1
    robot.wait(1, at=(1, 0, 0))
    assert robot.goal() == (2, 1)


def test_a_maps_goal_follows_the_localiser():
    robot = Robot()
    robot.tf["map", "odom"] = lidar.mount((-10, 0, 0))
    robot.send("map", 12, 0)
    assert robot.goal() == (2, 0)
    robot.tf["map", "odom"] = lidar.mount((-11, 0, 0))
    assert robot.goal() == (1, 0)


def test_a_slope_far_above_the_origin_does_not_shift_the_goal():
    robot = Robot()
    robot.tf["odom", "base_link"] = np.linalg.inv(lidar.mount((0, 0, 40), (0.05, 0.1, 0)))
    robot.send("odom", 2, 1)
    assert robot.goal() == (2, 1)


def test_a_goal_is_given_up_when_the_odometry_is_reset():
    robot = Robot()
    robot.send("odom", 9, 0)
    robot.wait(1, at=(8, 0, 0))
    assert robot.goal() == (1, 0)
    robot.wait(5, at=(0, 0, 0))
    assert robot.goal() is None and "odometry was reset" in robot.refusals[0]
    robot.send("odom", 1, 0)
    assert robot.goal() == (1, 0)


def test_a_reset_between_runs_keeps_the_next_goal_and_the_waypoints():
    sent, listed = Robot(), Robot(WAYPOINTS)
    for robot in (sent, listed):
        robot.wait(1, at=(8, 0, 0))
        robot.goal()
    sent.send("odom", 1, 0)
    for robot in (sent, listed):
        robot.wait(1, at=(0, 0, 0))
        assert robot.goal("second") == (1, 0) and not robot.refusals
