"""A model as a driver: it senses as it was trained to, and asks for help when out of its depth."""

from __future__ import annotations

from typing import TYPE_CHECKING, Callable

import numpy as np

from understudy.config.task import Watch
from understudy.errors import UnderstudyError
from understudy.messages import Choice, Snapshot
from understudy.perception.encoder import TerrainEncoder
from understudy.perception.lane.outlook import Outlook
from understudy.policies.card import ImageInputs, MapInputs
from understudy.policies.frames import frame
from understudy.policies.landmarks import Landmark, image_landmark, range_landmark
from understudy.policies.loops import LoopBreaker
from understudy.policies.novelty import Novelty
from understudy.policies.policy import ask_for_help

if TYPE_CHECKING:
    from understudy.policies.model import Model


class Clone:
    """The `Policy` of a model file."""

    def __init__(self, model: Model, watch: Watch) -> None:
        card = model.card
        self.model, self._encode = model, _encoder(model)
        self._wary = (
            _Wariness(card.novelty, watch.leave) if card.novelty and watch.novelty else None
        )
        self._loops = LoopBreaker(card.settings, watch.patience) if watch.loops else None

    def choose(self, snapshot: Snapshot) -> Choice:
        try:
            sample = self._encode(snapshot)
        except UnderstudyError as error:
            if self.model.uses_terrain:
                raise  # The executor has its own stop for ground that cannot be seen.
            return ask_for_help(str(error))  # A covered depth camera, or a robot out of its sight.
        return self.choose_on(snapshot, sample)

    def choose_on(self, snapshot: Snapshot, sample: np.ndarray) -> Choice:
        """Choose, given the model's input for this snapshot."""
        self.model.check_snapshot(snapshot)
        choice = self.model.decide(sample)
        if self._loops:
            self._loops.look(snapshot, self._landmark(snapshot, sample))
        if self._wary and (doubt := self._wary.doubt(snapshot, sample)):
            return ask_for_help(doubt, choice.scores)
        return self._loops.review(snapshot, choice) if self._loops else choice

    def relieve(self) -> None:
        """Note that the operator is driving. Handing back is no leave to go on past a doubt."""
        if self._wary:
            self._wary.forget()

    def _landmark(self, snapshot: Snapshot, sample: np.ndarray) -> Landmark | None:
        card = self.model.card
        if not isinstance(card.inputs, ImageInputs):
            return range_landmark(snapshot, card.settings)
        # To a camera on the ceiling, which has no mount, a turn changes next to nothing.
        on_robot = not np.array_equal(snapshot[card.inputs.colour].pose, np.eye(4))
        return image_landmark(sample) if on_robot else None


def _encoder(model: Model) -> Callable[[Snapshot], np.ndarray]:
    """Return what turns each snapshot, in order, into the model's input."""
    inputs = model.card.inputs
    if isinstance(inputs, ImageInputs):
        return lambda snapshot: frame(snapshot, inputs)
    if isinstance(inputs, MapInputs):
        return Outlook(model.card.settings).update
    encoder = TerrainEncoder(model.card.settings)

    def encode(snapshot: Snapshot) -> np.ndarray:
        features = encoder.update(snapshot)
        if features.error:
            raise UnderstudyError(features.error)
        return model.vector(dict(zip(features.names, features.values)))

    return encode


class _Wariness:
    """Pauses on a novel input. Arming the robot again is leave to go on for some steps."""

    def __init__(self, novelty: Novelty, leave: int) -> None:
        self._novelty, self._score, self._leave = novelty, novelty.scorer(), leave
        self._episode = ""
        self.forget()

    def forget(self) -> None:
        """Drop any request for help, and any leave."""
        self._asked, self._excused = False, 0

    def doubt(self, snapshot: Snapshot, sample: np.ndarray) -> str:
        """Return why the robot should pause, or empty."""
        if snapshot.id.step == 0 or snapshot.id.episode != self._episode:
            self._episode, self._excused = snapshot.id.episode, 0
        elif self._asked and not snapshot.previous_action:
            # The robot did stop. Had another driver been acting, nobody would have been told.
            self._excused = self._leave
        score = self._score(sample)
        self._asked = score > self._novelty.threshold and not self._excused
        self._excused = max(self._excused - 1, 0)
        return self._novelty.describe(score) if self._asked else ""
