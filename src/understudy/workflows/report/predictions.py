"""Showing recorded steps to a model, and asking why it chose as it did."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Iterator

import numpy as np

from understudy.encoders import encoders_for
from understudy.encoders.image import ImageEncoder
from understudy.errors import UnderstudyError
from understudy.messages import Choice, Snapshot
from understudy.perception.goals import goal_offset
from understudy.policies.model import Model

TURN = 1
"""The axis of a continuous command that saliency explains."""


@dataclass(frozen=True)
class Prediction:
    """The bare model's choice, before any pause or breakout, and its inputs by name."""

    choice: Choice
    samples: dict[str, np.ndarray] = field(default_factory=dict)


class Predictor:
    """A model with encoders of its own. Give it every step of an episode, in order."""

    def __init__(self, model: Model) -> None:
        self.model = model
        self._encoders = encoders_for(model.card.inputs, model.card.settings)
        self._images = [
            name for name, each in self._encoders.items() if isinstance(each, ImageEncoder)
        ]
        self._cam = None
        if self._images:
            from understudy.workflows.report.saliency import GradCam  # A tree needs no onnx.

            self._cam = GradCam.of(model.path)

    def reset(self) -> None:
        """Begin an episode."""
        for encoder in self._encoders.values():
            encoder.reset()

    def predict(self, snapshot: Snapshot) -> Prediction | None:
        """Return the choice for a step, or no action and the reason if the step is unusable.

        A model that drives to goals is not asked while there is none.
        """
        goal = snapshot.readings.get("goal") if "goal" in self.model.streams else None
        if goal and not goal_offset(goal):
            self.skip(snapshot)
            return None
        try:
            samples = {name: each.encode(snapshot) for name, each in self._encoders.items()}
            self.model.check_snapshot(snapshot)
            return Prediction(self.model.decide(samples), samples)
        except UnderstudyError as error:
            return Prediction(Choice("", reason=str(error)))

    def skip(self, snapshot: Snapshot) -> None:
        """Pass over a step. Only images are left unread, since other inputs may have a memory."""
        for name, encoder in self._encoders.items():
            try:
                if name not in self._images:
                    encoder.encode(snapshot)
            except UnderstudyError:
                return

    def features(self, prediction: Prediction) -> dict[str, float]:
        """Return the value of each named input."""
        return {
            feature: float(value)
            for name, sample in prediction.samples.items()
            for feature, value in zip(self._encoders[name].names, sample)
        }

    def saliency(self, prediction: Prediction) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Yield each image input as RGB, with the evidence in it for the action or the turn."""
        choice, space = prediction.choice, self.model.action_space
        if not (self._cam and choice.action):
            return
        output = min(TURN, len(space.names) - 1) if choice.values else int(space.target(choice))
        samples = list(prediction.samples.values())
        for index, name in enumerate(prediction.samples):
            if name in self._images and index in self._cam.trunks:
                yield samples[index][..., :3], self._cam.heat(samples, output, index)
