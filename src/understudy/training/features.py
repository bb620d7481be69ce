"""What every model on the terrain features shares: its table of steps, mirroring and its card."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Callable, Sequence

import numpy as np

from understudy.config.inputs import Input
from understudy.policies.card import Card
from understudy.tasks.stepfield.features import FEATURE_NAMES, mirror_features
from understudy.training.costs import cheapest, preferences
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
    shares: np.ndarray | None
    """The demonstrator's preferences, if the steps are to be labelled by cost."""

    @classmethod
    def read(
        cls, source: Demonstrations, names: Sequence[str], reporter: Reporter, by_cost: bool = False
    ) -> Table:
        """Encode the episodes, and keep the features called `names`."""
        examples = terrain_examples(source, reporter)
        values, columns = examples.inputs, [FEATURE_NAMES.index(name) for name in names]
        # Mirrored first, since the twin of a feature that is kept may be left out.
        mirrored = mirror_features(values)[:, columns]
        shares = preferences(examples) if by_cost else None
        return cls(replace(examples, inputs=values[:, columns]), tuple(names), mirrored, shares)

    @property
    def rows(self) -> np.ndarray:
        """Every row."""
        return np.arange(len(self.mirrored))

    def cases(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the inputs and labels of these rows, with mirror images if the task has any."""
        examples, task = self.examples, self.examples.source.settings.task
        values, labels = examples.inputs[rows], examples.labels[rows]
        if task.mirror:
            values = np.vstack([values, self.mirrored[rows]])
            labels = np.append(labels, examples.mirrored_labels[rows])
        if self.shares is None:
            return values, labels
        shares = self.shares[rows]
        if task.mirror:
            shares = np.vstack([shares, shares[:, task.twins]])
        return values, cheapest(values, shares)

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
            inputs={"terrain": Input(encoder="terrain", options={"names": list(self.names)})},
            cameras=examples.cameras,
            training=examples.summary(seed, validation),
            novelty={"terrain": novelty} if (novelty := calibrate(examples)) else {},
        )
