"""executor: the only node that moves the robot. It stops it whenever anything is amiss."""

from __future__ import annotations

import queue
import time

import rospy

from understudy.config.commands import COMMANDS
from understudy.control.arbiter import Arbiter
from understudy.control.executor import DISARMED, RUN_OVER, TICK, Executor, Stop
from understudy.control.heartbeats import HeartbeatMonitor
from understudy.control.task import task_for
from understudy.messages import (
    ActionResult,
    Choice,
    ExecutorStatus,
    Heartbeat,
    LoopState,
    Proposal,
    Snapshot,
    StepId,
    StepReport,
    StopCause,
)
from understudy.ros import launch
from understudy.ros.backend import backend_for
from understudy.ros.diagnostics import Diagnostics
from understudy.ros.environment import BACKLOG
from understudy.ros.master import MasterMonitor
from understudy.ros.node import BEAT, Node, run
from understudy.ros.stop_topic import StopTopic
from understudy.ros.topics import Publisher, Subscriber, listen
from understudy.state import Command, RobotState

ESTOP = "emergency stop"
ALWAYS_NEEDED = ("observer", "guard", "episode_manager")
REPEAT_HALT = 0.5
"""Seconds for which a stop is repeated. After that the base is left to the user's own teleop."""


class ExecutorNode:
    """Wraps control.executor with the watchdogs and the operator's commands."""

    def __init__(self, node: Node) -> None:
        self._node = node
        self._launch = launch.load(node)
        self._settings = settings = self._launch.settings
        self._safety = settings.robot.safety
        self._executor = Executor(task_for(settings), armed=False)
        launch.announce(self._launch)
        self._heartbeats = HeartbeatMonitor()
        self._master = MasterMonitor(2 * self._safety.node_timeout)
        self._commands: queue.SimpleQueue[str] = queue.SimpleQueue()
        self._estop = StopTopic("estop", lambda: self._on_command("estop"))
        listen("command", launch.String, lambda message: self._on_command(message.data))
        listen("heartbeat", Heartbeat, self._heartbeats.hear)
        self._loop = node.subscribe("loop", LoopState)
        self._statuses = Publisher("status", ExecutorStatus, latch=False)
        self._surroundings = Subscriber("surroundings", Snapshot)
        self._obstacles = Publisher("obstacle", launch.String)
        self._diagnostics = Diagnostics(node.name, DISARMED.reason)
        self._backend = backend_for(settings.robot, simulated=self._launch.simulated)

        options = settings.task.action_space
        # A proposal may be for any snapshot that is not yet too old.
        kept = round(options.timeout * options.rate) + 1 if options else 1
        self._snapshots = node.subscribe("snapshot", Snapshot, kept)
        self._proposals: dict[str, Subscriber[Proposal]] = {
            driver: node.subscribe(f"proposal/{driver}", Proposal)
            for driver in (("teleop", "expert", "policy") if options else ())
        }
        self._reports = Publisher("step", StepReport, queue=BACKLOG)
        self._arbiter: Arbiter | None = None
        self._deadman_was_held = False
        self._stick_at_arming: Choice | None = None

        self._begun = self._finished = 0
        self._result = ActionResult(StepId(), "", completed=False)
        self._outdated: StepId | None = None
        self._studied: Snapshot | None = None
        self._status: ExecutorStatus | None = None
        self._clock = (0.0, time.monotonic())
        self._halt_until = self._zero_until = self._spoke = 0.0

    def spin(self) -> None:
        """Tick until shut down, and leave the robot stopped whatever ends it."""
        self._node.report()
        try:
            while True:
                self._node.pause(TICK)
                self._tick()
                self._study()
        finally:
            why = self._node.shutdown_reason  # Such as a second launch's node of the same name.
            self._executor.trip(f"the executor shut down{f' ({why})' if why else ''}")
            self._backend.halt()
            self._publish("")

    def _tick(self) -> None:
        executor, state, loop = self._executor, self._backend.state(), self._loop.latest
        was_moving = executor.moving
        blocker = self._blocker(state, loop)
        # By now the guard may have stopped the robot, which must not simply drive on.
        if time.monotonic() - self._spoke > self._safety.node_timeout - TICK and not executor.stop:
            executor.trip("the executor stalled")
        # A request for help is answered without `arm`, so it must not hide a fault.
        asking = executor.stop and executor.stop.cause is StopCause.HELP
        if blocker and (not executor.stop or (asking and not self._launch.simulated)):
            executor.trip(blocker)
        # The robot may be moved while it is stopped, so an earlier observation is no guide.
        if loop and executor.stop:
            self._outdated = loop.id
        if self._arbiter:
            self._arbiter.note_stop()
        self._obey(blocker)
        if surroundings := self._surroundings.latest:
            executor.see(surroundings.readings, state)
        report = self._drive(loop, state) if loop and self._proposals else None
        if loop and loop.turn != self._begun:
            self._serve(loop, state, blocker)

        was_moving |= executor.moving
        self._send(executor.tick(state), was_moving)
        if report:
            self._reports.send(report)
        if executor.result:
            self._result, self._finished, executor.result = executor.result, self._begun, None
        self._publish(blocker)

    def _send(self, command: Command, was_moving: bool) -> None:
        stop, now = self._executor.stop, time.monotonic()
        if stop and stop.reason != self._diagnostics.stop:
            self._halt_until = now + REPEAT_HALT
        if was_moving and self._proposals:  # A set-point's last zero is repeated like a stop.
            self._zero_until = now + REPEAT_HALT
        if stop and now < self._halt_until:
            self._backend.halt()
        elif was_moving or now < self._zero_until:
            self._backend.send(command)

    def _drive(self, loop: LoopState, state: RobotState) -> StepReport | None:
        """Serve the `drive` phase of a continuous task."""
        if self._arbiter and self._arbiter.turn != loop.turn:
            self._executor.release()
            self._arbiter = None
        if loop.phase != "drive":
            return None
        if self._arbiter is None:
            # So that a tap which arms the robot, and is over by now, does not start the policy.
            stick, self._stick_at_arming = self._stick_at_arming, None
            self._arbiter = Arbiter(self._executor, self._settings, loop, state.time, stick)
        self._arbiter.hear_stick(self._stick(), self._proposals["teleop"].age)
        return self._arbiter.step(
            self._snapshots.recent, self._proposals[loop.driver].latest, state
        )

    def _stick(self) -> Choice | None:
        """Return the stick's last set-point, if the dead-man was held for it."""
        proposal = self._proposals["teleop"].latest if self._proposals else None
        return proposal.choice if proposal and proposal.choice.action else None

    def _study(self) -> None:
        """Work out the ground while a driver decides, so that vetting its choice takes no time."""
        snapshot = self._snapshots.latest
        if snapshot and snapshot is not self._studied and not self._executor.moving:
            self._studied = snapshot
            self._settings.blocked_ahead(snapshot)

    def _blocker(self, state: RobotState, loop: LoopState | None) -> str:
        """Return why the robot may not be armed or stay armed, or empty."""
        if state.time != self._clock[0]:
            self._clock = state.time, time.monotonic()
        if holders := self._estop.holders():
            return f"{ESTOP}: {self._estop.name} is true, held by {', '.join(holders)}"
        needed = (*ALWAYS_NEEDED, *(loop.required_nodes if loop else ()))
        if problem := self._heartbeats.problem(needed, self._safety.node_timeout):
            return problem
        if loop is None:  # It names the other nodes that are needed.
            return "episode_manager has not been heard from"
        if time.monotonic() - self._clock[1] > self._safety.sensor_timeout:
            return "the ROS clock has stopped"
        return self._master.problem() or self._backend.problem(driving=True) or ""

    def _obey(self, blocker: str) -> None:
        commands = [self._commands.get() for _ in range(self._commands.qsize())]
        stop, held = self._executor.stop, self._stick() is not None
        # Taking hold of the dead-man answers a request for help. It clears no other stop.
        if held and not self._deadman_was_held and stop and stop.cause is StopCause.HELP:
            commands.append("arm")
        self._deadman_was_held = held
        # A stop wins over an `arm` that came in the same tick, in whichever order.
        if "estop" in commands:
            self._executor.trip(ESTOP)
            self._halt_until = time.monotonic() + REPEAT_HALT
        elif strange := [command for command in commands if command not in COMMANDS]:
            self._executor.trip(f"unknown command {strange[0][:40]!r}")  # Perhaps "stop".
        elif "intervene" in commands:
            self._executor.intervene()
        elif "quit" in commands:
            self._executor.trip(RUN_OVER)
        elif "arm" in commands and blocker:
            rospy.logwarn("Cannot arm: %s", blocker)
        elif "arm" in commands and stop and stop.reason == self._diagnostics.stop:
            self._arm()  # Only from a stop that the operator has been told of.

    def _arm(self, repositioned: bool = False) -> None:
        self._executor.arm(repositioned)
        self._backend.release()
        options = self._settings.task.action_space
        fresh = options and self._proposals["teleop"].age <= options.timeout
        self._stick_at_arming = self._stick() if fresh else None

    def _serve(self, loop: LoopState, state: RobotState, blocker: str) -> None:
        executor, snapshot, stop = self._executor, self._snapshots.latest, self._executor.stop
        if loop.phase == "act" and loop.id == self._outdated:
            why = stop.reason if stop else "the robot was stopped after this step's observation"
            self._result = ActionResult(loop.id, "", completed=False, stop=why)
            self._begun = self._finished = loop.turn
        elif loop.phase == "act" and snapshot and snapshot.id == loop.id:
            self._begun, self._outdated = loop.turn, loop.id  # A step executes at most once.
            executor.begin(snapshot, loop.driver, loop.choice, state)
        elif loop.phase == "end":
            executor.trip(RUN_OVER)
            self._begun = self._finished = loop.turn
        elif loop.phase in ("resume", "await_arming"):
            harmless = stop is None or stop == DISARMED or stop.cause.needs_hand
            if loop.phase == "resume" and self._launch.simulated and harmless and not blocker:
                self._arm(repositioned=True)
            if not executor.stop:
                self._begun = self._finished = loop.turn

    def _publish(self, blocker: str) -> None:
        executor, now = self._executor, time.monotonic()
        stop = executor.stop or Stop(StopCause.NONE, "")
        status = ExecutorStatus(stop.reason, blocker, self._finished, self._result, stop.cause)
        if status != self._status or now - self._spoke > BEAT / 2:
            self._statuses.send(status)
            self._status, self._spoke = status, now
        if executor.obstacle != self._diagnostics.waiting:
            self._obstacles.send(launch.String(executor.obstacle))
        self._diagnostics.update(stop.reason, executor.obstacle)

    def _on_command(self, command: str) -> None:
        self._commands.put(command)
        self._node.wake()


def main() -> None:
    run("executor", lambda node: ExecutorNode(node).spin(), ros_time=True)
