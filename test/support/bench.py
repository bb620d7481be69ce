"""A simulated robot that passes for hardware, with faults to order and a log of its commands."""

import math
import threading
import time
from dataclasses import replace

import numpy as np
import rospy
from geometry_msgs.msg import Twist
from sensor_msgs.msg import JointState
from std_msgs.msg import Empty, Float64

from support.graph import until
from understudy.control.executor import TICK
from understudy.messages import header
from understudy.robots.locobot.interbotix import GROUP, SINGLE
from understudy.robots.locobot.xs_msgs import message_class
from understudy.ros.simulated_drivers import Inputs, Outputs
from understudy.sim.registry import world_for
from understudy.sim.sensors import accelerometer

FRAME = 0.1


class Bench:
    """Publishes a robot's topics and /clock from a thread. Add to `faults` to break them."""

    def __init__(self, settings, speed=1, clock_rate=1):
        """With a low `clock_rate`, a listener that is held up still finds the stamps fresh."""
        self.settings, self.speed, self._clock_rate = settings, speed, clock_rate
        self.faults = set()
        self.clock_offset = 1000.0
        self.log = []
        """(monotonic time, what): `drive`, `zero`, `arm` or `halt`, as the drivers heard it."""
        self.pushes = []
        """Each PWM that an Interbotix gripper was sent."""
        self.state, self._reported = None, set()
        self.restage = True
        self._running, self._publishing = True, False
        self._last = {}
        self._tracks = [0.0, 0.0]
        self._thread = threading.Thread(target=self._run, daemon=True)

    def __enter__(self):
        rospy.set_param("/use_sim_time", True)
        robot = self.settings.robot
        self._topics_before = _topics()
        self._inputs = Inputs(robot)
        self._outputs = Outputs(robot, self._inputs.parts)
        if tracks := robot.base.tracks:
            rospy.Subscriber(tracks.left, Float64, self._on_track, 0)
            rospy.Subscriber(tracks.right, Float64, self._on_track, 1)
        else:
            rospy.Subscriber(robot.base.twist, Twist, lambda t: self._base(t.linear.x, t.angular.z))
        if arm := robot.arm:
            rospy.Subscriber(arm.goal, JointState, lambda _: self._note("arm"))
            rospy.Subscriber(arm.halt, Empty, lambda _: self._note("halt"))
        if arm := robot.interbotix:
            group, single = message_class("JointGroupCommand"), message_class("JointSingleCommand")
            rospy.Subscriber(arm.namespace + GROUP, group, self._on_group)
            rospy.Subscriber(arm.namespace + SINGLE, single, lambda m: self.pushes.append(m.cmd))
        self._thread.start()
        until(lambda: self._publishing, "the bench's topics")
        return self

    def __exit__(self, *_):
        self._running = False
        self._thread.join()
        for part in self._inputs.parts:
            part.close()
        # Left open, its topics would look to the next test like a real robot on the master.
        manager = rospy.impl.registration.get_topic_manager()
        for kind, topic in _topics() - self._topics_before:
            registry = manager.pubs if kind == "pub" else manager.subs
            if not topic.startswith("/understudy") and topic in registry:
                registry[topic].ref_count = 1
                manager.release_impl(kind, topic)

    def heard(self, kinds, since):
        """Return the times of the commands of these kinds that came after a moment."""
        return [when for when, what in self.log[:] if what in kinds and when > since]

    def _note(self, what):
        self.log.append((time.monotonic(), what))

    def _on_group(self, goal):
        if goal.name == "arm":
            self._note("halt" if goal.cmd[0] in self._reported else "arm")

    def _base(self, *speeds):
        self._note("drive" if any(speeds) else "zero")

    def _on_track(self, speed, side):
        self._tracks[side] = speed.data
        self._base(*self._tracks)

    def _run(self):
        world, streams = world_for(self.settings), self.settings.robot.streams
        frame_due = 0
        while self._running:
            began = time.monotonic()
            if self.restage:
                world.reset(0)
                self.restage = False
            for _ in range(self.speed):
                command, halt = self._inputs.take()
                if halt:
                    world.halt()
                world.advance(command, TICK)
            state = self.state = world.state()
            self._reported.add(float(np.float32(state.joints.get("waist", 0))))
            now = state.time * self._clock_rate + self.clock_offset
            if "clock_stops" not in self.faults:
                clock = now
            contacts = state.contacts | (self.faults & {"bumper", "cliff", "wheel_drop"})
            joints = {} if "stale_joints" in self.faults else state.joints
            self._outputs.send_state(replace(state, time=clock, contacts=contacts, joints=joints))
            framed = began >= frame_due
            frame_due = began + FRAME if framed else frame_due
            for name, stream in streams.items():
                wanted = framed or stream.kind in ("imu", "odometry")
                if wanted and f"stale_{stream.kind}" not in self.faults:
                    self._outputs.send_reading(name, self._read(world, name, now), placed=framed)
            self._publishing = True
            time.sleep(max(0, began + TICK - time.monotonic()))
        world.close()

    def _read(self, world, name, now):
        kind = self.settings.robot.streams[name].kind
        if f"frozen_{kind}" not in self.faults:
            self._last[name] = world.read(name)
        reading = self._last[name]
        message = replace(reading.message, header=header(now, reading.message.header.frame_id))
        if kind == "imu" and self.faults & {"roll", "pitch"}:
            side, up = 9.81 * math.sin(1.2), 9.81 * math.cos(1.2)
            force = (0, side, up) if "roll" in self.faults else (side, 0, up)
            message = accelerometer(message.header, np.random.default_rng().normal(force, 0.01))
        if kind == "range" and self.faults & {"half_blind", "blind"}:
            pixels = message.data.reshape(message.height, -1).copy()
            pixels[:, : None if "blind" in self.faults else pixels.shape[1] // 8 * 6] = 0
            message = replace(message, data=pixels.ravel())
        return replace(reading, message=message)


def _topics():
    manager = rospy.impl.registration.get_topic_manager()
    return {("pub", topic) for topic in manager.pubs} | {("sub", topic) for topic in manager.subs}
