"""What training and a running clone need to know of any model input."""

from __future__ import annotations

from abc import ABC, abstractmethod
from typing import Any, ClassVar, Mapping

import numpy as np
from pydantic import ValidationError

from understudy.config import Settings
from understudy.config.inputs import Input
from understudy.config.section import Section, describe
from understudy.encoders.landmarks import Landmark
from understudy.errors import UnderstudyError
from understudy.messages import Snapshot
from understudy.registry import Plugin


class Encoder(Plugin, ABC):
    """Turns each snapshot of an episode, given in order, into one array."""

    group: ClassVar[str] = "encoder"
    Options: ClassVar[type[Section]] = Section
    """What a model's card may say of this input."""
    dtype: ClassVar[type[np.generic]] = np.float32
    """Floats for a vector, or bytes for a height×width×channels image."""
    can_be_novel: ClassVar[bool] = True
    """Whether a clone pauses when this input is unlike its training."""

    def __init__(self, settings: Settings, **options: Any) -> None:
        self.settings = settings
        try:
            self.options: Any = self.Options(**options)
        except ValidationError as error:
            raise UnderstudyError(f"the {self.name} input: {describe(error)}") from None

    @property
    @abstractmethod
    def shape(self) -> tuple[int, ...]:
        """The shape of one step's array."""

    @property
    @abstractmethod
    def streams(self) -> tuple[str, ...]:
        """The streams that it reads."""

    @abstractmethod
    def encode(self, snapshot: Snapshot) -> np.ndarray:
        """Return the next step's array, or raise UnderstudyError if the snapshot is unusable."""

    @property
    def names(self) -> tuple[str, ...]:
        """A name for each element of a vector, by which a tree's rules are read; or none."""
        return ()

    @property
    def input(self) -> Input:
        """How a model's card describes this encoder, with every default written out."""
        return Input(encoder=self.name, options=self.options.model_dump(mode="json"))

    def reset(self) -> None:
        """Forget all earlier steps. An episode begins."""

    def mirror(self, samples: np.ndarray) -> np.ndarray:
        """Return N arrays as they would be with left and right exchanged in the scene."""
        raise UnderstudyError(f"the {self.name} input has no mirror image; train with --no-mirror")

    def landmark(self, snapshot: Snapshot, sample: np.ndarray) -> Landmark | None:
        """Return a view by which this place can be known again, if the step shows one."""
        return None


def encoder_for(spec: Input, settings: Settings) -> Encoder:
    """Return a new encoder for an input."""
    return Encoder.named(spec.encoder)(settings, **spec.options)


def encoders_for(inputs: Mapping[str, Input], settings: Settings) -> dict[str, Encoder]:
    """Return a new encoder for each of a model's inputs."""
    return {name: encoder_for(spec, settings) for name, spec in inputs.items()}
