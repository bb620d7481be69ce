"""Whose set-point moves the robot in continuous driving: the operator's, or else the policy's."""

from __future__ import annotations

from typing import Sequence

from understudy.config import Settings
from understudy.control.executor import Executor, Stop
from understudy.messages import (
    ActionResult,
    Choice,
    LoopState,
    Proposal,
    Snapshot,
    StepReport,
    StopCause,
)
from understudy.state import RobotState

LET_GO = "the operator let go of the dead-man button"
PAD_SILENT = (
    "the joystick went silent while the dead-man button was held; "
    "check its link, and run joy with _autorepeat_rate:=20"
)


class Arbiter:
    """Serves one `drive` phase, which ends at its first stop.

    Only snapshots taken during the phase are acted on, each at most once and in order. So nothing
    that was chosen before a stop is carried out after it.
    """

    def __init__(
        self,
        executor: Executor,
        settings: Settings,
        loop: LoopState,
        now: float,
        stick: Choice | None = None,
    ) -> None:
        """`stick` is the set-point of a dead-man that was held when the robot was armed."""
        assert settings.task.action_space
        self.turn = loop.turn
        self._executor, self._usual, self._driver = executor, loop.driver, loop.driver
        self._timeout = settings.task.action_space.timeout
        self._answer_timeout = settings.robot.safety.answer_timeout
        self._began = self._last_acted = now
        self._last: Snapshot | None = None
        self._stick = stick
        self._policy_has_driven = self._stop_reported = False
        self._stop: Stop | None = None

    def hear_stick(self, stick: Choice | None, age: float) -> None:
        """Take in the stick's set-point, None if the dead-man is up, and its age in seconds."""
        silent = age > self._timeout
        before, self._stick = self._stick, None if silent else stick
        if before is None or self._stick:
            return
        if stick:
            self._executor.trip(PAD_SILENT)
        elif self._usual == "teleop":
            self._executor.release()
        # The policy takes a moving robot back, but never starts one that stood or was halted.
        elif not (self._policy_has_driven and any(before.values) and self._executor.moving):
            self._executor.trip(LET_GO, StopCause.HELP)

    def note_stop(self) -> None:
        """Remember any stop. Call it before the robot is armed, which would hide the stop."""
        self._stop = self._stop or self._executor.stop

    def step(
        self, snapshots: Sequence[Snapshot], proposal: Proposal | None, state: RobotState
    ) -> StepReport | None:
        """Act on a new snapshot, given the recent ones and the policy's newest proposal."""
        self.note_stop()
        fresh = [each for each in snapshots if self._is_fresh(each, state.time)]
        if self._stop:
            return self._report_stop(self._stop, fresh)
        if self._stick and fresh:
            return self._act(fresh[-1], Proposal(fresh[-1].id, "teleop", self._stick), state)
        if self._stick or self._usual == "teleop":
            return None
        for snapshot in fresh:
            if proposal and proposal.id == snapshot.id:
                return self._act(snapshot, proposal, state)
        if state.time - self._last_acted > self._answer_timeout:
            self._executor.trip(f"the {self._usual} gave no answer within {self._timeout:g} s")
        return None

    def _is_fresh(self, snapshot: Snapshot, now: float) -> bool:
        is_new = self._last is None or snapshot.id.step > self._last.id.step
        return is_new and snapshot.stamp >= max(self._began, now - self._timeout)

    def _act(self, snapshot: Snapshot, proposal: Proposal, state: RobotState) -> StepReport:
        executor, follows_on = self._executor, self._executor.moving
        executor.begin(snapshot, proposal.source, proposal.choice, state)
        result, executor.result = executor.result, None
        assert result is not None
        self._last, self._last_acted, self._driver = snapshot, state.time, proposal.source
        self._policy_has_driven |= proposal.source != "teleop"
        self._stop_reported = bool(result.stop)
        self.note_stop()
        return StepReport(self.turn, proposal.source, (proposal,), result, follows_on)

    def _report_stop(self, stop: Stop, fresh: Sequence[Snapshot]) -> StepReport | None:
        if self._stop_reported or not fresh:
            return None
        self._stop_reported = True
        result = ActionResult(fresh[-1].id, "", completed=False, stop=stop.reason)
        return StepReport(self.turn, self._driver, (), result)
