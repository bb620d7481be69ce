"""Calibrating the novelty score, so that episodes which were held out would not have paused."""

from __future__ import annotations

import math
from typing import Iterator

import numpy as np

from understudy.policies.novelty import (
    ALIKE,
    MAX_REACH,
    SHADES,
    WEIGHTS,
    Novelty,
    Palette,
    Ranges,
    excess,
    swatches,
)
from understudy.training.examples import Examples

MIN_EPISODES, FOLDS = 3, 10
COVERED = 0.98
"""The share of held-out episodes to pass before the margin, so one mishap does not blind it."""
IMAGE_THRESHOLDS = (0.1, 0.6)
"""The share of an image that may be new: at least a stray object, and never most of a floor."""
MIN_REACH = 2
"""Shades, before the margin. Episodes of one sitting do not show how the light will vary."""
MIN_RANGE_THRESHOLD = 0.3
CHUNK = 1000
"""Frames in memory at a time."""


def calibrate(examples: Examples) -> Novelty | None:
    """Return the novelty score for N frames or N vectors, or None if there is too little to go by.

    Each episode is scored in turn against the others. The fewer there are, the less they show of
    what is ordinary, and the wider the margin.
    """
    inputs, origins = examples.inputs, examples.origins
    episodes = len(np.unique(origins))
    if episodes < MIN_EPISODES or inputs[0].size < 2:
        return None
    margin = 1.1 + 6 / episodes
    return _palette(examples, margin) if inputs.ndim == 4 else _ranges(inputs, origins, margin)


def _palette(examples: Examples, margin: float) -> Palette:
    """Find the least reach that explains the held-out frames."""
    origins = examples.origins
    chunks = np.array_split(np.arange(len(origins)), math.ceil(len(origins) / CHUNK))
    frames = (frame for rows in chunks for frame in examples.take(rows))
    indices, shares = map(np.array, zip(*map(_compact_swatches, frames)))

    scarcity = 4 / len(np.unique(origins))
    floor = _least_floor(indices, origins)
    threshold = round(float(np.clip(floor / 3 + scarcity, *IMAGE_THRESHOLDS)), 2)

    def seen(rows: np.ndarray) -> dict[int, float]:
        table = np.zeros(math.prod(SHADES), np.float32)
        np.maximum.at(table, indices[rows].ravel(), shares[rows].ravel())
        return {int(index): round(float(table[index]), 3) for index in np.flatnonzero(table)}

    needed = np.full(len(origins), MAX_REACH)
    for held in _folds(origins):
        others, rows = seen(~held), np.flatnonzero(held)
        for reach in range(MAX_REACH):
            palette = Palette(shares=others, reach=reach, threshold=threshold)
            passed = excess(palette.allowed(), indices[rows], shares[rows]) <= threshold
            needed[rows[passed]], rows = reach, rows[~passed]
            if not len(rows):
                break
    reach = min(round(max(_typical_worst(needed, origins), MIN_REACH) * margin), MAX_REACH)
    return Palette(shares=seen(np.arange(len(origins))), reach=reach, threshold=threshold)


def _least_floor(indices: np.ndarray, origins: np.ndarray) -> float:
    """Return the weighted share that an episode's commonest colour nearly always fills.

    That is about what another floor would score. Where it is high, the threshold can be too, and
    so pass a view with more wall in it than any in training.
    """
    shares = []
    for origin in np.unique(origins):
        shades = np.array(np.unravel_index(indices[origins == origin], SHADES)[1:])
        colours, counts = np.unique(indices[origins == origin], return_counts=True)
        commonest = np.array(np.unravel_index(colours[counts.argmax()], SHADES)[1:])
        shares.append(WEIGHTS @ (np.abs(shades.T - commonest) <= ALIKE).all(axis=2))
    return float(np.quantile(np.concatenate(shares), 0.02))


def _compact_swatches(frame: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    indices, shares = swatches(frame)
    return indices.astype(np.int32), shares.astype(np.float32)


def _ranges(vectors: np.ndarray, origins: np.ndarray, margin: float) -> Ranges:
    def seen(rows: np.ndarray, threshold: float = MIN_RANGE_THRESHOLD) -> Ranges:
        least, greatest = rows.min(axis=0).tolist(), rows.max(axis=0).tolist()
        return Ranges(least=least, greatest=greatest, threshold=threshold)

    scores = np.zeros(len(vectors))
    for held in _folds(origins):
        scores[held] = seen(vectors[~held]).outside(vectors[held])
    # A clone gets into tilts that its demonstrator avoided, so the least threshold is added.
    return seen(vectors, MIN_RANGE_THRESHOLD + _typical_worst(scores, origins) * margin)


def _folds(origins: np.ndarray) -> Iterator[np.ndarray]:
    """Yield masks of the rows of whole episodes, which between them cover every row."""
    folds = np.unique(origins, return_inverse=True)[1] % FOLDS
    return (folds == fold for fold in np.unique(folds))


def _typical_worst(scores: np.ndarray, origins: np.ndarray) -> float:
    """Return the score that `COVERED` of the episodes never exceed."""
    worst = [scores[origins == origin].max() for origin in np.unique(origins)]
    return float(np.quantile(worst, COVERED, method="higher"))
