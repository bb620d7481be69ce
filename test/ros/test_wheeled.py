"""The wheeled tasks on live nodes, with the simulator behind the robots' own topics."""

import time

import pytest
import rospy
from geometry_msgs.msg import PoseStamped, Twist
from nav_msgs.msg import Odometry
from std_msgs.msg import Bool

from support.graph import Launched, await_link, forget_launch, until
from support.rover import DEADMAN, Pad
from understudy.datasets.folder import find_episodes
from understudy.perception.goals import goal_offset


def test_follow_is_recorded_by_stick_with_every_stream(tmp_path, watcher):
    arguments = {"task": "follow", "out": tmp_path, "step_limit": 20, "patience": 20, "speed": 2}
    with Pad() as pad, Launched("record.launch", episodes=1, **arguments) as launch:
        launch.says("Press s")
        await_link("/joy", "teleop")
        launch.type("s")
        watcher.phase("drive")
        pad.hold(DEADMAN, ahead=0.5)
        launch.finish()
    (episode,) = find_episodes([tmp_path])
    *steps, last = episode.steps()
    assert {step.label for step in steps} == {(0.13, 0)}
    assert set(last.snapshot.readings) == {"colour", "scan", "imu", "odometry"}
    assert last.snapshot["odometry"].message.twist.twist.linear.x == pytest.approx(0.13, abs=0.02)
    assert last.snapshot["scan"].pose[:3, 3] == pytest.approx((-0.064, 0, 0.122))


def test_navigate_drives_to_its_scenes_goal_or_a_clicked_one_behind_the_mux(tmp_path, watcher):
    odometry = []
    subscriber = rospy.Subscriber("/odometry/filtered", Odometry, odometry.append)
    click = rospy.Publisher("/move_base_simple/goal", PoseStamped, queue_size=1)
    pad = rospy.Publisher("/bluetooth_teleop/cmd_vel", Twist, queue_size=1)
    planner = rospy.Publisher("/cmd_vel", Twist, queue_size=1)
    lock = rospy.Publisher("/e_stop", Bool, queue_size=1)

    def turns_at(rate, sent):
        """Send each publisher's turn rate until the base has the expected one."""

        def obeyed():
            for publisher, angular in sent.items():
                command = Twist()
                command.angular.z = angular
                publisher.publish(command)
            time.sleep(0.02)
            return all(abs(each.twist.twist.angular.z - rate) < 0.1 for each in odometry[-10:])

        until(obeyed, lambda: f"{rate} rad/s, not {odometry[-1].twist.twist}")

    arguments = {"task": "navigate", "model": "expert", "out": tmp_path, "patience": 20}
    with Launched("autonomous.launch", episodes=1, **arguments) as launch:
        watcher.phase("drive")
        until(lambda: odometry and odometry[-1].twist.twist.linear.x > 0.1, "the scene's goal")
        await_link(click.name, "observer")
        goal = PoseStamped()
        goal.header.frame_id, goal.pose.position.x = "base_link", 0.4
        click.publish(goal)
        launch.finish()
    (episode,) = find_episodes([tmp_path])
    offsets = [goal_offset(step.snapshot["goal"]) for step in episode.steps()]
    assert episode.result.success and max(map(abs, next(filter(None, offsets)))) > 1
    assert max(map(abs, offsets[-1])) < 0.3

    forget_launch()
    with Launched("record.launch", task="navigate", out=tmp_path, side="robot", patience=20):
        for publisher in (pad, planner, lock):
            await_link(publisher.name, "simulator")
        turns_at(0.5, {planner: 0.5})
        turns_at(-0.5, {planner: 0.5, pad: -0.5})
        lock.publish(True)
        turns_at(0, {planner: 0.5, pad: -0.5})
    for each in (subscriber, click, pad, planner, lock):
        each.unregister()
