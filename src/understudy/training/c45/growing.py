"""Growing the full tree by gain ratio.

Each feature is sorted once, and nodes inherit that order. A node scores every cut of every feature
in a few array operations, at a cost that does not depend on the number of classes.
"""

from __future__ import annotations

import numpy as np

from understudy.policies.tree import TOLERANCE
from understudy.training.c45.nodes import LEAF, Cases, Nodes

MIN_GAP = 1e-5
"""No cut falls between values closer than this."""
MAX_SIDE_DEMAND = 25
AVERAGE_GAIN_SLACK = 1e-3


def grow(cases: Cases, min_cases: float) -> Nodes:
    """Return the unpruned tree. Each side of a split weighs at least `min_cases`."""
    splitter = _Splitter(cases, min_cases)
    feature: list[int] = []
    threshold, children, counts = [], [], []
    pending = [(splitter.order, [0], 0)]
    while pending:
        order, siblings, side = pending.pop()
        siblings[side] = len(feature)
        counts.append(cases.counts(order[0]))
        children.append([LEAF, LEAF])
        column, size = splitter.best_split(order, counts[-1])
        feature.append(column)
        if column == LEAF:
            threshold.append(0.0)
            continue
        threshold.append(splitter.threshold(column, *order[column, size - 1 : size + 1]))
        below, above = splitter.divide(order, column, size)
        pending += [(above, children[-1], 1), (below, children[-1], 0)]
    return Nodes(*map(np.array, (feature, threshold, children, counts)))


class _Splitter:
    """An `order` is D×n: a node's rows, sorted by each feature in turn."""

    def __init__(self, cases: Cases, min_cases: float) -> None:
        self._cases, self._min_cases = cases, min_cases
        self._columns = np.ascontiguousarray(cases.values.T)
        self.order = np.argsort(self._columns, axis=1)
        self._sorted = np.take_along_axis(self._columns, self.order, axis=1)
        self._each = np.arange(len(self._columns))[:, None]
        # NumPy sorts small integers in linear time.
        self._labels = cases.labels.astype(np.min_scalar_type(cases.classes))
        self._equal_weights = np.ptp(cases.weights) == 0
        self._is_below = np.zeros(len(cases.labels), bool)

    def best_split(self, order: np.ndarray, counts: np.ndarray) -> tuple[int, int]:
        """Return the feature to test, or LEAF, and how many rows fall below the cut."""
        total = counts.sum()
        least = max(self._min_cases, min(0.1 * total / len(counts), MAX_SIDE_DEMAND))
        if order.shape[1] < 2 * least or total - counts.max() < TOLERANCE:
            return LEAF, 0

        # With equal weights, one row of them serves every feature.
        weights = self._cases.weights[order[:1] if self._equal_weights else order]
        below = weights.cumsum(axis=1)[:, :-1]
        split_bits = _bits(total) - _bits(below) - _bits(total - below)
        gains = self._class_bits_change(order, weights, counts)
        gains += split_bits
        values = self._columns.take(order + self._each * self._columns.shape[1])
        allowed = values[:, :-1] + MIN_GAP < values[:, 1:]
        allowed &= np.minimum(below, total - below) > least - TOLERANCE
        gains *= allowed

        cuts = _first_best(gains, TOLERANCE * total)
        best = self._each[:, 0], cuts
        # Choosing among many cuts has its price in bits (Quinlan, 1996).
        gain = (gains[best] - np.log2(np.maximum(allowed.sum(axis=1), 1))) / total
        useful = gain >= TOLERANCE
        if not useful.any():
            return LEAF, 0
        useful &= gain >= gain[useful].mean() - AVERAGE_GAIN_SLACK
        ratio = np.zeros_like(gain)
        ratio[useful] = (
            total * gain[useful] / np.broadcast_to(split_bits, gains.shape)[best][useful]
        )
        column = _scan(ratio, TOLERANCE)
        return column, cuts[column] + 1

    def _class_bits_change(
        self, order: np.ndarray, weights: np.ndarray, counts: np.ndarray
    ) -> np.ndarray:
        """Return how each cut changes the sum of w·log2(w) over the classes on its two sides.

        Moving the cut past one case changes only the terms of that case's class. So the cases are
        grouped by class, where each change is a running sum, and then put back in order.
        """
        by_class = np.argsort(self._labels.take(order), axis=1, kind="stable")
        by_class += self._each * order.shape[1]
        labels = self._labels[order.take(by_class[0])]
        own = weights if self._equal_weights else weights.take(by_class)
        passed = own.cumsum(axis=1) - (counts.cumsum() - counts)[labels]
        ahead = counts[labels] - passed
        change = np.empty(order.size)
        change[by_class] = _bits(passed) - _bits(passed - own) + _bits(ahead) - _bits(ahead + own)
        return change.reshape(order.shape)[:, :-1].cumsum(axis=1)

    def threshold(self, column: int, row_below: int, row_above: int) -> float:
        """Return the greatest training value that is not past the middle of two rows' values."""
        values, ordered = self._columns[column], self._sorted[column]
        low, high = values[[row_below, row_above]]
        place = np.searchsorted(ordered, min(low / 2 + high / 2 + TOLERANCE, high))
        top = max(low, ordered[max(place - 1, 0)])
        if ordered[np.searchsorted(ordered, top - TOLERANCE)] == top:
            return top
        # Among values that count as equal, the first in the data stands for them all.
        peaks = np.unique(np.maximum.accumulate(values[values <= top]))
        first = peaks[_scan(peaks, TOLERANCE, start=-np.inf)]
        return first if low - first < TOLERANCE else top

    def divide(self, order: np.ndarray, column: int, size: int) -> tuple[np.ndarray, np.ndarray]:
        """Return the orders of the first `size` rows by one feature, and of the rest."""
        self._is_below[order[column, :size]] = True
        self._is_below[order[column, size:]] = False
        below, shape = self._is_below.take(order).ravel(), (len(order), -1)
        return order.compress(below).reshape(shape), order.compress(~below).reshape(shape)


def _bits(weight: np.ndarray) -> np.ndarray:
    """Return w·log2(w), which is 0 at 0."""
    return weight * np.log2(np.maximum(weight, TOLERANCE))


def _scan(scores: np.ndarray, margin: float, start: float = 0.0) -> int:
    """Return the winner when each score in turn must beat the best so far by `margin`."""
    winner, best = LEAF, start
    for index, score in enumerate(scores.tolist()):
        if score > best + margin:
            winner, best = index, score
    return winner


def _first_best(scores: np.ndarray, margin: float) -> np.ndarray:
    """Return `_scan` of each row that has a winner, scanning only those with a close finish."""
    top = scores.max(axis=1, keepdims=True)
    winners = (scores >= top - margin).argmax(axis=1)
    close = (scores >= top - 2 * margin).argmax(axis=1) < winners
    for row in np.flatnonzero(close):
        winners[row] = _scan(scores[row], margin)
    return winners
