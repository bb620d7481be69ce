"""docs/named-steps.md and docs/calibrating.md, followed command by command."""

import bisect
import json
import signal
import subprocess
import threading
import time

import numpy as np
import pytest
import rospy

from support import manual
from support.bench import Bench
from support.corridor import Corridor
from support.graph import PATIENCE, Launched, until
from support.plain_bags import twist
from support.shared import ROOT
from understudy.config import load_settings
from understudy.datasets.folder import find_episodes
from understudy.messages import Image, header
from understudy.ros.topics import Publisher, listen
from understudy.sim.sensors import colour_image

PAGES = manual.DOCS / "named-steps.md", manual.DOCS / "calibrating.md"
EXAMPLE = ROOT / "examples" / "corridor.yaml"
SETTINGS = load_settings(str(EXAMPLE))
Twist = type(twist(0, 0))
HASTE = 2.5
"""The demonstration's clock runs this much faster than the recorder's."""


def command(start):
    """The words of the first command that starts so."""
    return next(words for page in PAGES for words in manual.commands(page, start))


def run(start, folder):
    words = [*command(start), "--json"]
    ran = subprocess.run(words, cwd=folder, capture_output=True, text=True, timeout=5 * PATIENCE)
    assert ran.returncode == 0, ran.stderr
    return json.loads(ran.stdout)


def demonstrate(camera, commands, frames=900):
    """Drive by script, at no fixed rhythm. Return each change of action, as (time, action)."""
    corridor, driven = Corridor(), [(0, "")]
    # Apart, so that the starting places do not depend on how many frames there was time for.
    places, rhythm = np.random.default_rng(0), np.random.default_rng(1)
    began, now, speeds = time.monotonic(), 0.0, (0, 0)
    frame_due, choice_due, move_due = 0, 3, 3
    while frames:  # About a minute's worth, and no fewer if this process is held up.
        time.sleep(0.005)
        before, now = now, HASTE * (time.monotonic() - began)
        corridor.drive(*speeds, now - before)
        if now < frame_due:
            continue
        frame_due, frames = now + 0.06, frames - 1
        if now >= move_due:
            corridor.place(*places.uniform(-1, 1, 2) * (0.3, 0.6), way=-corridor.way)
            move_due, choice_due, speeds = now + 3, now + 0.2, (0, 0)
            driven.append((100 + now, ""))
        camera.send(colour_image(header(100 + now, "front"), corridor.picture()))
        if choice_due <= now < move_due - 0.3:
            driven.append((100 + now, corridor.scripted()))
            action = SETTINGS.task.actions[driven[-1][1]]
            speeds, choice_due = (action.linear, action.angular), now + rhythm.uniform(0.2, 0.4)
        commands.send(twist(*speeds))
    commands.send(twist(0, 0))
    return driven


class Rover(threading.Thread):
    """The same robot on the topics of the example, in real time."""

    def __init__(self):
        super().__init__(daemon=True)
        self.corridor, self.speeds, self.running = Corridor(seed=1), (0, 0), True
        self.camera = Publisher(SETTINGS.robot.streams["camera"].topic, Image, latch=False)
        self.base = listen(SETTINGS.robot.base.twist, Twist, self.obey)

    def obey(self, message):
        self.speeds = message.linear.x, message.angular.z

    def run(self):
        now = time.time()
        while self.running:
            time.sleep(0.03)
            before, now = now, time.time()
            self.corridor.drive(*self.speeds, min(now - before, 0.1))
            self.camera.send(colour_image(header(now, "usb_cam"), self.corridor.picture()))
        self.base.unregister()


def test_a_plain_bag_becomes_a_clone_that_follows_the_corridor(tmp_path, watcher):
    patient = "  safety: {sensor_timeout: 10, node_timeout: 10, answer_timeout: 50}\n"
    (tmp_path / EXAMPLE.name).write_text(EXAMPLE.read_text() + patient)

    record = command("rosbag record")
    camera, commands = Publisher(record[-2], Image, False), Publisher(record[-1], Twist, False)
    with subprocess.Popen(record, cwd=tmp_path) as recorder:
        try:
            until(lambda: camera.heard and commands.heard, "the recorder")
            driven = demonstrate(camera, commands)
        finally:
            recorder.send_signal(signal.SIGINT)
    until((tmp_path / "drive.bag").exists, "the bag")

    run("understudy import", tmp_path)
    steps = [s for e in find_episodes([tmp_path / "episodes"]) for s in e.steps() if s.label]
    right = 0
    for step in steps:
        # What the robot was really doing halfway through the step after this frame.
        stamp = step.snapshot["camera"].message.header.stamp
        moment = stamp.sec + stamp.nanosec / 1e9 + 0.15
        right += step.label == driven[bisect.bisect(driven, (moment, "")) - 1][1]
    rospy.loginfo("%d of %d imported steps have the action really driven", right, len(steps))
    assert len(steps) > 120 and right / len(steps) >= 0.95

    run("understudy train", tmp_path)
    _, _, file, *arguments = command("roslaunch")
    rover = Rover()
    rover.corridor.place(aside=0.2, askew=-0.3, way=1)  # Straight on, it would soon hit.
    rover.start()
    try:
        with Launched(file, cwd=tmp_path, **manual.launch_arguments(arguments)) as launch:
            launch.says("Press s")
            until(lambda: watcher.status and not watcher.status.blocker, "the robot")
            assert rover.corridor.progress == 0
            launch.type("a")
            until(lambda: not watcher.status.stop, "arming")
            launch.type("s")
            until(lambda: rover.corridor.crashed or rover.corridor.progress > 2.5, "2.5 m")
    finally:
        rover.running = False
        rover.join()
    assert not rover.corridor.crashed


def test_calibration_listens_to_a_live_robot_and_moves_nothing(tmp_path):
    with Bench(load_settings("stepfield"), clock_rate=0.05) as bench:
        run("understudy calibrate --task", tmp_path)
    assert not bench.log
    mount = load_settings(str(tmp_path / "calibrated.yaml")).robot.streams["range"].mount
    assert mount.xyz == pytest.approx((0.3, 0, 1), abs=0.01)
