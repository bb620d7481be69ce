"""A user's own robot behind a mux, and the faults of its base and sensors that must stop it.

test/ros/test_backends.py asserts what comes of each. benchmarks/base_faults.py reports how soon.
"""

import math
import threading
import time
from contextlib import ExitStack, contextmanager

import numpy as np
import rospy
import yaml
from genpy.dynamic import generate_dynamic
from geometry_msgs.msg import TransformStamped
from nav_msgs.msg import Odometry
from sensor_msgs.msg import BatteryState, Image, Imu
from std_msgs.msg import Bool
from tf2_msgs.msg import TFMessage

from support.graph import Launched, Watcher, forget_launch, until
from understudy.config import load_settings
from understudy.ros.base_commands import BaseCommands
from understudy.state import Command

COMMAND, TELEOP, STOP, LOCK = "/cmd_vel", "/joy_teleop/cmd_vel", "/safety/cmd_vel", "/e_stop"
BUMPER, CORE = "/mobile_base/events/bumper", "/mobile_base/sensors/core"
PRIORITIES = {COMMAND: 1, TELEOP: 10, STOP: 20}
MUX_TIMEOUT, BASE_TIMEOUT = 0.5, 0.25

ROBOT = """
name: rover
streams:
  camera: {kind: colour, topic: /usb_cam/image_raw}
  imu: {kind: imu, topic: /imu}
  odometry: {kind: odometry, topic: /odom}
base: {bumper: /mobile_base/events/bumper, battery: /battery_state, low_voltage: 10.5}
"""
CONTROLS = {
    # Its twist_mux's inputs are left for Understudy to find.
    "steps": f"""
        actions:
          forward: {{linear: 0.2, duration: 60}}
          left: {{angular: 0.5}}
        base: {{twist: {COMMAND}, max_linear: 0.2, max_angular: 0.5, mux: {{lock: {LOCK}}}}}
    """,
    "continuous": f"""
        action_space:
          type: ackermann
          rate: 10
          timeout: 1
          axes: {{speed: {{min: 0, max: 0.2}}, steering: {{min: -0.3, max: 0.3}}}}
        base: {{ackermann: {COMMAND}, stamped: true, mux: {{stop: {STOP}, overrides: [{TELEOP}]}}}}
    """,
}
FAULTS = {
    "other_sender": f"NODE is sending on {COMMAND}",
    "teleop": f"NODE is sending on {TELEOP}, which outranks our commands",
    "lock": f"NODE has locked the base's mux with {LOCK}",
    "no_driver": f"no driver subscribes to {COMMAND}",
    "no_events": f"nothing publishes {BUMPER}",
    "stale_core": f"{CORE} has gone stale",
    "frozen_imu": "/imu is frozen: it keeps repeating one message; if its values are just that",
    "stale_tf": "tf from 'imu_link' to 'base_link' has gone stale",
    "nan_odometry": "odometry: ",
    "low_battery": "the battery is low: 10.0 V",
}
"""Part of the reason that each must give."""


def faults_of(control):
    return [fault for fault in FAULTS if fault != "lock" or control == "steps"]


def write_task(folder, control, timeout=None):
    task, robot = yaml.safe_load(CONTROLS[control]), yaml.safe_load(ROBOT)
    robot["base"].update(task.pop("base"))
    if timeout:
        robot["safety"] = {"sensor_timeout": timeout, "node_timeout": timeout}
    task.update(name="errand", views={"first": {"colour": "camera"}}, robot=robot)
    (folder / "task.yaml").write_text(yaml.safe_dump(task))
    return folder / "task.yaml"


def _kobuki_class(name, fields):
    name = f"kobuki_msgs/{name}"
    return generate_dynamic(name, "".join(f"uint8 {field}\n" for field in fields))[name]


