"""A robot whose sensors see the same 640×480 floor for ever, at next to no cost in CPU."""

import itertools
import json
import math
from dataclasses import replace

import numpy as np
import rospy

from understudy.messages import CameraInfo, header
from understudy.ros.streams import info_topic
from understudy.ros.topics import Publisher
from understudy.sim import sensors
from understudy.state import Pose2D

WIDTH, HEIGHT, FOCAL = 640, 480, 318.0
TILT = math.radians(15)
MAST = {"xyz": [0.3, 0, 1], "rpy": [TILT - math.pi, 0, -math.pi / 2]}
"""As CASTER's cameras: 1 m up, and tilted forward from straight down."""


def write_task(path, terrain):
    """Write `stepfield` with brief steps, and with or without its terrain. Return the path."""
    mounts = {"range": {"mount": MAST}, "colour": {"mount": MAST}, "imu": {"mount": {}}}
    patient = {"sensor_timeout": 3, "node_timeout": 3}
    task = {
        "extends": "stepfield",
        "actions": {"forward": {"duration": 0.06}},
        "settle": 0,
        "step_limit": 100_000,
        "robot": {"extends": "caster", "streams": mounts, "safety": patient},
        **({} if terrain else {"skill": "drive", "terrain": None, "course": None}),
    }
    path.write_text(json.dumps(task))
    return path


class StillRobot:
    """Publishes every stream of a robot, each time that it is told to."""

    def __init__(self, robot):
        random, stamp = np.random.default_rng(0), header(0, "camera")
        below = (np.arange(HEIGHT)[:, None] - (HEIGHT - 1) / 2) / FOCAL
        floor = 1 / (math.cos(TILT) + math.sin(TILT) * below)
        # Readings must differ, or the observer takes the sensor for frozen.
        depths = floor * random.normal(1, 0.004, (7, HEIGHT, WIDTH))
        colours = random.integers(0, 256, (7, HEIGHT, WIDTH, 3), np.uint8)
        forces = random.normal((0, 0, 9.81), 0.01, (7, 3))
        messages = {
            "range": [sensors.depth_image(stamp, metres) for metres in depths],
            "colour": [sensors.colour_image(stamp, rgb) for rgb in colours],
            "imu": [sensors.accelerometer(stamp, force) for force in forces],
            "odometry": [sensors.odometry(stamp, robot.base_frame, Pose2D(0, 0, 0))],
        }
        self._topics = []
        for stream in robot.streams.values():
            if stream.kind in ("range", "colour"):
                info = sensors.camera_info(stamp, WIDTH, HEIGHT, FOCAL)
                self._add(info_topic(stream), CameraInfo, [info])
            self._add(stream.topic, type(messages[stream.kind][0]), messages[stream.kind])

    def publish(self):
        stamp = header(rospy.get_time(), "camera")
        for publisher, messages in self._topics:
            publisher.send(replace(next(messages), header=stamp))

    def _add(self, topic, cls, messages):
        self._topics.append((Publisher(topic, cls, latch=False), itertools.cycle(messages)))
