"""Showing recorded steps to a policy, which chooses but does not drive."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace

from understudy.actions import action_space
from understudy.actions.continuous import Continuous
from understudy.config import Settings
from understudy.control.drivers import NamedPolicy, find_policy
from understudy.encoders import encoders_for
from understudy.errors import UnderstudyError
from understudy.messages import Choice, Snapshot
from understudy.policies.model import Model, load_model
from understudy.policies.novelty_monitor import BlankCheck, NoveltyMonitor
from understudy.policies.policy import consult

CAMERA_STEPS = 20
"""Steps after which a model is refused if most of them came through another camera."""


@dataclass(frozen=True)
class Response:
    """What a policy made of one step."""

    choice: Choice
    novel: bool = False
    """Whether a clone would have paused here, its input being blank or unlike its training."""


class Replay(ABC):
    """A policy that is given each episode's snapshots in order."""

    model: Model | None = None

    def begin(self, settings: Settings) -> None:  # noqa: B027
        """Start an episode that was recorded under these settings, or raise if they do not fit."""

    @abstractmethod
    def respond(self, snapshot: Snapshot) -> Response:
        """Return the response to the next snapshot. It may hold no action, and then says why."""

    def finish(self) -> None:  # noqa: B027
        """Raise if the steps as a whole were not ones that this policy can be scored on."""


def replay_of(name: str, settings: Settings) -> Replay:
    """Return the replay of whatever a user may type as POLICY."""
    named = find_policy(name, settings)
    return _ModelReplay(load_model(named.model.path)) if named.model else _CodeReplay(named)


class _ModelReplay(Replay):
    """The bare model, through the encoders that it has on a robot. No loop breaker steps in."""

    model: Model

    def __init__(self, model: Model) -> None:
        self.model = model
        self._encoders = encoders_for(model.card.inputs, model.card.settings)
        self._blank, self._novelty = BlankCheck(model.card), NoveltyMonitor(model.card, 0)
        self._own_camera = self._other_camera = 0
        self._mismatch = ""

    def begin(self, settings: Settings) -> None:
        self.model.check_settings(settings)
        self._novelty.reset()
        for encoder in self._encoders.values():
            encoder.reset()

    def respond(self, snapshot: Snapshot) -> Response:
        try:
            samples = {name: encoder.encode(snapshot) for name, encoder in self._encoders.items()}
        except UnderstudyError as error:
            return Response(Choice("", reason=str(error)))
        try:
            self.model.check_snapshot(snapshot)
        except UnderstudyError as error:
            # A few such steps, as while a head moves, are only steps on which the robot stops.
            self._other_camera, self._mismatch = self._other_camera + 1, str(error)
            if self._other_camera >= CAMERA_STEPS:
                self.finish()
            return Response(Choice("", reason=str(error)))
        self._own_camera += 1
        doubt = self._blank.doubt(samples) or self._novelty.doubt(snapshot, samples)
        return Response(self.model.decide(samples), bool(doubt))

    def finish(self) -> None:
        if self._other_camera > self._own_camera:
            raise UnderstudyError(self._mismatch)


class _CodeReplay(Replay):
    """A user's class, a registered policy or the expert."""

    def __init__(self, named: NamedPolicy) -> None:
        self._policy, self._is_expert = named.policy, named.driver == "expert"
        self._actions = action_space(self._policy.settings)
        self._last = ""

    def begin(self, settings: Settings) -> None:
        self._last = ""
        if difference := self._actions.difference(action_space(settings)):
            what, ours, theirs = difference
            raise UnderstudyError(f"the task has {what} {ours}, and the recordings have {theirs}")

    def respond(self, snapshot: Snapshot) -> Response:
        if snapshot.previous_action and not self._is_expert:
            # As on a robot, it is told its own last action. The demonstrator's could be copied.
            snapshot = replace(snapshot, previous_action=self._last)
        choice = consult(self._policy, snapshot)
        try:
            choice = self._as_executed(choice) if choice.action else choice
        except UnderstudyError as error:
            choice = Choice("", reason=str(error))
        self._last = choice.action
        return Response(choice)

    def _as_executed(self, choice: Choice) -> Choice:
        """Return a choice within the task's limits, or raise if the executor would refuse it."""
        self._actions.target(choice)
        return self._actions.limited(choice) if isinstance(self._actions, Continuous) else choice
