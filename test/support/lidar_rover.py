"""A user's own robot with a backward-facing lidar, odometry and tf, live among posts."""

import math
import time

import numpy as np
import rospy
from geometry_msgs.msg import PoseStamped, TransformStamped, Twist
from tf2_msgs.msg import TFMessage

from support import lidar
from support.rover import Repeating
from understudy import Policy
from understudy.messages import LaserScan, Odometry, header
from understudy.ros.topics import Publisher
from understudy.sim.sensors import odometry
from understudy.state import Pose2D

GOALS = "/move_base_simple/goal"
ODOM_IN_MAP = 10.0, 5.0


class Homing(Policy):
    """Drives at the goal."""

    def act(self, observation):
        ahead, left = observation["goal"]
        bearing = math.atan2(left, ahead)
        return 0.5 * (abs(bearing) < 0.5), 2 * bearing


class LidarRover(Repeating):
    rate = 10

    def __init__(self, posts=(2j,)):
        self.posts, self.pose, self.speeds = np.array(posts), (0.0, 0.0, 0.0), (0, 0)
        self._noise = np.random.default_rng(0)
        self._scans = Publisher("/scan", LaserScan, latch=False)
        self._odometry = Publisher("/odom", Odometry, latch=False)
        self._tf = rospy.Publisher("/tf", TFMessage, queue_size=5)
        self._goals = rospy.Publisher(GOALS, PoseStamped, queue_size=1, latch=True)
        self._base = rospy.Subscriber("/cmd_vel", Twist, self._obey, tcp_nodelay=True)

    @property
    def place(self):
        return complex(*self.pose[:2])

    def send_goal(self, frame, x, y):
        goal = PoseStamped()
        goal.header.stamp, goal.header.frame_id = rospy.Time.now(), frame
        goal.pose.position.x, goal.pose.position.y = x, y
        self._goals.publish(goal)

    def tick(self):
        self.pose, now = lidar.advance(self.pose, *self.speeds, 1 / self.rate), time.time()
        links = [
            _link("map", "odom", *ODOM_IN_MAP, 0),
            _link("odom", "base_link", *self.pose),
            _link("base_link", "laser", 0.1, 0, math.pi),
        ]
        self._tf.publish(TFMessage(links))
        self._odometry.send(odometry(header(now, "odom"), "base_link", Pose2D(*self.pose)))
        mount = lidar.mount((0.1, 0, 0), (0, 0, math.pi))
        scan = lidar.scan(self.posts, self.pose, "lds", mount, now, noise=self._noise)
        self._scans.send(scan.message)

    def close(self):
        for each in (self._scans, self._odometry):
            each.close()
        for each in (self._tf, self._goals, self._base):
            each.unregister()

    def _obey(self, twist):
        self.speeds = twist.linear.x, twist.angular.z


def _link(parent, child, x, y, yaw):
    link = TransformStamped(child_frame_id=child)
    link.header.stamp, link.header.frame_id = rospy.Time.now(), parent
    link.transform.translation.x, link.transform.translation.y = x, y
    link.transform.rotation.z, link.transform.rotation.w = math.sin(yaw / 2), math.cos(yaw / 2)
    return link
