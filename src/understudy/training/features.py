"""What every model on the terrain features shares: its table of steps, mirroring and its card."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Callable, Sequence

import numpy as np

from understudy.perception.encoder import FEATURE_NAMES, mirror_features
from understudy.policies.card import Card, TerrainInputs
from understudy.training.examples import Demonstrations, Examples, Reporter, terrain_examples
from understudy.training.novelty import calibrate

HELD_OUT = 0.2


@dataclass(frozen=True)
class Table:
    """N labelled steps, as some of the 34 features."""

    examples: Examples
    names: tuple[str, ...]
    mirrored: np.ndarray
    """The inputs of each step's mirror image."""

    @classmethod
    def read(cls, source: Demonstrations, names: Sequence[str], reporter: Reporter) -> Table:
        """Encode the episodes, and keep the features called `names`."""
        examples = terrain_examples(source, reporter)
        values, columns = examples.inputs, [FEATURE_NAMES.index(name) for name in names]
        # Mirrored first, since the twin of a feature that is kept may be left out.
        mirrored = mirror_features(values)[:, columns]
        return cls(replace(examples, inputs=values[:, columns]), tuple(names), mirrored)

    @property
    def rows(self) -> np.ndarray:
        """Every row."""
        return np.arange(len(self.mirrored))

    def cases(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the inputs and labels of these rows, with mirror images if the task has any."""
        examples = self.examples
        values, labels = examples.inputs[rows], examples.labels[rows]
        if not examples.source.settings.task.mirror:
            return values, labels
        twins = examples.mirrored_labels[rows]
        return np.vstack([values, self.mirrored[rows]]), np.append(labels, twins)

    def card(
        self, kind: str, seed: int, trial: Callable[[np.ndarray, np.ndarray], np.ndarray]
    ) -> Card:
        """Return a model's card. `trial` fits one to some rows, and labels some unseen inputs."""
        examples = self.examples
        training, held = examples.split(HELD_OUT, seed)
        validation = None
        if len(held):
            validation = examples.validation(held, trial(training, examples.inputs[held]))
        return Card(
            kind=kind,
            settings=examples.source.settings,
            inputs=TerrainInputs(names=self.names),
            cameras=examples.cameras,
            training=examples.summary(seed, validation),
            novelty=calibrate(examples),
        )
