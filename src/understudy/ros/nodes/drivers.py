"""drivers: starts the launch file that the robot's settings name, which XML alone cannot read."""

from __future__ import annotations

import shlex
import signal
import subprocess
from pathlib import Path

from understudy.errors import UnderstudyError
from understudy.ros import launch
from understudy.ros.node import Node, run


def start(node: Node) -> None:
    target = launch.load(node).settings.robot.driver_launch
    if not target:
        return
    arguments = [target] if Path(target).is_file() else shlex.split(target)
    # Drivers belong in the root namespace, not in ours.
    child = subprocess.Popen(
        ["env", "-u", "ROS_NAMESPACE", "roslaunch", *arguments],
        stdin=subprocess.DEVNULL,
        start_new_session=True,
    )
    try:
        node.report()
        while child.poll() is None:
            node.pause()
        raise UnderstudyError(f"the driver launch file ended: {target}")
    finally:
        # The executor and the guard are sending their last stops, which the drivers must hear.
        try:
            child.wait(timeout=0.5)
        except subprocess.TimeoutExpired:
            child.send_signal(signal.SIGINT)
            child.wait()


def main() -> None:
    run("drivers", start)
