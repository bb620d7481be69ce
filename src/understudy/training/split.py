"""Holding out stretches of time that stand for the whole data set."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from understudy.errors import UnderstudyError
from understudy.training.examples import Examples

CANDIDATES = 32
"""How many selections are drawn. The one whose labels are most like the whole set's is kept."""
BINS = 5
"""Ranges into which each continuous axis is divided for that comparison."""
LEAST_LEARNT = 0.4
"""A data set so small that less of it would be left to learn from has nothing held out."""


class Split(NamedTuple):
    """The rows to train on, and those held out. The rows in the gaps between are in neither."""

    training: np.ndarray
    held: np.ndarray


class Cutting(NamedTuple):
    """How a data set is cut into stretches. Lengths are in steps."""

    stretches: int
    """About how many there are, unless there are more episodes."""
    shortest: int
    gap: int
    """Steps to each side of a held-out stretch, which are near copies of its ends."""

    @classmethod
    def of(cls, examples: Examples) -> Cutting:
        """Return the cutting for named steps, or that for driving: at least 2 s, with 1 s gaps."""
        continuous = examples.source.settings.task.action_space
        if continuous:
            return cls(80, round(2 * continuous.rate), round(continuous.rate))
        return cls(20, 8, 2)


def stretches(examples: Examples) -> np.ndarray:
    """Return the number of each row's stretch. None spans two episodes."""
    cutting = Cutting.of(examples)
    length = max(len(examples) / cutting.stretches, cutting.shortest)
    numbers, count = [], 0
    for steps in np.unique(examples.origins, return_counts=True)[1].tolist():
        pieces = max(round(steps / length), 1)
        numbers.append(count + np.arange(steps) * pieces // steps)
        count += pieces
    return np.concatenate(numbers)


def split(examples: Examples, share: float, seed: int) -> Split:
    """Hold out the reserved episodes if there are any, and else about `share` of the steps."""
    if examples.source.reserved:
        held = examples.reserved
        if held.all() or not held.any():
            part = "the training episodes" if held.all() else "the episodes of --validate"
            raise UnderstudyError(f"{part} have no usable step; see what was left out")
        return Split(np.flatnonzero(~held), np.flatnonzero(held))
    numbers = stretches(examples)
    held = np.isin(numbers, _typical(numbers, _classes(examples), share, seed))
    training = np.flatnonzero(_far_from(examples, held))
    if len(training) < LEAST_LEARNT * len(examples):
        return Split(np.arange(len(examples)), np.arange(0))
    return Split(training, np.flatnonzero(held))


def _typical(numbers: np.ndarray, classes: np.ndarray, share: float, seed: int) -> np.ndarray:
    """Return stretches that are spread over the data set, and have its share of each class."""
    counts = np.zeros((numbers[-1] + 1, classes.max() + 1))
    np.add.at(counts, (numbers, classes), 1)
    parts = np.array_split(np.arange(len(counts)), max(round(share * len(counts)), 1))
    random = np.random.default_rng(seed)
    candidates = np.transpose([random.choice(part, CANDIDATES) for part in parts])
    whole, drawn = counts.sum(axis=0), counts[candidates].sum(axis=1)
    sizes = drawn.sum(axis=1)
    unlike = abs(drawn / sizes[:, None] - whole / len(numbers)).sum(axis=1)
    missized = abs(np.log(sizes / (share * len(numbers))))
    unlearnable = ((drawn == whole) & (whole > 0)).any(axis=1)
    return candidates[np.argmin(unlike + missized / 10 + unlearnable)]


def _classes(examples: Examples) -> np.ndarray:
    """Return each row's named action, or the cell of a grid in which its set-point lies."""
    labels = examples.labels
    if not examples.action_space.continuous:
        return labels
    cells = (labels - labels.min(axis=0)) / np.maximum(np.ptp(labels, axis=0), 1e-9) * BINS
    return np.ravel_multi_index(tuple(cells.astype(int).T), (BINS,) * labels.shape[1], "clip")


def _far_from(examples: Examples, held: np.ndarray) -> np.ndarray:
    """Return whether each row is further than the gap from every held-out row of its episode."""
    gap = Cutting.of(examples).gap
    places = examples.origins * (examples.numbers.max() + gap + 1) + examples.numbers
    taken = np.sort(places[held])
    return np.searchsorted(taken, places - gap) == np.searchsorted(taken, places + gap, "right")
