"""guard: stops the robot when the executor cannot, since a driver may have no time-out."""

from __future__ import annotations

from understudy.control.executor import TICK
from understudy.messages import ExecutorStatus
from understudy.ros import launch
from understudy.ros.backend import halting_backend
from understudy.ros.diagnostics import Diagnostics
from understudy.ros.node import Node, run
from understudy.ros.topics import Subscriber

REPEAT_HALT = 2.0
"""Seconds for which the stop is repeated. After that the base is left to the user's own teleop."""


def guard(node: Node) -> None:
    launched = launch.load(node)
    robot = launched.settings.robot
    backend, diagnostics = halting_backend(robot, launched.simulated), Diagnostics(node.name)
    status = Subscriber("status", ExecutorStatus)
    node.vigilant = True
    try:
        while True:
            node.pause(TICK)
            overdue = status.age - robot.safety.node_timeout if status.type else 0
            if 0 < overdue < REPEAT_HALT:
                backend.halt()
            # A robot that the guard could not stop, or is stopping, may not be armed.
            node.report("" if status.type and overdue <= 0 else "cannot hear the executor")
            diagnostics.update("the executor is silent" if overdue > 0 else "")
    finally:
        backend.halt()


def main() -> None:
    run("guard", guard, ros_time=True)
