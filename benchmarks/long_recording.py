"""One very long episode on live nodes: is every step there once, and does memory stay flat?

scripts/sandbox python benchmarks/long_recording.py [STEPS]
"""

import itertools
import sys
import tempfile
import threading
import time
from dataclasses import replace
from pathlib import Path

import rospy
from geometry_msgs.msg import Twist
from harness import own_master

from support.graph import Launched, Watcher, pid_of, until
from support.scenes import terrain_snapshot
from understudy.config import load_settings
from understudy.datasets.folder import find_episodes
from understudy.messages import header, stamp_of
from understudy.ros.simulated_drivers import Outputs

# Steps as short as they come, so that the run takes minutes and not hours.
TASK = """
extends: stepfield
actions: {forward: {duration: 0.01}}
settle: 0
robot:
  streams: {imu: {noise_free: true}}
  safety: {sensor_timeout: 3, node_timeout: 3}
"""
NODES = (
    "observer", "terrain_features", "stuck_detector", "tree_policy", "executor", "guard",
    "teleop", "episode_manager", "recorder",
)  # fmt: skip


def publish_a_floor(settings, done):
    """Stand in for the drivers, at far less cost than the simulator."""
    rospy.Subscriber(settings.robot.base.twist, Twist)
    outputs, readings = Outputs(settings.robot), terrain_snapshot(settings).readings
    for frame in itertools.count():
        if done.wait(0.025):
            return
        for name, reading in readings.items():
            message = reading.message
            if hasattr(message, "data"):
                message.data[0] = frame % 256  # Noise, or the camera would count as frozen.
            stamped = replace(message, header=header(time.time(), message.header.frame_id))
            outputs.send_reading(name, replace(reading, message=stamped), placed=frame % 20 == 0)


def megabytes():
    pages = {node: Path(f"/proc/{pid_of(node)}/statm").read_text().split()[1] for node in NODES}
    return {node: int(count) * 4096 / 1e6 for node, count in pages.items()}


def main(steps, folder):
    task, done = folder / "task.yaml", threading.Event()
    task.write_text(TASK)
    threading.Thread(target=publish_a_floor, args=(load_settings(str(task)), done)).start()
    arguments = {"model": "forward", "sim": "false", "episodes": 1, "step_limit": steps}
    try:
        with Watcher() as watcher, Launched(
            "autonomous.launch", task=task, out=folder, **arguments
        ) as launch:
            watcher.phase("idle")
            watcher.arm()
            watcher.command("start")
            memory = []
            for step in (steps // 10, steps - 20):
                until(lambda step=step: watcher.loop.id.step >= step, f"step {step}", steps)
                memory.append(megabytes())
            launch.finish()
    finally:
        done.set()

    (episode,) = find_episodes([folder])
    seen = [(s.snapshot.id.step, stamp_of(s.snapshot["range"].message)) for s in episode.steps()]
    assert [number for number, _ in seen] == list(range(steps + 1))
    assert len({stamp for _, stamp in seen}) == steps + 1
    print(f"{episode.result.steps} steps, each once and on a frame of its own")
    print(f"{'MB at step':18}{steps // 10:6}{steps - 20:6}")
    for node in NODES:
        print(f"{node:18}{memory[0][node]:6.1f}{memory[1][node]:6.1f}")


if __name__ == "__main__":
    with own_master(), tempfile.TemporaryDirectory() as scratch:
        main(int(sys.argv[1]) if sys.argv[1:] else 5000, Path(scratch))
