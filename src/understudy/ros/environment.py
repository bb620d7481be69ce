"""The loop's environment on ROS. Each call asks for a phase, and waits for the node it is for."""

from __future__ import annotations

import secrets
import time
from collections import deque
from dataclasses import replace
from typing import Any, Callable, ClassVar, Container, TypeVar

import rospy

from understudy.config.commands import COMMANDS
from understudy.control.heartbeats import HeartbeatMonitor
from understudy.control.loop import Decision
from understudy.control.operator import TERMINATIONS
from understudy.episode import Step
from understudy.errors import unknown
from understudy.messages import (
    ActionResult,
    Answer,
    Choice,
    Driver,
    ExecutorStatus,
    LoopState,
    Phase,
    Proposal,
    RecorderRequest,
    Snapshot,
    StepId,
    StepRecord,
    Termination,
)
from understudy.ros.launch import Launch, String
from understudy.ros.node import Node
from understudy.ros.topics import Publisher, listen

T = TypeVar("T")

PATIENT = 10.0
"""Seconds to wait before saying what is being waited for: nodes take a while to start."""
BACKLOG = 100
"""Steps that may be on their way to a node at once."""
LAST_WORD = 2.0
"""Seconds for which the end of a run waits for the executor, which may be gone."""


class Quit(Exception):
    """The operator has ended the run."""


