"""What every model on a table of features shares: its rows, their mirror images and its card."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any, Callable, Sequence

import numpy as np

from understudy.encoders import Encoder, encoders_for
from understudy.errors import UnderstudyError, unknown
from understudy.policies.card import Card
from understudy.training.cards import card_for, validate
from understudy.training.costs import cheapest, soft_labels
from understudy.training.examples import Demonstrations, Examples, Reporter
from understudy.training.inputs import read_for_training, vector_inputs
from understudy.training.learner import LearnerOptions
from understudy.training.split import split

HELD_OUT = 0.2


class TableOptions(LearnerOptions):
    """The features to leave out."""

    without: tuple[str, ...] = ()


@dataclass(frozen=True)
class Table:
    """N labelled steps, each as one vector that joins all the inputs."""

    examples: Examples
    values: np.ndarray
    mirrored: np.ndarray | None
    """The values of each step's mirror image, if the task is mirrored."""
    soft: np.ndarray | None
    """The demonstrator's soft labels, if the steps are to be labelled by cost."""

    @classmethod
    def read(
        cls,
        source: Demonstrations,
        reporter: Reporter,
        options: TableOptions | None = None,
        kind: str = "tree",
        by_cost: bool = False,
    ) -> Table:
        """Encode the episodes, and keep every feature that the options do not leave out."""
        options = options or TableOptions()
        if source.settings.task.action_space:
            raise UnderstudyError(
                f"--model {kind} chooses among named actions, and task {source.settings.task.name} "
                "is continuous; use --model resnet18 or mlp"
            )
        specs = vector_inputs(source, options.input, kind)
        columns = _columns(encoders_for(specs, source.settings), options.without)
        examples = read_for_training(source, specs, options.mirror, reporter)
        encoders, whole, mirrored = examples.encoders, examples.inputs, None
        if examples.source.settings.task.mirrors:
            # Mirrored first, since the twin of a feature that is kept may be left out.
            parts = [encoders[name].mirror(whole[name])[:, kept] for name, kept in columns.items()]
            mirrored = np.hstack(parts)
        for name, kept in columns.items():
            if len(kept) < encoders[name].shape[0]:
                specs[name] = specs[name].with_options(
                    names=[encoders[name].names[c] for c in kept]
                )
        chosen = {name: whole[name][:, kept] for name, kept in columns.items()}
        examples = replace(examples, specs=specs, inputs=chosen)
        soft = soft_labels(examples) if by_cost else None
        return cls(examples, np.hstack(list(chosen.values())), mirrored, soft)

    @property
    def names(self) -> tuple[str, ...]:
        """The names of the columns, where their encoders give any."""
        return tuple(name for each in self.examples.encoders.values() for name in each.names)

    @property
    def rows(self) -> np.ndarray:
        """Every row that may be learnt."""
        return np.flatnonzero(~self.examples.reserved)

    def cases(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the values and labels of these rows, with mirror images if the task has any."""
        space = self.examples.action_space
        values, labels = self.values[rows], self.examples.labels[rows]
        if self.mirrored is not None:
            values = np.vstack([values, self.mirrored[rows]])
            labels = np.append(labels, space.mirror(labels))
        if self.soft is None:
            return values, labels
        soft = self.soft[rows]
        if self.mirrored is not None:
            soft = np.vstack([soft, soft[:, space.mirror(np.arange(len(space.names)))]])
        return values, cheapest(values, soft)

    def card(
        self,
        kind: str,
        seed: int,
        trial: Callable[[np.ndarray, np.ndarray], np.ndarray],
        **facts: Any,
    ) -> Card:
        """Return a model's card. `trial` fits one to some rows, and labels some unseen values."""
        parts = split(self.examples, HELD_OUT, seed)
        if len(parts.held):
            chosen = trial(parts.training, self.values[parts.held])
            facts["validation"] = validate(
                self.examples, parts, chosen, learnt=not self.examples.source.reserved
            )
        return card_for(kind, self.examples, seed=seed, **facts)


def _columns(encoders: dict[str, Encoder], without: Sequence[str]) -> dict[str, list[int]]:
    """Return the places kept in each input. Only one with a `names` option can lose any."""
    optional = [n for e in encoders.values() if "names" in e.Options.model_fields for n in e.names]
    for name in without:
        if name not in optional:
            raise unknown("feature", name, optional)
    columns = {}
    for name, encoder in encoders.items():
        unwanted = {place for place, each in enumerate(encoder.names) if each in without}
        columns[name] = [place for place in range(encoder.shape[0]) if place not in unwanted]
        if not columns[name]:
            raise UnderstudyError("--without leaves no feature to learn from")
    return columns
