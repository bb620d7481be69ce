"""Calibrating the novelty score, so that held-out stretches of time would not have paused."""

from __future__ import annotations

import math
from typing import Iterable, Iterator, TypeVar

import numpy as np

from understudy.encoders.scan import ScanEncoder
from understudy.policies.layout import MEASURES, Layout, layout
from understudy.policies.novelty import (
    ALIKE,
    MAX_REACH,
    SHADES,
    WEIGHTS,
    Novelty,
    Palette,
    Ranges,
    detail,
    excess,
    swatches,
)
from understudy.policies.novelty_monitor import PERSISTENCE
from understudy.policies.scan_novelty import Clearances, profile
from understudy.training.examples import Examples
from understudy.training.split import stretches

MIN_STRETCHES, FOLDS = 3, 10
COVERED = 0.98
"""The share of held-out stretches to pass before the margin, so one mishap does not blind it."""
IMAGE_THRESHOLDS = (0.1, 0.6)
"""The share of an image that may be new: at least a stray object, and never most of a floor."""
MIN_REACH = 2
"""Shades, before the margin. Episodes of one sitting do not show how the light will vary."""
COVERED_DETAIL = 28
"""More `detail` than light through a hand, tape or paper has."""
LAYOUT_SLACK, MIN_LAYOUT_LIMIT = 0.07, 1.5
"""A deviation that each measure is granted, and the least limit."""
MIN_RANGE_THRESHOLD = 0.3
MIN_SCAN_THRESHOLD = math.log(1.5)
CHUNK = 1000
"""Frames in memory at a time."""

Bounds = TypeVar("Bounds", Ranges, Clearances)


