"""The step loop: observe, judge, decide, act, commit. Written once, for ROS and in-process."""

from __future__ import annotations

import itertools
from dataclasses import dataclass, field, replace
from typing import Callable, Protocol

from understudy.control.task import Task
from understudy.episode import EpisodeResult, Step
from understudy.errors import UnderstudyError
from understudy.messages import (
    ActionResult,
    Choice,
    Driver,
    Proposal,
    Snapshot,
    StepId,
    Termination,
)

TAKEOVER = "the operator took over"


@dataclass(frozen=True)
class Decision:
    """Who drives this step and what each driver proposed, unless the operator ended it."""

    driver: Driver
    proposals: tuple[Proposal, ...] = ()
    termination: Termination = field(default_factory=Termination)

    @property
    def choice(self) -> Choice:
        """The driver's choice. The other proposals are only recorded."""
        own = (proposal.choice for proposal in self.proposals if proposal.source == self.driver)
        return next(own, Choice("", reason=f"{self.driver} proposed nothing"))


class Environment(Protocol):
    """A robot and its drivers. Each call blocks until its phase is over."""

    @property
    def driver(self) -> Driver:
        """Who drives now."""

    @property
    def usual_driver(self) -> Driver:
        """Who drives unless the operator has taken over."""

    def observe(self, step: StepId, previous_action: str) -> Snapshot:
        """Return readings taken from now on."""

    def judge(self) -> Termination:
        """Return the simulator's judgement, or an empty one on hardware."""

    def decide(self, snapshot: Snapshot) -> Decision:
        """Collect the proposals."""

    def act(self, snapshot: Snapshot, driver: Driver, choice: Choice) -> ActionResult:
        """Have the executor carry out a choice, and return when the next step is due."""

    def intervene(self, reason: str) -> None:
        """Have the robot repositioned."""

    def recover(self, stop: str) -> str:
        """Wait out a stop. Return why the robot was repositioned meanwhile, or empty."""


def observe_and_judge(
    environment: Environment, task: Task, step: StepId, previous: ActionResult | None, pending: str
) -> tuple[Snapshot, Termination]:
    """Begin a step, given how the last one's action ended.

    A step is committed before its stop is waited out. `pending` is any intervention during that
    wait, which is therefore counted on this step.
    """
    snapshot = environment.observe(step, previous.action if previous and not previous.stop else "")
    own = task.judge(snapshot, previous)
    termination = Termination(own.outcome, pending) if pending else environment.judge()
    termination = own if termination == Termination() else termination
    limit = task.settings.task.step_limit
    if not termination.outcome and limit and step.step >= limit:
        termination = Termination("step_limit", pending)
    return snapshot, termination


def carry_out(
    environment: Environment, task: Task, snapshot: Snapshot, driver: Driver, choice: Choice
) -> ActionResult:
    """Do a whole action. The observation within a two-part action is no step, and is not kept."""
    result = environment.act(snapshot, driver, choice)
    if not (result.completed and result.action in task.two_part_actions):
        return result
    within = StepId(f"during-{snapshot.id.episode}", snapshot.id.step)
    second = environment.observe(within, result.action)
    rest = environment.act(second, "reset", task.second_part(snapshot, second))
    return replace(rest, id=result.id, action=result.action)


def run_episode(
    environment: Environment, task: Task, name: str, commit: Callable[[Step], None]
) -> EpisodeResult:
    """Run one episode, passing each step to `commit` before the next begins."""
    actions = interventions = 0
    result: ActionResult | None = None
    pending = ""
    usual = last = environment.usual_driver
    for number in itertools.count():
        snapshot, termination = observe_and_judge(
            environment, task, StepId(name, number), result, pending
        )
        decision = (
            environment.decide(snapshot)
            if termination == Termination()
            else Decision(environment.driver, (), termination)
        )
        termination = decision.termination

        result = None
        if termination == Termination():
            result = carry_out(environment, task, snapshot, decision.driver, decision.choice)
        # A clone that the operator drove past a hard place did not do the task unaided.
        took_over = bool(result and result.action) and decision.driver not in (usual, last)
        last = decision.driver if result and result.action else last
        why = TAKEOVER if took_over else termination.intervention
        step = Step(snapshot, decision.driver, decision.proposals, result, why)
        commit(step)
        actions += bool(step.action)
        interventions += bool(step.intervention)

        if termination.outcome:
            return EpisodeResult(termination.outcome, actions, interventions)
        if termination.intervention and not pending:
            environment.intervene(termination.intervention)
        pending = environment.recover(result.stop) if result and result.stop else ""
        if result and decision.choice.needs_help:
            # The run was not unaided, even if the operator only armed the robot. A takeover in
            # answer is part of the same intervention, however late the news of it comes.
            pending, last = pending or decision.choice.reason, "teleop"
    raise AssertionError("unreachable")


def run_reset(environment: Environment, task: Task, name: str, seed: int, first: bool) -> None:
    """Set up the next episode by the robot's own motions. Nothing of it is recorded."""
    steps = (StepId(f"before-{name}", number) for number in itertools.count())
    snapshot = environment.observe(next(steps), "")
    reset = task.reset(snapshot, seed, first)
    choice = next(reset, None)
    while choice is not None:
        result = carry_out(environment, task, snapshot, "reset", choice)
        if result.battery_low:
            raise UnderstudyError("the battery is low; charge it and run the same command again")
        if result.stop:
            environment.recover(result.stop)
        snapshot = environment.observe(next(steps), choice.action)
        try:
            choice = reset.send((result, snapshot))
        except StopIteration:
            return