class RosEnvironment:
    """Owns the loop state. Only episode_manager has one."""

    snapshots_kept: ClassVar[int] = 1

    def __init__(
        self,
        node: Node,
        launch: Launch,
        heartbeats: HeartbeatMonitor,
        nodes: tuple[str, ...],
        driver: Driver,
    ) -> None:
        self.driver = self.usual_driver = driver
        self.commands: deque[str] = deque()
        """The operator's commands that have yet to take effect."""
        self.ended_by = ""
        """The command with which the operator ended the episode, if they did."""
        self.resetting = False
        """Whether the robot is setting up the next episode by its own motions."""
        self._node, self._heartbeats, self._simulated = node, heartbeats, launch.simulated
        self._timeout = launch.settings.robot.safety.answer_timeout
        # A random start, so that answers latched during an earlier run match no turn of this one.
        self._state = LoopState(secrets.randbits(62), driver=driver, required_nodes=nodes)
        self._loop = Publisher("loop", LoopState)
        self._requests = Publisher("request/recorder", RecorderRequest, queue=BACKLOG)
        self._snapshots = node.subscribe("snapshot", Snapshot, self.snapshots_kept)
        self._status = node.subscribe("status", ExecutorStatus)
        self._answers = {
            n: node.subscribe(f"answer/{n}", Answer) for n in ("simulator", "recorder")
        }
        self._proposals = {s: node.subscribe(f"proposal/{s}", Proposal) for s in self._sources()}
        self._quit = False
        node.checks.append(self._raise_if_quit)
        listen("command", String, lambda message: self._on_command(message.data))
        self.announce("idle")

    def announce(self, phase: Phase, **changes: Any) -> int:
        """Begin a phase, and return its turn."""
        fresh = {"driver": self.driver, "choice": Choice(""), **changes}
        self._state = replace(self._state, turn=self._state.turn + 1, phase=phase, **fresh)
        self._loop.send(self._state)
        return self._state.turn

    def end(self) -> None:
        """Have the executor stop the robot, so that no node takes what follows for a fault."""
        self._node.checks.clear()
        turn, due = self.announce("end"), time.monotonic() + LAST_WORD
        while not self._seen_through(turn) and time.monotonic() < due:
            self._node.pause()

    def ask_simulator(self, phase: Phase, **changes: Any) -> Answer:
        """Have the simulator see a phase through."""
        return self._await_answer("simulator", self.announce(phase, **changes))

    def ask_recorder(self, phase: Phase, **content: Any) -> None:
        """Have the recorder see a phase through."""
        turn = self.announce(phase)
        self._requests.send(RecorderRequest(turn, phase, **content))
        self._await_answer("recorder", turn)

    def commit(self, step: Step) -> None:
        """Have a step recorded, and wait until it is on the disk."""
        self.ask_recorder("commit", step=StepRecord(**vars(step)))

    def wait(self, poll: Callable[[], T | None], owed_by: str = "") -> T:
        """Return `poll`'s first result. If a node owes it and is late, the robot is stopped."""
        began, said = time.monotonic(), ""
        while (result := poll()) is None:
            self._node.pause()
            waited, status = time.monotonic() - began, self._status.latest
            if owed_by and waited > self._timeout:
                self._node.report(f"{owed_by} did not answer within {self._timeout:g} s")
            silence = self._heartbeats.problem(("executor",), self._timeout)
            trouble = silence or (status and status.blocker)
            if trouble and trouble != said and waited > PATIENT:
                rospy.logwarn("Waiting: %s", said := trouble)
        self._node.report()
        return result

    def await_arming(self, by_itself: bool, unless: Container[str] = ()) -> None:
        """Wait until the robot is armed, or the operator gives one of the commands `unless`.

        With `by_itself`, a simulated robot arms at the start and after being repositioned.
        """

        def over() -> object:
            if self._state.driver != self.driver:  # Teleop must know what the next `t` would do.
                self.announce(self._state.phase)
            return self._seen_through(self._state.turn) or self._first(unless)

        self.announce("resume" if by_itself else "await_arming")
        self.wait(over)

    def observe(self, step: StepId, previous_action: str) -> Snapshot:
        self.announce("observe", id=step, choice=Choice(previous_action))
        return self.wait(lambda: _if(self._snapshots.latest, lambda it: it.id == step), "observer")

    def judge(self) -> Termination:
        return self.ask_simulator("judge").termination if self._simulated else Termination()

    def decide(self, snapshot: Snapshot) -> Decision:
        decision = None
        while decision is None or decision.driver != self.driver:  # A takeover asks afresh.
            self.announce("decide")
            owed_by = "" if self.driver == "teleop" else f"the {self.driver}"
            decision = self.wait(lambda: self._decision(snapshot.id), owed_by)
        return decision

    def act(self, snapshot: Snapshot, driver: Driver, choice: Choice) -> ActionResult:
        turn = self.announce("act", driver=driver, choice=choice)
        return self.wait(lambda: self._seen_through(turn)).result

    def intervene(self, reason: str) -> None:
        by_operator = reason == TERMINATIONS["intervene"].intervention
        rospy.loginfo("Intervention: %s", reason)
        if self._simulated:
            self.ask_simulator("reposition")
        self.await_arming(not by_operator, unless=TERMINATIONS.keys() - {"intervene"})
        while "intervene" in self.commands:  # Pressed again during the same intervention.
            self.commands.remove("intervene")

    def recover(self, stop: str) -> str:
        status = self._status.latest
        if self._simulated and self.driver != "teleop" and status and status.cause.needs_hand:
            self.intervene(stop)
            return stop
        # During a reset there is no episode for the operator to end.
        self.await_arming(by_itself=False, unless=() if self.resetting else TERMINATIONS)
        if "intervene" not in self.commands:
            return ""
        self.intervene(TERMINATIONS["intervene"].intervention)
        return TERMINATIONS["intervene"].intervention

    def _decision(self, step: StepId) -> Decision | None:
        driver, status = self._state.driver, self._status.latest
        proposals = tuple(
            proposal
            for subscriber in self._proposals.values()
            if (proposal := subscriber.latest) and proposal.id == step
        )
        if decision := self._operators_termination():
            return decision
        # If the robot has stopped, the executor will refuse the step and the loop will recover.
        moot = driver != self.driver or (status and status.stop)
        proposed = any(proposal.source == driver for proposal in proposals)
        return Decision(driver, proposals) if proposed or moot else None

    def _operators_termination(self) -> Decision | None:
        if not (command := self._first(TERMINATIONS)):
            return None
        self.commands.remove(command)
        self.ended_by = command if TERMINATIONS[command].outcome else ""
        return Decision(self.driver, (), TERMINATIONS[command])

    def _sources(self) -> tuple[Driver, ...]:
        """Return the drivers whose proposals this node must hear."""
        return "teleop", self.usual_driver

    def _await_answer(self, node: str, turn: int) -> Answer:
        answers = self._answers[node]
        return self.wait(lambda: _if(answers.latest, lambda it: it.turn == turn), owed_by=node)

    def _seen_through(self, turn: int) -> ExecutorStatus | None:
        return _if(self._status.latest, lambda status: status.turn == turn)

    def _first(self, wanted: Container[str]) -> str | None:
        return next((command for command in self.commands.copy() if command in wanted), None)

    def _raise_if_quit(self) -> None:
        if self._quit:
            raise Quit

    def _toggle_takeover(self) -> None:
        self.driver = self.usual_driver if self.driver == "teleop" else "teleop"
        rospy.loginfo("Driver: %s", self.driver)

    def _on_command(self, command: str) -> None:
        if command == "takeover":
            self._toggle_takeover()
        elif command == "quit":
            self._quit = True
        elif command not in COMMANDS:
            rospy.logwarn("%s", unknown("command", command, COMMANDS))
        elif command == "estop" and self._state.phase == "resume" and not self._simulated:
            self.commands.append(command)  # It cancels a start that is waiting to be armed.
        elif command not in ("arm", "estop"):
            self.commands.append(command)
        self._node.wake()


def _if(value: T | None, test: Callable[[T], bool]) -> T | None:
    return value if value is not None and test(value) else None
