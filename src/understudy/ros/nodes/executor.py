"""executor: moves the robot one step at a time, and stops it whenever anything is amiss."""

from __future__ import annotations

import queue
import time

import rospy

from understudy.control.executor import DISARMED, TICK, Executor, Stop
from understudy.control.heartbeats import HeartbeatMonitor
from understudy.control.task import task_for
from understudy.messages import (
    ActionResult,
    ExecutorStatus,
    Heartbeat,
    LoopState,
    Snapshot,
    StepId,
    StopCause,
)
from understudy.ros import launch
from understudy.ros.backends import drive_for
from understudy.ros.backends.senses import Senses
from understudy.ros.diagnostics import Diagnostics
from understudy.ros.node import BEAT, Node, run
from understudy.ros.stop_topic import StopTopic
from understudy.ros.topics import Publisher, listen
from understudy.state import RobotState

ESTOP = "emergency stop"
INTERVENTION = "intervention: reposition the robot, then arm it"
ALWAYS_NEEDED = ("observer", "guard", "episode_manager")
REPEAT_HALT = 0.5
"""Seconds for which a stop is repeated. After that the base is left to the user's own teleop."""


class ExecutorNode:
    """Wraps control.executor with the watchdogs and the operator's commands."""

    def __init__(self, node: Node) -> None:
        self._node = node
        self._launch = launch.load(node)
        launch.announce(self._launch)
        robot = self._launch.settings.robot
        self._safety = robot.safety
        self._executor = Executor(task_for(self._launch.settings), armed=False)
        self._crew = HeartbeatMonitor()
        self._commands: queue.SimpleQueue[str] = queue.SimpleQueue()
        self._estop = StopTopic("estop", lambda: self._on_command("estop"))
        listen("command", launch.String, lambda message: self._on_command(message.data))
        listen("heartbeat", Heartbeat, self._crew.hear)
        self._loop, self._snapshots = (
            node.subscribe("loop", LoopState),
            node.subscribe("snapshot", Snapshot),
        )
        self._statuses = Publisher("status", ExecutorStatus, latch=False)
        self._diagnostics = Diagnostics(node.name, DISARMED.reason)
        # In this order: a topic's first subscriber sets its class, and PyRobot needs its own.
        self._drive, self._senses = drive_for(robot), Senses(robot)

        self._begun = self._finished = 0
        self._result = ActionResult(StepId(), "", completed=False)
        self._outdated: StepId | None = None
        self._studied: Snapshot | None = None
        self._status: ExecutorStatus | None = None
        self._clock = (0.0, time.monotonic())
        self._halt_until = self._spoke = 0.0

    def spin(self) -> None:
        """Tick until shut down, and leave the robot stopped whatever ends it."""
        self._node.report()
        try:
            while True:
                self._node.pause(TICK)
                self._tick()
                self._study()
        finally:
            self._executor.trip("the executor shut down")
            self._drive.halt()
            self._publish("")

    def _tick(self) -> None:
        executor, state, loop = self._executor, self._senses.state(), self._loop.latest
        blocker = self._blocker(state, loop)
        # By now the guard may have stopped the robot, which must not simply drive on.
        if time.monotonic() - self._spoke > self._safety.node_timeout - TICK and not executor.stop:
            executor.trip("the executor stalled")
        if blocker and not executor.stop:
            executor.trip(blocker)
        # The robot may be moved while it is stopped, so a look from before then is no guide.
        if loop and executor.stop:
            self._outdated = loop.id
        self._obey(blocker)
        if loop and loop.turn != self._begun:
            self._serve(loop, state, blocker)

        was_moving = executor.moving
        command = executor.tick(state)
        if executor.stop and executor.stop.reason != self._diagnostics.stop:
            self._halt_until = time.monotonic() + REPEAT_HALT
        if executor.stop and time.monotonic() < self._halt_until:
            self._drive.halt()
        elif was_moving:
            self._drive.send(command)
        if executor.result:
            self._result, self._finished, executor.result = executor.result, self._begun, None
        self._publish(blocker)

    def _study(self) -> None:
        """Work out the ground while a driver decides, so that vetting its choice takes no time."""
        snapshot = self._snapshots.latest
        if snapshot and snapshot is not self._studied and not self._executor.moving:
            self._studied = snapshot
            self._launch.settings.blocked_ahead(snapshot)

    def _blocker(self, state: RobotState, loop: LoopState | None) -> str:
        """Return why the robot may not be armed or stay armed, or empty."""
        if state.time != self._clock[0]:
            self._clock = state.time, time.monotonic()
        if holders := self._estop.holders():
            return f"{ESTOP}: {self._estop.name} is true, held by {', '.join(holders)}"
        needed = (*ALWAYS_NEEDED, *(loop.required_nodes if loop else ()))
        if problem := self._crew.problem(needed, self._safety.node_timeout):
            return problem
        if loop is None:  # It names the rest of the crew.
            return "episode_manager has not been heard from"
        if time.monotonic() - self._clock[1] > self._safety.sensor_timeout:
            return "the ROS clock has stopped"
        return self._senses.problem()

    def _obey(self, blocker: str) -> None:
        commands = [self._commands.get() for _ in range(self._commands.qsize())]
        # A stop wins over an `arm` that came in the same tick, in whichever order.
        if "estop" in commands:
            self._executor.trip(ESTOP)
            self._halt_until = time.monotonic() + REPEAT_HALT
        elif "intervene" in commands:
            self._executor.trip(INTERVENTION)
        elif "quit" in commands:
            self._executor.trip("the operator ended the run")
        elif "arm" in commands and blocker:
            rospy.logwarn("Cannot arm: %s", blocker)
        elif (
            "arm" in commands
            and (stop := self._executor.stop)
            and stop.reason == self._diagnostics.stop
        ):
            self._executor.arm()  # Only from a stop that the operator has been told of.

    def _serve(self, loop: LoopState, state: RobotState, blocker: str) -> None:
        executor, snapshot = self._executor, self._snapshots.latest
        if loop.phase == "act" and loop.id == self._outdated:
            stop = (
                executor.stop.reason
                if executor.stop
                else "the robot was stopped after this step's observation"
            )
            self._result = ActionResult(loop.id, "", completed=False, stop=stop)
            self._begun = self._finished = loop.turn
        elif loop.phase == "act" and snapshot and snapshot.id == loop.id:
            self._begun, self._outdated = loop.turn, loop.id  # A step executes at most once.
            executor.begin(snapshot, loop.driver, loop.choice, state)
        elif loop.phase in ("resume", "await_arming"):
            harmless = (
                executor.stop is None or executor.stop == DISARMED or executor.stop.cause.needs_hand
            )
            if loop.phase == "resume" and self._launch.simulated and harmless and not blocker:
                executor.arm(repositioned=True)
            if not executor.stop:
                self._begun = self._finished = loop.turn

    def _publish(self, blocker: str) -> None:
        executor, now = self._executor, time.monotonic()
        stop = executor.stop or Stop(StopCause.NONE, "")
        status = ExecutorStatus(stop.reason, blocker, self._finished, self._result, stop.cause)
        if status != self._status or now - self._spoke > BEAT / 2:
            self._statuses.send(status)
            self._status, self._spoke = status, now
        self._diagnostics.update(stop.reason)

    def _on_command(self, command: str) -> None:
        self._commands.put(command)
        self._node.wake()


def main() -> None:
    run("executor", lambda node: ExecutorNode(node).spin(), ros_time=True)
