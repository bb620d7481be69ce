"""What a wrong action would cost, by the demonstrator's own scores."""

from __future__ import annotations

import math

import numpy as np
from sklearn.ensemble import ExtraTreesRegressor

from understudy.training.examples import Examples

MAX_COST = 10.0
"""In factors of e below the best score. With no scores, every other action costs this."""


def soft_labels(examples: Examples) -> np.ndarray:
    """Return N×actions probabilities: the demonstrator's own scores, or else its choice."""
    count = len(examples.action_space.names)
    soft = np.eye(count, dtype=np.float32)[examples.labels]
    rows = {key: row for row, key in enumerate(zip(examples.origins, examples.numbers))}
    for origin, episode in enumerate(examples.source.episodes):
        for step in episode.outline():
            row, choice = rows.get((origin, step.snapshot.id.step)), step.demonstration
            if row is not None and choice and len(choice.scores) == count:
                scores = np.array(choice.scores)
                if scores.min() >= 0 and 0 < scores.sum() < math.inf:
                    soft[row] = scores / scores.sum()
    return soft


def cheapest(values: np.ndarray, soft: np.ndarray) -> np.ndarray:
    """Return for each of N steps the action that costs least over the steps that resemble it.

    Where the inputs hide why the demonstrator chose as it did, its commonest choice may be far from
    the safest. Relabelling by an ensemble's estimate is Domingos's MetaCost (1999).
    """
    costs = -np.log((soft / soft.max(axis=1, keepdims=True)).clip(min=math.exp(-MAX_COST)))
    forest = ExtraTreesRegressor(40, min_samples_leaf=15, max_features=0.4, random_state=0)
    return forest.fit(values, costs).predict(values).argmin(axis=1)
