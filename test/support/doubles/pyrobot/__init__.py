"""A double of PyRobot's LoCoBot, with the documented habits that a back end must survive."""

import os
import sys
from types import SimpleNamespace

import rospy
from geometry_msgs.msg import Twist
from nav_msgs.msg import Odometry
from sensor_msgs.msg import JointState
from std_msgs.msg import Empty, Float64, Int8

LIMITS = SimpleNamespace(MAX_ABS_FWD_SPEED=0.2, MAX_ABS_TURN_SPEED=0.5)


class Robot:
    def __init__(self, robot_name, arm_config=None, base_config=None):
        assert "locobot" in robot_name
        try:
            rospy.init_node("pyrobot", anonymous=True)
        except rospy.ROSException:
            rospy.logwarn("a node is running already")
        if (arm_config or {}).get("use_moveit", True):
            rospy.signal_shutdown("no MoveIt server")
            sys.exit(0)
        if (base_config or {}).get("base_planner") != "none":
            raise rospy.ROSException("no make_plan service")
        self.configs = SimpleNamespace(BASE=LIMITS)
        self.base = _Base() if _switched_on("use_base") else object()
        self.arm = _Arm() if _switched_on("use_arm") else object()
        self.camera = _Camera() if _switched_on("use_camera") else object()
        self.gripper = _Gripper()
        _read("/joint_states", JointState, "name")
        _read("/odom", Odometry, "pose")
        _read("/gripper/state", Int8, "data")
        rospy.sleep(2)


def _switched_on(part):
    return rospy.get_param(part, False) or rospy.get_param("use_sim", False)


def _read(topic, cls, field):
    """Subscribe as PyRobot does. If the back end has spoilt the topic for it, end the process."""
    rospy.Subscriber(topic, cls, lambda message: hasattr(message, field) or os._exit(1))


def _publisher(topic, cls):
    return rospy.Publisher(topic, cls, queue_size=1)


class _Base:
    def __init__(self):
        self._velocity = _publisher("/navigation_velocity_smoother/raw_cmd_vel", Twist)

    def set_vel(self, fwd_speed, turn_speed, exe_time=1):
        """Clips silently, blocks, is deaf to `stop`, and sends no final zero."""
        twist = Twist()
        twist.linear.x = sorted((-0.2, fwd_speed, 0.2))[1]
        twist.angular.z = sorted((-0.5, turn_speed, 0.5))[1]
        end = rospy.get_time() + exe_time
        self._velocity.publish(twist)
        while rospy.get_time() < end:
            self._velocity.publish(twist)
            rospy.sleep(0.1)

    def stop(self):
        self._velocity.publish(Twist())


class _Arm:
    def __init__(self):
        self._goal = _publisher("/goal_dynamixel_position", JointState)

    def set_joint_positions(self, positions, plan=True, wait=True):
        if plan:
            raise ValueError("MoveIt is off")
        self._goal.publish(position=positions)
        rospy.sleep(10 * wait)


class _Camera:
    def __init__(self):
        self._axes = [_publisher(f"/{axis}/command", Float64) for axis in ("pan", "tilt")]

    def set_pan_tilt(self, pan, tilt, wait=True):
        for publisher, angle in zip(self._axes, (pan, tilt)):
            publisher.publish(angle)
        rospy.sleep(3 * wait)


class _Gripper:
    def __init__(self):
        self._open, self._close = (
            _publisher(f"/gripper/{verb}", Empty) for verb in ("open", "close")
        )

    def open(self, wait=True):
        self._open.publish()
        rospy.sleep(3 * wait)

    def close(self, wait=True):
        self._close.publish()
        rospy.sleep(3 * wait)
