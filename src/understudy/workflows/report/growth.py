"""A tree's learning curve. It has no epochs, so it is grown afresh on more and more episodes."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import accumulate
from typing import Sequence

import numpy as np

from understudy.datasets.reader import Episode
from understudy.datasets.repeats import repeats
from understudy.encoders import encoder_for
from understudy.policies.card import Card
from understudy.training.examples import Demonstrations, Reporter
from understudy.training.features import HELD_OUT, Table, TableOptions
from understudy.training.split import split
from understudy.training.tree import fit_tree

MAX_STEPS = 5_000
"""Every step must be read and encoded again, which is most of the cost of training."""
MIN_EPISODES, POINTS = 3, 6


@dataclass(frozen=True)
class Growth:
    """Agreement with the demonstrator, against the number of steps learnt from."""

    episodes: int
    """How many were used, those held out among them."""
    steps: list[int]
    training: list[float]
    held_out: list[float]
    baseline: float
    """Held-out agreement of always choosing the commonest action."""


def grow_trees(episodes: Sequence[Episode], card: Card, reporter: Reporter) -> Growth | None:
    """Return the curve on those of `episodes` that a tree learnt from, or None if too few did."""
    seed, names = card.training.seed, set(card.training.episodes)
    own = [episode for episode in episodes if episode.header.name in names]
    repeated = repeats(own)
    own = sorted((e for e in own if e.path not in repeated), key=lambda e: e.header.name)
    order = np.random.default_rng(seed).permutation(len(own))
    totals = accumulate(own[index].length for index in order)
    sample = sorted(index for index, total in zip(order, totals) if total <= MAX_STEPS)
    if len(sample) < MIN_EPISODES:
        return None
    source = Demonstrations([own[index] for index in sample], card.settings, ())
    table = Table.read(source, reporter, _options(card), by_cost=card.training.by_cost)
    examples = table.examples
    training, held = split(examples, HELD_OUT, seed)
    origins = np.random.default_rng(seed).permutation(np.unique(examples.origins[training]))
    if len(origins) < 2 or not len(held):
        return None

    steps, on_training, on_held = [], [], []
    for count in np.unique(np.geomspace(1, len(origins), POINTS).round().astype(int)):
        rows = training[np.isin(examples.origins[training], origins[:count])]
        tree = fit_tree(table, rows, card.training.min_leaf, card.training.confidence)
        steps.append(len(rows))
        on_training.append(tree.score(table.values[rows], examples.labels[rows]))
        on_held.append(tree.score(table.values[held], examples.labels[held]))
    commonest = np.bincount(examples.labels[training]).argmax()
    baseline = float(np.mean(examples.labels[held] == commonest))
    return Growth(len(sample), steps, on_training, on_held, baseline)


def _options(card: Card) -> TableOptions:
    """Return the options that give a table with the same columns as the tree's own."""
    settings = card.settings
    without: set[str] = set()
    for name, spec in card.inputs.items():
        offered = encoder_for(settings.inputs.get(name, spec), settings).names
        without |= set(offered) - set(encoder_for(spec, settings).names)
    return TableOptions(input=tuple(card.inputs), without=tuple(sorted(without)))