def calibrate(examples: Examples) -> dict[str, Novelty]:
    """Return the novelty score of each input that is an image, a scan or a vector."""
    rows = np.flatnonzero(~examples.reserved)
    episodes, groups = len(np.unique(examples.origins[rows])), stretches(examples)[rows]
    new_places = examples.source.settings.task.new_places and episodes >= MIN_STRETCHES
    if new_places:
        # The other stretches of an episode would give its place away.
        groups = np.unique(examples.origins[rows], return_inverse=True)[1]
    if continuous := examples.source.settings.task.action_space:
        # Any spell of novelty that is long enough for a pause includes one of these rows.
        every = min(math.ceil(PERSISTENCE * continuous.rate), len(rows) // MIN_STRETCHES + 1)
        rows, groups = rows[::every], groups[::every]
    if len(rows) < 2:
        return {}
    if groups[-1] + 1 < MIN_STRETCHES:
        groups = np.arange(len(rows)) * MIN_STRETCHES // len(rows)
    chunks = np.array_split(rows, math.ceil(len(rows) / CHUNK))
    scores: dict[str, Novelty] = {}
    for name, encoder in examples.encoders.items():
        if not encoder.can_be_novel:
            continue
        if isinstance(encoder, ScanEncoder):
            scores[name] = fit_clearances(examples.inputs[name][rows], groups, episodes)
        elif len(encoder.shape) == 1:
            scores[name] = fit_ranges(examples.inputs[name][rows], groups, episodes)
        elif encoder.dtype == np.uint8:
            frames = (frame for chunk in chunks for frame in examples.take(chunk)[name])
            palette = fit_palette(frames, groups, episodes)
            # All that a layout does is to tell one place from another.
            scores[name] = palette.model_copy(update={"layout": None}) if new_places else palette
    return scores


def fit_palette(frames: Iterable[np.ndarray], groups: np.ndarray, episodes: int) -> Palette:
    """Find the least reach at which the other `groups` explain each group's frames."""
    indices, shares, details, layouts = map(np.array, zip(*map(_measure, frames)))
    floor, margin = _least_floor(indices, groups), _margin(episodes)
    threshold = round(float(np.clip(floor / 3 + 4 / episodes, *IMAGE_THRESHOLDS)), 2)

    def seen(rows: np.ndarray) -> dict[int, float]:
        table = np.zeros(math.prod(SHADES), np.float32)
        np.maximum.at(table, indices[rows].ravel(), shares[rows].ravel())
        return {int(index): round(float(table[index]), 3) for index in np.flatnonzero(table)}

    needed = np.full(len(groups), MAX_REACH)
    for held in _folds(groups):
        others, rows = seen(~held), np.flatnonzero(held)
        for reach in range(MAX_REACH):
            palette = Palette(shares=others, reach=reach, threshold=threshold)
            passed = excess(palette.allowed(), indices[rows], shares[rows]) <= threshold
            needed[rows[passed]], rows = reach, rows[~passed]
            if not len(rows):
                break
    reach = min(round(max(_typical_worst(needed, groups), MIN_REACH) * margin), MAX_REACH)
    # Half that of the plainest frames, so it is next to nothing if training saw a bare floor.
    least = min(np.quantile(details, 0.005, method="lower") / 2, COVERED_DETAIL)
    known = seen(np.arange(len(groups)))
    # Fewer frames than measures cannot show how those vary together.
    usual = fit_layout(layouts, groups, episodes) if len(layouts) > MEASURES else None
    return Palette(shares=known, reach=reach, least_detail=least, layout=usual, threshold=threshold)


def fit_layout(layouts: np.ndarray, groups: np.ndarray, episodes: int) -> Layout:
    """Find how far each of the `groups` of N layouts lies from the others."""

    def seen(rows: np.ndarray, limit: float = MIN_LAYOUT_LIMIT) -> Layout:
        covariance = np.cov(rows.T, bias=True) + LAYOUT_SLACK**2 * np.eye(MEASURES)
        whitening = np.linalg.cholesky(np.linalg.inv(covariance)).round(3)
        return Layout(
            mean=rows.mean(0, float).round(3).tolist(), whitening=whitening.tolist(), limit=limit
        )

    distances = np.zeros(len(layouts))
    for held in _folds(groups):
        distances[held] = seen(layouts[~held]).distance()(layouts[held])
    margin = 1.05 + 1 / max(episodes, MIN_STRETCHES)
    return seen(layouts, max(_typical_worst(distances, groups) * margin, MIN_LAYOUT_LIMIT))


def _least_floor(indices: np.ndarray, groups: np.ndarray) -> float:
    """Return the weighted share that a group's commonest colour nearly always fills.

    That is about what another floor would score. Where it is high, the threshold can be too, and
    so pass a view with more wall in it than any in training.
    """
    shares = []
    for group in np.unique(groups):
        shades = np.array(np.unravel_index(indices[groups == group], SHADES)[1:])
        colours, counts = np.unique(indices[groups == group], return_counts=True)
        commonest = np.array(np.unravel_index(colours[counts.argmax()], SHADES)[1:])
        shares.append(WEIGHTS @ (np.abs(shades.T - commonest) <= ALIKE).all(axis=2))
    return float(np.quantile(np.concatenate(shares), 0.02))


def _measure(frame: np.ndarray) -> tuple[np.ndarray, np.ndarray, float, np.ndarray]:
    indices, shares = swatches(frame)
    return indices.astype(np.int32), shares.astype(np.float32), detail(frame), layout(frame)


def fit_ranges(vectors: np.ndarray, groups: np.ndarray, episodes: int) -> Ranges:
    """Find how far each of the `groups` of N vectors lies outside the others' ranges."""
    return _fit_bounds(Ranges, MIN_RANGE_THRESHOLD, vectors, groups, episodes)


def fit_clearances(scans: np.ndarray, groups: np.ndarray, episodes: int) -> Clearances:
    """Find how much tighter or more open each of the `groups` of N scans is than the others."""
    return _fit_bounds(Clearances, MIN_SCAN_THRESHOLD, profile(scans), groups, episodes)


def _fit_bounds(
    kind: type[Bounds],
    least_threshold: float,
    values: np.ndarray,
    groups: np.ndarray,
    episodes: int,
) -> Bounds:
    def seen(rows: np.ndarray, threshold: float = least_threshold) -> Bounds:
        least, greatest = rows.min(axis=0).tolist(), rows.max(axis=0).tolist()
        return kind(least=least, greatest=greatest, threshold=threshold)

    scores = np.zeros(len(values))
    for held in _folds(groups):
        scores[held] = seen(values[~held]).outside(values[held])
    # A clone gets into places that its demonstrator avoided, so the least threshold is added.
    return seen(values, least_threshold + _typical_worst(scores, groups) * _margin(episodes))


def _margin(episodes: int) -> float:
    """Return a factor that is wider for fewer episodes, which show less of what is ordinary."""
    return 1.1 + 6 / max(episodes, MIN_STRETCHES)


def _folds(groups: np.ndarray) -> Iterator[np.ndarray]:
    """Yield masks of the rows of whole groups, which between them cover every row."""
    folds = np.unique(groups, return_inverse=True)[1] % FOLDS
    return (folds == fold for fold in np.unique(folds))


def _typical_worst(scores: np.ndarray, groups: np.ndarray) -> float:
    """Return the score that `COVERED` of the groups never exceed."""
    worst = [scores[groups == group].max() for group in np.unique(groups)]
    return float(np.quantile(worst, COVERED, method="higher"))
