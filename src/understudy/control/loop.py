"""The step loop: observe, judge, decide, act, commit. Written once, for ROS and in-process."""

from __future__ import annotations

import itertools
from dataclasses import dataclass, field
from typing import Callable, Protocol

from understudy.episode import Ending, Step
from understudy.errors import UnderstudyError
from understudy.messages import ActionResult, Choice, Driver, Proposal, Snapshot, StepId, Verdict
from understudy.policies.policy import is_request_for_help
from understudy.tasks.skill import Skill

TAKEOVER = "the operator took over"


@dataclass(frozen=True)
class Decision:
    """Who drives this step and what each driver proposed, unless the operator gave a verdict."""

    driver: Driver
    proposals: tuple[Proposal, ...] = ()
    verdict: Verdict = field(default_factory=Verdict)

    @property
    def choice(self) -> Choice:
        """The driver's choice. The other proposals are only recorded."""
        own = (proposal.choice for proposal in self.proposals if proposal.source == self.driver)
        return next(own, Choice("", reason=f"{self.driver} proposed nothing"))


class Rig(Protocol):
    """A robot and its drivers. Each call blocks until its phase is over."""

    @property
    def driver(self) -> Driver:
        """Who drives now."""

    @property
    def usual_driver(self) -> Driver:
        """Who drives unless the operator has taken over."""

    def observe(self, step: StepId, previous_action: str) -> Snapshot:
        """Return readings taken from now on."""

    def judge(self) -> Verdict:
        """Return the simulator's ruling, or an empty one on hardware."""

    def decide(self, snapshot: Snapshot) -> Decision:
        """Collect the proposals."""

    def act(self, snapshot: Snapshot, driver: Driver, choice: Choice) -> ActionResult:
        """Have the executor carry out a choice, and let the robot settle."""

    def intervene(self, reason: str) -> None:
        """Have the robot repositioned."""

    def recover(self, stop: str) -> str:
        """Wait out a stop. Return why the robot was repositioned meanwhile, or empty."""


def look_and_judge(
    rig: Rig, skill: Skill, step: StepId, previous: ActionResult | None, pending: str
) -> tuple[Snapshot, Verdict]:
    """Begin a step, given how the last one's action ended.

    A step is committed before its stop is waited out. `pending` is any intervention during that
    wait, which is therefore counted on this step.
    """
    snapshot = rig.observe(step, previous.action if previous and not previous.stop else "")
    own = skill.judge(snapshot, previous)
    verdict = Verdict(own.outcome, pending) if pending else rig.judge()
    verdict = own if verdict == Verdict() else verdict
    if not verdict.outcome and step.step >= skill.settings.task.step_limit:
        verdict = Verdict("step_limit", pending)
    return snapshot, verdict


def run_episode(rig: Rig, skill: Skill, name: str, commit: Callable[[Step], None]) -> Ending:
    """Run one episode, passing each step to `commit` before the next begins."""
    actions = interventions = 0
    result: ActionResult | None = None
    pending = ""
    usual = last = rig.usual_driver
    for number in itertools.count():
        snapshot, verdict = look_and_judge(rig, skill, StepId(name, number), result, pending)
        decision = (
            rig.decide(snapshot) if verdict == Verdict() else Decision(rig.driver, (), verdict)
        )
        verdict = decision.verdict

        moving = verdict == Verdict()
        result = rig.act(snapshot, decision.driver, decision.choice) if moving else None
        # A clone that the operator drove past a hard place did not do the task unaided.
        took_over = bool(result and result.action) and decision.driver not in (usual, last)
        last = decision.driver if result and result.action else last
        why = TAKEOVER if took_over else verdict.intervention
        step = Step(snapshot, decision.driver, decision.proposals, result, why)
        commit(step)
        actions += bool(step.action)
        interventions += bool(step.intervention)

        if verdict.outcome:
            return Ending(verdict.outcome, actions, interventions)
        if verdict.intervention and not pending:
            rig.intervene(verdict.intervention)
        pending = rig.recover(result.stop) if result and result.stop else ""
        if result and is_request_for_help(decision.choice.reason):
            # The run was not unaided, even if the operator only armed the robot. A takeover in
            # answer is part of the same intervention.
            pending, last = pending or decision.choice.reason, rig.driver
    raise AssertionError("unreachable")


def run_reset(rig: Rig, skill: Skill, name: str, seed: int, first: bool) -> None:
    """Stage the next episode by the robot's own motions. Nothing of it is recorded."""
    steps = (StepId(f"before-{name}", number) for number in itertools.count())
    snapshot = rig.observe(next(steps), "")
    reset = skill.reset(snapshot, seed, first)
    action = next(reset, None)
    while action is not None:
        result = rig.act(snapshot, "reset", Choice(action))
        if result.stop:
            rig.recover(result.stop)
        if result.battery_low:
            raise UnderstudyError("the battery is low; charge it and run the same command again")
        snapshot = rig.observe(next(steps), action)
        try:
            action = reset.send((result, snapshot))
        except StopIteration:
            return
