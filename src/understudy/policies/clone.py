"""A model as a policy. It senses as it was trained to, and asks for help when it is unsure."""

from __future__ import annotations

from typing import TYPE_CHECKING

from understudy.config.task import Watch
from understudy.encoders import encoders_for
from understudy.errors import UnderstudyError
from understudy.messages import Choice
from understudy.policies.loops import LoopBreaker
from understudy.policies.novelty_monitor import BlankCheck, NoveltyMonitor
from understudy.policies.policy import Policy, ask_for_help
from understudy.sensors.observation import Observation

if TYPE_CHECKING:
    from understudy.policies.model import Model


class Clone(Policy):
    """The policy of a model file."""

    def __init__(self, model: Model, watch: Watch, rate: float | None = None) -> None:
        card = model.card
        super().__init__(card.settings)
        self.model = model
        self.encoders = encoders_for(card.inputs, card.settings)
        self._blank = BlankCheck(card)
        self._novelty = NoveltyMonitor(card, watch.leave, rate) if watch.novelty else None
        breaks_loops = watch.loops and not self.actions.continuous
        self._loops = LoopBreaker(card.settings, watch.patience) if breaks_loops else None

    def reset(self) -> None:
        for encoder in self.encoders.values():
            encoder.reset()
        if self._novelty:
            self._novelty.reset()

    def taken_over(self) -> None:
        """Handing back gives no grace: the clone pauses again if its input is still novel."""
        if self._novelty:
            self._novelty.reset()

    def act(self, observation: Observation) -> Choice:
        snapshot = observation.snapshot
        try:
            samples = {name: encoder.encode(snapshot) for name, encoder in self.encoders.items()}
        except UnderstudyError as error:
            if self.settings.blocked_ahead(snapshot):
                raise  # The executor has its own stop for that.
            return ask_for_help(str(error))  # Such as a covered depth camera.
        self.model.check_snapshot(snapshot)
        choice = self.model.decide(samples)
        if self._loops:
            views = (each.landmark(snapshot, samples[name]) for name, each in self.encoders.items())
            self._loops.observe(snapshot, next(filter(None, views), None))
        if blank := self._blank.doubt(samples):
            return ask_for_help(blank, choice.scores)
        if self._novelty and (doubt := self._novelty.doubt(snapshot, samples)):
            return ask_for_help(doubt, choice.scores)
        return self._loops.review(snapshot, choice) if self._loops else choice
