"""The operator's stops on a user's own minimal robot, whatever becomes of roslaunch."""

import os
import signal
import subprocess
import sys
import threading
import time
from contextlib import contextmanager, suppress

import pytest
import rosgraph
import rospy
from geometry_msgs.msg import Twist
from sensor_msgs.msg import Joy
from std_msgs.msg import Bool

from support.corridor import Corridor
from support.graph import Launched, await_link, forget_launch, until
from support.shared import ROOT
from understudy.messages import Image, header
from understudy.ros.topics import Publisher
from understudy.sim.sensors import colour_image

ESTOP = "/understudy/estop"
TASK = f"""
extends: {ROOT / "examples" / "corridor.yaml"}
actions: {{forward: {{duration: 60}}}}
robot:
  streams: {{camera: {{noise_free: true}}}}
  safety: {{sensor_timeout: 10, node_timeout: 10, answer_timeout: 50}}
"""
SHELL = ("bash", "-c", 'exec <>"$(tty)"; exec bash -mc "$@"', "-")
"""Takes the terminal, and runs a script with job control as an interactive shell has."""


@pytest.fixture
def speeds():
    """A camera and a base. Yields the forward speeds that the base is sent."""
    heard, done, picture = [], threading.Event(), Corridor().picture()
    camera = Publisher("/usb_cam/image_raw", Image, latch=False)
    base = rospy.Subscriber("/cmd_vel", Twist, lambda twist: heard.append(twist.linear.x))

    def capture():
        while not done.wait(0.05):
            camera.send(colour_image(header(time.time(), "usb_cam"), picture))

    threading.Thread(target=capture, daemon=True).start()
    yield heard
    done.set()
    base.unregister()


@contextmanager
def launched(folder, **more):
    (folder / "task.yaml").write_text(TASK)
    arguments = {"task": folder / "task.yaml", "sim": "false", "out": folder / "out"}
    with Launched("record.launch", **arguments, **more) as launch:
        try:
            launch.says("Press s")
            yield launch
        finally:
            for pid in launch.nodes().values():
                with suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGINT)
            until(lambda: not launch.nodes(), "the nodes to end")


def drive(launch, watcher, speeds):
    watcher.arm()
    launch.type("s")
    launch.says("your move")
    launch.type("i")
    until(lambda: speeds and speeds[-1] > 0, "motion")


def test_button_1_stops_on_a_pad_that_the_robots_file_does_not_name(tmp_path, watcher, speeds):
    topic = "/unnamed_pad/joy"
    joy = rospy.Publisher(topic, Joy, queue_size=5)
    try:
        with launched(tmp_path) as launch:
            await_link(topic, "teleop")
            drive(launch, watcher, speeds)
            joy.publish(buttons=[0, 1])
            assert watcher.stopped() == "emergency stop"
            until(lambda: speeds[-1] == 0, "the base to stop")
    finally:
        joy.unregister()


def test_button_1_stops_and_only_its_holder_releases_the_stop_topic(tmp_path, watcher, speeds):
    joy, estop = (
        rospy.Publisher("/joy", Joy, queue_size=5),
        rospy.Publisher(ESTOP, Bool, queue_size=5),
    )
    with launched(tmp_path) as launch:
        await_link("/joy", "teleop")
        await_link(ESTOP, "executor")
        drive(launch, watcher, speeds)
        joy.publish(buttons=[0, 1])
        assert watcher.stopped() == "emergency stop"
        until(lambda: speeds[-1] == 0, "the base to stop")

        with subprocess.Popen(["rostopic", "pub", ESTOP, "std_msgs/Bool", "true"]) as holder:
            try:
                until(lambda: "held by /rostopic" in watcher.status.blocker, "the hold")
                estop.publish(True)
                until(lambda: rospy.get_name() in watcher.status.blocker, "the second hold")
                estop.publish(False)
                until(lambda: rospy.get_name() not in watcher.status.blocker, "its release")
                watcher.command("arm")
                launch.says(f"Cannot arm: emergency stop: {ESTOP} is true, held by /rostopic")
                assert watcher.status.stop
            finally:
                holder.send_signal(signal.SIGINT)
        watcher.arm()  # The holder has gone, though another publisher remains.
    joy.unregister()
    estop.unregister()


@pytest.mark.parametrize("number", [signal.SIGQUIT, signal.SIGKILL])
def test_the_run_ends_with_roslaunch_and_leaves_the_keys_alone(number, tmp_path, watcher, speeds):
    signal.signal(signal.SIGQUIT, signal.SIG_DFL)  # A job in the background inherits it ignored.
    shell = (*SHELL, 'ulimit -c 0; "$@"; echo prompt; read -r line; echo "ran $line"', "-")
    with launched(tmp_path, prefix=shell) as launch:
        drive(launch, watcher, speeds)
        os.killpg(os.tcgetpgrp(launch.terminal), number)
        launch.says("prompt")
        launch.type("clear\n")
        launch.says("ran clear")
        until(lambda: not launch.nodes(), "the nodes to end", 30)
        assert speeds[-1] == 0 and watcher.status.stop


def test_an_executor_whose_name_is_taken_stops_the_base_and_says_why(tmp_path, watcher, speeds):
    twin, uri = rosgraph.Master("/understudy/executor"), rospy.get_node_uri()
    with launched(tmp_path) as launch:
        drive(launch, watcher, speeds)
        twin.registerPublisher("/twin", "std_msgs/Bool", uri)  # As a second launch's would.
        twin.unregisterPublisher("/twin", uri)
        assert "[/understudy/executor] Reason: new node registered" in watcher.stopped()
        until(lambda: speeds[-1] == 0, "the base to stop")


def test_a_launch_reads_keys_only_once_it_is_in_the_foreground(tmp_path, watcher, speeds):
    shell = (*SHELL, '"$@" & read -r line; echo "ran $line"; read -r; fg', "-")
    with launched(tmp_path, prefix=shell) as launch:
        launch.type("clear\n")
        launch.says("ran clear")
        assert watcher.status.stop == "disarmed"
        launch.type("\n")

        def armed_by_key():
            launch.type("a")
            time.sleep(0.1)
            return not watcher.status.stop

        until(armed_by_key, "the keys to work")


MASTER = """
import sys
from rosmaster.master import Master
master = Master(port=0)
master.start()
print(master.uri, flush=True)
sys.stdin.read()
"""
MONITOR = """
import time
from understudy.ros.master import MasterMonitor
monitor = MasterMonitor(timeout=0.5)
print("watching", flush=True)
while not monitor.problem():
    time.sleep(0.01)
print(monitor.problem())
"""


@contextmanager
def python(script, **env):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    env = {**os.environ, **env}
    with subprocess.Popen([sys.executable, "-c", script], env=env, **pipes) as process:
        try:
            yield process, process.stdout.readline().strip()
        finally:
            process.kill()


def test_a_master_that_has_died_is_missed_like_one_that_hangs():
    with python(MASTER) as (master, uri), python(MONITOR, ROS_MASTER_URI=uri) as (monitor, _):
        master.kill()
        until(lambda: monitor.poll() is not None, "the master to be missed")
        assert "the ROS master is gone" in monitor.stdout.read()


def test_a_launch_on_hardware_says_that_its_model_knows_only_simulation():
    forget_launch()
    with Launched("autonomous.launch", sim="false", model="pretrained") as launch:
        launch.says("pretrained.onnx learnt only in simulation")
