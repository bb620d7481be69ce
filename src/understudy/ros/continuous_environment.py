"""The loop's environment for continuous driving, in which the loop follows the robot.

During one long `drive` phase the observer, the driver and the executor run by themselves. The
executor reports each step, and the loop is given those reports as if it had asked for the steps.
"""

from __future__ import annotations

from collections import deque
from dataclasses import replace

import rospy

from understudy.control.heartbeats import HeartbeatMonitor
from understudy.control.loop import Decision
from understudy.control.operator import TERMINATIONS
from understudy.episode import Step
from understudy.messages import (
    ActionResult,
    Choice,
    Driver,
    RecorderRequest,
    Snapshot,
    StepId,
    StepRecord,
    StepReport,
    Termination,
)
from understudy.ros.environment import BACKLOG, RosEnvironment
from understudy.ros.launch import Launch
from understudy.ros.node import Node
from understudy.ros.topics import listen


class ContinuousEnvironment(RosEnvironment):
    """Numbers the steps afresh, since a snapshot that nobody acted on is no step."""

    snapshots_kept = BACKLOG

    def __init__(
        self,
        node: Node,
        launch: Launch,
        heartbeats: HeartbeatMonitor,
        nodes: tuple[str, ...],
        driver: Driver,
    ) -> None:
        super().__init__(node, launch, heartbeats, nodes, driver)
        self._reports: deque[StepReport] = deque(maxlen=BACKLOG)
        self._report: StepReport | None = None
        """The report of the step in hand, or None if the robot stood still for it."""
        self._intervention_pending = False
        listen("step", StepReport, self._on_report)
        node.vigilant = True  # The robot does not wait for this node, so it must stop if it hangs.

    def observe(self, step: StepId, previous_action: str) -> Snapshot:
        pending, self._intervention_pending = self._intervention_pending, False
        self.driver = self.usual_driver
        found = None if pending or self.resetting else self._await_report(step)
        if found is None:  # A step with no action. Leaving the `drive` phase stops the base.
            self._report = None
            still = super().observe(StepId(f"still-{step.episode}", step.step), previous_action)
            return replace(still, id=step)
        self._report, snapshot = found
        self.driver = self._report.driver
        previous_action = previous_action if self._report.follows_on else ""
        return replace(snapshot, id=step, previous_action=previous_action)

    def judge(self) -> Termination:
        if self._report is None:
            return super().judge()
        answer = self._answers["simulator"].latest
        return answer.termination if answer and answer.turn == self._state.turn else Termination()

    def decide(self, snapshot: Snapshot) -> Decision:
        if self._report is None:
            decision = self._operators_termination()
            assert decision is not None
            return decision
        proposals = tuple(replace(each, id=snapshot.id) for each in self._report.proposals)
        return Decision(self._report.driver, proposals)

    def act(self, snapshot: Snapshot, driver: Driver, choice: Choice) -> ActionResult:
        if self._report is None:  # A motion of a reset.
            return super().act(snapshot, driver, choice)
        self._intervention_pending = choice.needs_help
        return replace(self._report.result, id=snapshot.id)

    def commit(self, step: Step) -> None:
        """Send a step to the recorder, which stops the robot itself if it falls behind."""
        self._requests.send(RecorderRequest(0, "commit", step=StepRecord(**vars(step))))

    def recover(self, stop: str) -> str:
        repositioned = super().recover(stop)
        self._intervention_pending |= bool(repositioned)
        # Who drives next is not known yet. If it is the operator, that is no new intervention.
        self.driver = "teleop"
        return repositioned

    def _await_report(self, step: StepId) -> tuple[StepReport, Snapshot] | None:
        """Return the next step that the executor reports, or None if the operator ends them."""
        over = self._state.phase != "drive" or (self._report and self._report.result.stop)
        if over and self._first(TERMINATIONS):
            return None
        if over:
            self.announce("drive", id=step)
        found = self.wait(lambda: self._next_report() or self._first(TERMINATIONS))
        return None if isinstance(found, str) else found

    def _next_report(self) -> tuple[StepReport, Snapshot] | None:
        while self._reports:
            report, snapshots = self._reports[0], self._snapshots.recent
            if report.turn == self._state.turn:
                wanted = report.result.id
                snapshot = next((each for each in reversed(snapshots) if each.id == wanted), None)
                if snapshot:
                    return self._reports.popleft(), snapshot
                newest = snapshots[-1].id if snapshots else StepId()
                if newest.episode != wanted.episode or newest.step < wanted.step:
                    return None  # The report has overtaken its snapshot.
                if report.result.stop:  # The snapshot is lost, but the stop must be waited out.
                    return self._reports.popleft(), snapshots[-1]
            self._reports.popleft()
        return None

    def _sources(self) -> tuple[Driver, ...]:
        return ()  # The reports hold the proposals.

    def _toggle_takeover(self) -> None:
        rospy.logwarn("To take over continuous driving, hold the joystick's dead-man button")

    def _on_report(self, report: StepReport) -> None:
        self._reports.append(report)
        self._node.wake()
