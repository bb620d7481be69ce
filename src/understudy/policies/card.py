"""All that a model file says about itself, so that nothing is repeated by hand on the robot."""

from __future__ import annotations

from typing import Any

from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt, model_validator

from understudy.actions import action_space
from understudy.config import Settings
from understudy.config.inputs import Input
from understudy.config.section import Section
from understudy.policies.camera import Camera
from understudy.policies.migration import from_format_1
from understudy.policies.novelty import Novelty

FORMAT_VERSION = 2


class Stretch(Section):
    """Consecutive steps of one episode, by their numbers. Both ends are included."""

    episode: str
    first: NonNegativeInt
    last: NonNegativeInt


class HeldOut(Section):
    """The steps that were kept out of training, to check the model on."""

    episodes: tuple[str, ...]
    """Those that were held out in whole or in part."""
    stretches: tuple[Stretch, ...] = ()
    """The parts. With none, the episodes were held out whole."""
    learnt: bool | None = None
    """Whether the stored model was then fitted to them as well. Format 1 does not say."""

    def holds(self, episode: str, step: int) -> bool:
        """Whether a step was held out."""
        own = [each for each in self.stretches if each.episode == episode]
        return any(e.first <= step <= e.last for e in own) if own else episode in self.episodes


class ContinuousValidation(HeldOut):
    """How near a model's commands were to the held-out ones, by axis."""

    steps: PositiveInt
    r2: dict[str, float | None]
    """None for an axis that the demonstrator never moved."""
    mean_error: dict[str, float]
    baseline_r2: dict[str, float | None]
    baseline_mean_error: dict[str, float]
    """The baseline always gives the training part's mean command."""


class Validation(HeldOut):
    """How often a model chose the held-out named actions."""

    confusion: tuple[tuple[NonNegativeInt, ...], ...]
    """Steps by demonstrated action (row) and chosen action (column), in the task's order."""
    baseline: float
    """Accuracy on the same steps of always choosing the training part's commonest action."""

    @property
    def steps(self) -> int:
        """How many decisions were checked."""
        return sum(map(sum, self.confusion))

    @property
    def accuracy(self) -> float:
        """The share of steps on which the model chose as the demonstrator did."""
        return sum(row[index] for index, row in enumerate(self.confusion)) / self.steps

    @property
    def recall(self) -> tuple[float | None, ...]:
        """Accuracy for each demonstrated action, or None where it never came up."""
        rows = enumerate(self.confusion)
        return tuple(row[index] / sum(row) if sum(row) else None for index, row in rows)


class Epoch(Section):
    """One point of the learning curves. Named actions have an accuracy, and axes an R²."""

    training_loss: float
    training_accuracy: float | None = None
    validation_loss: float | None = None
    validation_accuracy: float | None = None
    validation_r2: dict[str, float | None] = Field(default_factory=dict)


class Scale(Section):
    """The centre and the spread by which a network standardises each element of a vector."""

    centre: tuple[float, ...]
    spread: tuple[PositiveFloat, ...]


class Training(Section):
    """What the model was made from, and how well it copied it."""

    seed: int = 0
    episodes: tuple[str, ...] = ()
    """Every episode used, validation's among them."""
    reserved: tuple[str, ...] = ()
    """Those among them that `--validate` named, which were never learnt."""
    simulated: bool = False
    """Whether all of them came from the simulator."""
    histogram: dict[str, NonNegativeInt] = Field(default_factory=dict)
    """Demonstrated steps per action, before mirroring. Set-points go by their space's name."""
    left_out: tuple[str, ...] = ()
    """What was not used, and why."""
    validation: Validation | ContinuousValidation | None = None
    min_leaf: PositiveInt = 2
    confidence: float = Field(default=0.25, gt=0, le=0.5)
    by_cost: bool = False
    """A tree's options: J48's -M and -C, and whether its steps were labelled by cost."""
    pretrained: str | None = None
    """Where the first weights came from, if not from chance."""
    parent: str | None = None
    """The SHA-256 of the model that this one was fine-tuned from."""
    input_scales: dict[str, Scale] = Field(default_factory=dict)
    output_scale: Scale | None = None
    """These are built into the graph too. Fine-tuning reads them here."""
    curves: tuple[Epoch, ...] = ()
    best_epoch: int | None = None
    """The epoch whose weights were kept, counted from 1."""
    int8: bool = False
    """Whether the stored network is quantised."""
    int8_agreement: float | None = None
    """The share of held-out frames on which int8 chose as fp32 did, if that was checked."""

    @property
    def steps(self) -> int:
        """How many labelled steps there were, the held-out ones among them."""
        return sum(self.histogram.values())


class Card(Section):
    """A model's description."""

    format_version: int = Field(default=FORMAT_VERSION, ge=1, le=FORMAT_VERSION)
    kind: str
    """The name given to `understudy train --model`."""
    settings: Settings
    inputs: dict[str, Input] = Field(min_length=1)
    """By name, in the order in which the model takes them."""
    cameras: dict[str, Camera] = Field(default_factory=dict)
    """By stream name."""
    training: Training = Training()
    novelty: dict[str, Novelty] = Field(default_factory=dict)
    """What each input was like in training, where there was data enough to say."""

    @model_validator(mode="before")
    @classmethod
    def _migrate(cls, given: Any) -> Any:
        if isinstance(given, dict) and given.get("format_version") == 1:
            try:
                return {**from_format_1(given), "format_version": FORMAT_VERSION}
            except (KeyError, TypeError, ValueError):
                raise ValueError("its inputs are not those of format 1") from None
        return given

    @model_validator(mode="after")
    def _consistent(self) -> Card:
        if not self.novelty.keys() <= self.inputs.keys():
            raise ValueError("the novelty score does not fit the inputs")
        validation, count = self.training.validation, len(self.settings.task.actions)
        if isinstance(validation, Validation) and not (
            validation.steps and [len(row) for row in validation.confusion] == [count] * count
        ):
            raise ValueError("the confusion matrix does not fit the actions")
        return self

    @property
    def actions(self) -> tuple[str, ...]:
        """What the model's outputs stand for, in order: the named actions, or the axes."""
        return action_space(self.settings).names
