"""Stands in for the executor while the user's own teleop drives. It sends the robot nothing."""

from __future__ import annotations

import time

import rospy

from understudy.actions import action_space
from understudy.actions.continuous import Continuous
from understudy.control.heartbeats import HeartbeatMonitor
from understudy.control.overheard import OverheardCommands
from understudy.errors import UnderstudyError
from understudy.messages import (
    ActionResult,
    ExecutorStatus,
    Heartbeat,
    LoopState,
    Proposal,
    Snapshot,
    StepId,
    StepReport,
)
from understudy.ros import launch
from understudy.ros.backend import backend_for
from understudy.ros.environment import BACKLOG
from understudy.ros.node import BEAT, Node, run
from understudy.ros.topics import Publisher, listen

NEEDED = ("observer", "episode_manager", "recorder")
WARN_EVERY = 10.0
"""Seconds between warnings that frames go unlabelled."""


class Listener:
    """Reports a step for each snapshot that has a command in force."""

    def __init__(self, node: Node) -> None:
        started = launch.load(node)
        actions = action_space(started.settings)
        assert isinstance(actions, Continuous)
        actions.check_drivable()  # Without a scale, a real command has no label either.
        launch.announce(started)
        self._node, self._actions = node, actions
        self._timeout = started.settings.robot.safety.node_timeout
        self._heartbeats = HeartbeatMonitor()
        self._commands = OverheardCommands(actions.options.timeout)
        self._backend = backend_for(started.settings.robot, simulated=False)
        self._backend.overhear(lambda command: self._commands.hear(command, time.monotonic()))
        listen("heartbeat", Heartbeat, self._heartbeats.hear)
        listen("command", launch.String, lambda _: None)  # teleop checks that its keys arrive.
        self._loop = node.subscribe("loop", LoopState)
        self._snapshots = node.subscribe("snapshot", Snapshot)
        self._statuses = Publisher("status", ExecutorStatus, latch=False)
        self._reports = Publisher("step", StepReport, queue=BACKLOG)
        self._seen = self._labelled = StepId()

    def spin(self) -> None:
        self._node.report()
        no_result = ActionResult(StepId(), "", completed=False)
        while True:
            self._node.pause(BEAT / 2)
            loop, snapshot = self._loop.latest or LoopState(), self._snapshots.latest
            blocker = self._heartbeats.problem(NEEDED, self._timeout)
            episode = loop.id.episode if loop.phase == "drive" and not blocker else None
            if snapshot and snapshot.id.episode == episode and snapshot.id != self._seen:
                self._label(snapshot, loop.turn)
            # There is nothing to arm, so a wait for arming is over once all is well.
            self._statuses.send(ExecutorStatus("", blocker, 0 if blocker else loop.turn, no_result))

    def _label(self, snapshot: Snapshot, turn: int) -> None:
        step = snapshot.id
        if step.episode != self._seen.episode:
            self._commands.restart()
        self._seen = step
        try:
            command = self._commands.in_force(time.monotonic())
            choice = self._actions.from_command(command) if command else None
        except UnderstudyError as error:
            rospy.logwarn_throttle(WARN_EVERY, f"Leaving frames out: {error}")
            return
        if choice:
            follows_on = self._labelled == StepId(step.episode, step.step - 1)
            proposals = (Proposal(step, "teleop", choice),)
            result = ActionResult(step, choice.action, completed=True)
            self._reports.send(StepReport(turn, "teleop", proposals, result, follows_on))
            self._labelled = step


def main() -> None:
    run("executor", lambda node: Listener(node).spin(), ros_time=True)
