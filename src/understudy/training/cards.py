"""Writing a model's card from the examples that it learnt."""

from __future__ import annotations

from typing import Any

import numpy as np

from understudy.actions import ActionSpace
from understudy.actions.continuous import Continuous
from understudy.policies.card import Card, ContinuousValidation, Stretch, Training, Validation
from understudy.training.examples import Examples
from understudy.training.novelty import calibrate
from understudy.training.split import Split

SAME_COMMAND = 0.05
"""Two commands agree if they differ by at most this share of each axis's range."""


def agrees(space: ActionSpace, one: np.ndarray, other: np.ndarray) -> np.ndarray:
    """Return whether two targets, or each of N pairs, are the same action or nearly one command."""
    if not isinstance(space, Continuous):
        return one == other
    return (abs(one - other) <= SAME_COMMAND * (space.high - space.low)).all(axis=-1)


def validate(
    examples: Examples, split: Split, chosen: np.ndarray, learnt: bool = False
) -> Validation | ContinuousValidation:
    """Compare the targets that a model chose on the held-out rows with their labels."""
    space, labels = examples.action_space, examples.labels[split.held]
    shown, stretches = examples.labels[split.training], _stretches(examples, split.held)
    episodes = tuple(dict.fromkeys(each.episode for each in stretches))
    if space.continuous:
        baseline = space.metrics(labels, np.broadcast_to(shown.mean(axis=0), labels.shape))
        figures = space.metrics(labels, chosen)
        return ContinuousValidation(
            episodes=episodes,
            stretches=stretches,
            learnt=learnt,
            steps=len(labels),
            r2=figures["r2"],
            mean_error=figures["mean_error"],
            baseline_r2=baseline["r2"],
            baseline_mean_error=baseline["mean_error"],
        )
    confusion = np.zeros((len(space.names),) * 2, int)
    np.add.at(confusion, (labels, chosen), 1)
    return Validation(
        episodes=episodes,
        stretches=stretches,
        learnt=learnt,
        confusion=confusion.tolist(),
        baseline=float(np.mean(labels == np.bincount(shown).argmax())),
    )


def card_for(kind: str, examples: Examples, **facts: Any) -> Card:
    """Return the card of a model that learnt these examples. `facts` are fields of `Training`."""
    source, space = examples.source, examples.action_space
    headers = [source.episodes[origin].header for origin in np.unique(examples.origins)]
    learnt = np.unique(examples.origins[~examples.reserved])
    reserved = np.unique(examples.origins[examples.reserved])
    histogram = {space.name: len(examples)}
    if not space.continuous:
        counts = np.bincount(examples.labels, minlength=len(space.names))
        histogram = dict(zip(space.names, counts.tolist()))
    training = Training(
        episodes=tuple(header.name for header in headers),
        reserved=tuple(source.episodes[origin].header.name for origin in reserved),
        simulated=all(source.episodes[origin].header.simulated for origin in learnt),
        histogram=histogram,
        left_out=examples.left_out,
        **facts,
    )
    return Card(
        kind=kind,
        settings=source.settings,
        inputs={name: encoder.input for name, encoder in examples.encoders.items()},
        cameras=examples.cameras,
        training=training,
        novelty=calibrate(examples),
    )


def _stretches(examples: Examples, rows: np.ndarray) -> tuple[Stretch, ...]:
    breaks = np.flatnonzero((np.diff(rows) > 1) | (np.diff(examples.origins[rows]) != 0))
    return tuple(
        Stretch(
            episode=examples.source.episodes[examples.origins[run[0]]].header.name,
            first=int(examples.numbers[run[0]]),
            last=int(examples.numbers[run[-1]]),
        )
        for run in np.split(rows, breaks + 1)
    )
