"""A user's own minimal robot for continuous driving: a live camera, a base and a joystick."""

import json
import threading
import time
from contextlib import ExitStack, contextmanager

import cv2
import numpy as np
import rosbag
import rospy
from geometry_msgs.msg import Twist
from sensor_msgs.msg import Image as RosImage
from sensor_msgs.msg import Joy

from support.corridor import Corridor
from support.graph import Launched, Watcher, await_link, forget_launch, until
from understudy.messages import Image, header
from understudy.ros.topics import Publisher
from understudy.sim.sensors import colour_image

RATE, TOP_SPEED, TOP_TURN, DEADMAN = 20, 0.4, 1.0, 4
PATIENT = {"sensor_timeout": 3, "node_timeout": 3, "answer_timeout": 20}
"""Time-outs with which a busy machine does not stop the robot before a test does."""


def write_task(folder, safety=PATIENT, **action_space):
    axes = {"linear": {"min": -0.1, "max": TOP_SPEED}, "angular": {"min": -1, "max": TOP_TURN}}
    timeout = {"timeout": 1} if safety else {}
    task = {
        "name": "lane",
        "action_space": {"type": "twist", "rate": RATE, "axes": axes, **timeout, **action_space},
        "views": {"front": {"colour": "camera"}},
        "robot": {
            "name": "rover",
            "streams": {"camera": {"kind": "colour", "topic": "/camera/image_raw"}},
            "base": {"twist": "/cmd_vel"},
            "safety": safety,
        },
    }
    (path := folder / "lane.yaml").write_text(json.dumps(task))
    return path


def write_demonstration(path, seconds=45, size=None):
    """A plain bag of scripted driving round the corridor, both ways, from places off its middle."""
    corridor, places = Corridor(), np.random.default_rng(0)
    with rosbag.Bag(str(path), "w") as bag:
        for number in range(seconds * RATE):
            if number % (2 * RATE) == 0:
                corridor.place(*places.uniform(-1, 1, 2) * (0.3, 0.6), way=-corridor.way)
            picture = cv2.resize(corridor.picture(), size) if size else corridor.picture()
            height, width, _ = picture.shape
            image = RosImage(None, height, width, "rgb8", 0, 3 * width, picture.tobytes())
            image.header.stamp = rospy.Time.from_sec(1000 + number / RATE)
            twist = Twist()
            twist.linear.x = TOP_SPEED
            twist.angular.z = float(np.clip(-2 * corridor.steering_error(), -TOP_TURN, TOP_TURN))
            bag.write("/camera/image_raw", image, image.header.stamp)
            bag.write("/cmd_vel", twist, image.header.stamp + rospy.Duration(0.002))
            corridor.drive(twist.linear.x, twist.angular.z, 1 / RATE)
    return path


class Repeating:
    """Calls `tick` at a steady rate while it is entered."""

    rate = RATE

    def __enter__(self):
        self._done = threading.Event()
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()
        return self

    def __exit__(self, *_):
        self._done.set()
        self._thread.join()
        self.close()

    def _run(self):
        due = time.monotonic()
        while not self._done.wait(max(due - time.monotonic(), 0)):
            self.tick()
            due = max(due + 1 / self.rate, time.monotonic())


class Rover(Repeating):
    """A base with no time-out of its own, in a corridor."""

    def __init__(self, camera="/camera/image_raw", size=None, rate=RATE):
        self.corridor, self.size, self.rate = Corridor(seed=1), size, rate
        self.heard = []
        """Each command, as (time, linear, angular)."""
        self.fault = ""
        """`stale` or `frozen`, for the camera."""
        self._camera = Publisher(camera, Image, latch=False)
        self._base = rospy.Subscriber("/cmd_vel", Twist, self._obey, tcp_nodelay=True)
        self._moved, self._picture = time.time(), None

    @property
    def speeds(self):
        return self.heard[-1][1:] if self.heard else (0, 0)

    def since(self, moment):
        """The (linear, angular) of each command from a moment on."""
        return [command[1:] for command in self.heard if command[0] >= moment]

    def await_speed(self, linear):
        until(lambda: np.isclose(self.speeds[0], linear), lambda: f"{linear}, not {self.speeds}")
        return time.time()

    def tick(self):
        before, self._moved = self._moved, time.time()
        self.corridor.drive(*self.speeds, min(self._moved - before, 0.2))
        if self.fault != "frozen":
            picture = self.corridor.picture()
            self._picture = cv2.resize(picture, self.size) if self.size else picture
        if self.fault != "stale":
            self._camera.send(colour_image(header(time.time(), "camera"), self._picture))

    def close(self):
        self._camera.close()
        self._base.unregister()

    def _obey(self, twist):
        self.heard.append((time.time(), twist.linear.x, twist.angular.z))


class Pad(Repeating):
    """`joy` with autorepeat on."""

    def __init__(self):
        self.silent = False
        self.hold()
        self._publisher = rospy.Publisher("/joy", Joy, queue_size=5)

    def hold(self, *buttons, ahead=0.0, left=0.0):
        self._message = Joy(axes=[left, ahead], buttons=[at in buttons for at in range(8)])

    def tick(self):
        if not self.silent:
            self._publisher.publish(self._message)

    def close(self):
        self._publisher.unregister()


def stays_still(rover):
    stopped = rover.await_speed(0)
    time.sleep(0.6)
    return not any(map(any, rover.since(stopped)))


class Run:
    """A launch on a `Rover`, with an operator at its terminal and at a `Pad`."""

    def __init__(self, launch, watcher, rover, pad):
        self.launch, self.watcher, self.rover, self.pad = launch, watcher, rover, pad

    def start(self):
        self.watcher.arm()
        self.launch.type("s")
        self.watcher.phase("drive")

    def end(self, key="y"):
        printed = len(self.launch.output)
        self.launch.type(key)
        self.launch.says("Press s", printed)


@contextmanager
def running(file, task, rover=None, **arguments):
    """Yield a `Run` that is ready to start."""
    forget_launch()
    with ExitStack() as stack:
        parts = Watcher(), rover or Rover(), Pad()
        watcher, rover, pad = map(stack.enter_context, parts)
        launch = stack.enter_context(Launched(file, sim="false", task=task, **arguments))
        launch.says("Press s")
        await_link("/joy", "teleop")
        yield Run(launch, watcher, rover, pad)