class StandIn:
    """The robot's drivers and mux, in real time. Add to `faults` to break them."""

    def __init__(self, robot, frame_period=0.1):
        self.robot, self.faults, self._frame_period = robot, set(), frame_period
        self.commands = BaseCommands(robot)
        self.moved = False
        self._obeyed, self._spoke, self._locked = (Command(), 0.0), {}, False
        self._x, self._random = 0.0, np.random.default_rng(0)
        self._open, self._done = {}, threading.Event()
        self._event = _kobuki_class("BumperEvent", ("bumper", "state"))
        self._core = _kobuki_class("SensorState", ("bumper", "wheel_drop", "cliff", "battery"))
        self._thread = threading.Thread(target=self._run, daemon=True)

    def __enter__(self):
        if self.robot.base.twist:  # As a twist_mux keeps them.
            inputs = [{"topic": topic[1:], "priority": rank} for topic, rank in PRIORITIES.items()]
            rospy.set_param("~topics", inputs)
            rospy.set_param("~locks", [{"topic": LOCK[1:], "priority": 255}])
        self._open["lock"] = rospy.Subscriber(LOCK, Bool, self._on_lock)
        for topic in (TELEOP, STOP):
            self._open["mux", topic] = self._input(topic)
        self._thread.start()
        return self

    def __exit__(self, *_):
        self._done.set()
        self._thread.join()
        for each in self._open.values():
            each.unregister()
        for key in filter(rospy.has_param, ("~topics", "~locks")):
            rospy.delete_param(key)

    @property
    def speed(self):
        """What the base is doing, behind the mux."""
        command, when = self._obeyed
        return command.linear if time.monotonic() - when < BASE_TIMEOUT else 0

    @property
    def held(self):
        """Whether the mux is locked, or obeys its stop input."""
        return self._locked or time.monotonic() - self._spoke.get(STOP, 0) < MUX_TIMEOUT

    def _input(self, topic):
        return rospy.Subscriber(topic, self.commands.message_class, self._on_input, topic)

    def _on_lock(self, message):
        self._locked = message.data

    def _on_input(self, message, topic):
        now = self._spoke[topic] = time.monotonic()
        active = [each for each, when in self._spoke.copy().items() if now - when < MUX_TIMEOUT]
        if not self._locked and topic == max(active, key=PRIORITIES.get):
            self._obeyed = self.commands.decode(topic, message), now
            self.moved |= bool(self.speed)

    def _keep(self, key, wanted, make):
        if wanted and key not in self._open:
            self._open[key] = make()
        elif not wanted and key in self._open:
            self._open.pop(key).unregister()

    def _advertise(self, topic, cls, wanted=True):
        self._keep(topic, wanted, lambda: rospy.Publisher(topic, cls, queue_size=5))

    def _send(self, topic, message, frame=None):
        if frame:
            message.header.stamp, message.header.frame_id = rospy.Time.from_sec(time.time()), frame
        self._advertise(topic, type(message))
        self._open[topic].publish(message)

    def _run(self):
        frame_due, last, locking = 0, time.monotonic(), False
        while not self._done.wait(0.04):
            faults, now = self.faults.copy(), time.monotonic()
            self._x, last = self._x + self.speed * (now - last), now
            self._keep("driver", "no_driver" not in faults, lambda: self._input(COMMAND))
            self._advertise(BUMPER, self._event, "no_events" not in faults)
            self._advertise(LOCK, Bool)
            for fault, topic in (("other_sender", COMMAND), ("teleop", TELEOP)):
                self._advertise(topic, self.commands.message_class)  # As an idle teleop does.
                if fault in faults:
                    self._send(topic, self._reverse())
            if locking != ("lock" in faults):
                locking = not locking
                self._send(LOCK, Bool(locking))
            self._sense(faults)
            if now >= frame_due:
                frame_due = max(frame_due + self._frame_period, now)
                pixels = self._random.bytes(24 * 32 * 3)
                image = Image(height=24, width=32, encoding="rgb8", step=96, data=pixels)
                self._send("/usb_cam/image_raw", image, "usb_cam")

    def _reverse(self):
        message = self.commands.message_class()
        if self.robot.base.ackermann:
            message.drive.speed = -0.1
        else:
            message.linear.x = -0.1
        return message

    def _sense(self, faults):
        imu, odometry, mount = Imu(), Odometry(), TransformStamped(child_frame_id="imu_link")
        imu.linear_acceleration.z = 9.81 + self._random.normal(0, 0.01) * (
            "frozen_imu" not in faults
        )
        odometry.pose.pose.position.x = math.nan if "nan_odometry" in faults else self._x
        odometry.pose.pose.orientation.w = mount.transform.rotation.w = 1
        mount.header.stamp, mount.header.frame_id = rospy.Time.from_sec(time.time()), "base_link"
        if "stale_tf" not in faults:
            self._send("/tf", TFMessage([mount]))
        if "stale_core" not in faults:
            self._send(CORE, self._core(bumper=2 * ("bumper" in faults)))
        self._send("/imu", imu, "imu_link")
        self._send("/odom", odometry, "odom")
        self._send("/battery_state", BatteryState(voltage=10 if "low_battery" in faults else 11.1))


class Run:
    """The `forward` baseline on a `StandIn`, with an operator at hand."""

    def __init__(self, robot, launch, watcher):
        self.robot, self.launch, self.watcher = robot, launch, watcher

    def drive(self):
        """Arm, and wait until the base moves forward."""

        def moving():
            if self.watcher.status.stop:
                self.watcher.arm()
            if self.watcher.loop.phase == "idle":
                self.watcher.command("start")
                time.sleep(0.2)
            return self.robot.speed > 0 and not self.watcher.status.stop

        until(moving, lambda: f"motion: {self.watcher.status}", 30)

    def strike(self, fault):
        """Cause a fault while driving. Return the seconds until the stop, and leave it unmended."""
        watcher, expected = self.watcher, FAULTS[fault].replace("NODE", rospy.get_name())
        self.drive()
        struck = time.monotonic()
        self.robot.faults.add(fault)
        reason = until(lambda: watcher.status.stop, f"{fault} to stop the robot", 30)
        seconds = time.monotonic() - struck
        assert expected in reason, f"{fault}: {reason}"
        until(lambda: expected in watcher.status.blocker, lambda: watcher.status, 30)
        return seconds


@contextmanager
def running(folder, control, timeout=None, faults=(), frame_period=0.1):
    forget_launch()
    task = write_task(folder, control, timeout)
    with ExitStack() as stack:
        robot = stack.enter_context(StandIn(load_settings(str(task)).robot, frame_period))
        robot.faults.update(faults)
        watcher = stack.enter_context(Watcher())
        launch = stack.enter_context(
            Launched("autonomous.launch", sim="false", task=task, model="forward")
        )
        launch.says("Press s")
        until(lambda: watcher.status and not watcher.status.blocker, lambda: watcher.status)
        yield Run(robot, launch, watcher)
