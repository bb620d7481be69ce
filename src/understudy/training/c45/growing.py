"""Growing the full tree by gain ratio.

Each feature is sorted once, and nodes inherit that order. Every cut of every feature is scored in
a few array operations, at a cost that does not depend on the number of classes. Most nodes are so
small that starting an operation costs more than doing it, so nodes of about one size go together.
"""

from __future__ import annotations

import heapq

import numpy as np

from understudy.policies.tree import TOLERANCE
from understudy.training.c45.nodes import LEAF, Cases, Nodes

MIN_GAP = 1e-5
"""No cut falls between values closer than this."""
MAX_SIDE_DEMAND = 25
AVERAGE_GAIN_SLACK = 1e-3
BATCH = 1 << 16
"""Values to score at a time, unless one node has more: few enough for the processor's cache."""
LEAST_FILL = 0.7
"""A node joins a batch only if it has this share of the rows of the largest."""


def grow(cases: Cases, min_cases: float) -> Nodes:
    """Return the unpruned tree. Each side of a split weighs at least `min_cases`."""
    splitter = _Splitter(cases, min_cases)
    feature: list[int] = []
    threshold, children, counts = [], [], []
    pending: list[tuple[int, int, np.ndarray]] = []  # A heap, with the most rows first.

    def add(order: np.ndarray) -> int:
        node = len(feature)
        feature.append(LEAF)
        threshold.append(0.0)
        children.append([LEAF, LEAF])
        counts.append(cases.counts(order[0]))
        if order.shape[1] >= 2 * min_cases and np.count_nonzero(counts[node]) > 1:
            heapq.heappush(pending, (-order.shape[1], node, order))
        return node

    add(splitter.order)
    while pending:
        batch = _take_batch(pending)
        splits = splitter.best_splits(list(batch.values()), np.array([counts[n] for n in batch]))
        for (node, order), column, size in zip(batch.items(), *splits):
            if column != LEAF:
                feature[node] = column
                threshold[node] = splitter.threshold(column, *order[column, size - 1 : size + 1])
                children[node] = [add(side) for side in splitter.divide(order, column, size)]
    return Nodes(*map(np.array, (feature, threshold, children, counts)))


def _take_batch(pending: list[tuple[int, int, np.ndarray]]) -> dict[int, np.ndarray]:
    """Remove the largest nodes from the heap, and return their orders."""
    largest = pending[0][2]
    batch: dict[int, np.ndarray] = {}
    room = max(BATCH // largest.size, 1)
    while pending and len(batch) < room and pending[0][2].size >= LEAST_FILL * largest.size:
        _, node, order = heapq.heappop(pending)
        batch[node] = order
    return batch


class _Splitter:
    """An `order` is D×n: a node's rows, sorted by each feature in turn.

    A batch is B×D×n. Shorter orders are filled out with one extra row, which has no weight, a
    class of its own, and NaN for every value, so that no cut falls beside it.
    """

    def __init__(self, cases: Cases, min_cases: float) -> None:
        self._min_cases, self._filler = min_cases, len(cases.labels)
        columns = np.ascontiguousarray(cases.values.T)
        self.order = np.argsort(columns, axis=1)
        self._sorted = np.take_along_axis(columns, self.order, axis=1)
        self._columns = np.pad(columns, [(0, 0), (0, 1)], constant_values=np.nan)
        self._starts = np.arange(0, self._columns.size, self._filler + 1)[:, None]
        # NumPy sorts small integers in linear time.
        labels = np.append(cases.labels, cases.classes)
        self._labels = labels.astype(np.min_scalar_type(cases.classes))
        self._weights = np.append(cases.weights, 0)
        self._equal_weights = np.ptp(cases.weights) == 0
        self._is_below = np.zeros(len(cases.labels), bool)

    def best_splits(
        self, orders: list[np.ndarray], counts: np.ndarray
    ) -> tuple[list[int], list[int]]:
        """Return each node's feature to test, or LEAF, and how many rows fall below its cut.

        The first order is the longest, and `counts` is B×classes.
        """
        batch = np.full((len(orders), *orders[0].shape), self._filler)
        for slot, order in zip(batch, orders):
            slot[:, : order.shape[1]] = order
        total = counts.sum(axis=1, keepdims=True)
        least = np.maximum(
            self._min_cases, (0.1 * total / counts.shape[1]).clip(0, MAX_SIDE_DEMAND)
        )
        rows = np.array([[order.shape[1]] for order in orders])
        splittable = (rows >= 2 * least) & (total - counts.max(axis=1, keepdims=True) >= TOLERANCE)

        # With equal weights, one row of them serves every feature.
        weights = self._weights[batch[:, :1] if self._equal_weights else batch]
        below = weights.cumsum(axis=2)[..., :-1]
        above = total[..., None] - below
        split_bits = _bits(total[..., None]) - _bits(below) - _bits(above)
        gains = self._class_bits_change(batch, weights, counts)
        gains += split_bits
        values = self._columns.take(batch + self._starts)
        allowed = values[..., :-1] + MIN_GAP < values[..., 1:]
        allowed &= np.minimum(below, above) > least[..., None] - TOLERANCE
        gains *= allowed

        cuts = _first_best(gains, TOLERANCE * total[..., None])
        best = *np.indices(cuts.shape, sparse=True), cuts
        # Choosing among many cuts has its price in bits (Quinlan, 1996).
        gain = (gains[best] - np.log2(np.maximum(allowed.sum(axis=2), 1))) / total
        useful = splittable & (gain >= TOLERANCE)
        average = (gain * useful).sum(axis=1) / np.maximum(useful.sum(axis=1), 1)
        useful &= gain >= average[:, None] - AVERAGE_GAIN_SLACK
        ratio = np.full(gain.shape, -1.0)
        np.divide(total * gain, np.broadcast_to(split_bits, gains.shape)[best], ratio, where=useful)
        columns = _first_best(ratio, TOLERANCE)
        sizes = cuts[np.arange(len(cuts)), columns] + 1
        return np.where(useful.any(axis=1), columns, LEAF).tolist(), sizes.tolist()

    def _class_bits_change(
        self, batch: np.ndarray, weights: np.ndarray, counts: np.ndarray
    ) -> np.ndarray:
        """Return how each cut changes the sum of w·log2(w) over the classes on its two sides.

        Moving the cut past one case changes only the terms of that case's class. So the cases are
        grouped by class, where each change is a running sum, and then put back in order.
        """
        by_class = np.argsort(self._labels.take(batch), axis=2, kind="stable")
        by_class += np.arange(0, batch.size, batch.shape[2]).reshape(len(batch), -1, 1)
        counts = np.column_stack([counts, np.zeros(len(counts))])
        labels = np.arange(len(batch))[:, None, None], self._labels[batch.take(by_class[:, :1])]
        own = weights if self._equal_weights else weights.take(by_class)
        passed = own.cumsum(axis=2) - (counts.cumsum(axis=1) - counts)[labels]
        ahead = counts[labels] - passed
        change = np.empty(batch.size)
        change[by_class] = _bits(passed) - _bits(passed - own) + _bits(ahead) - _bits(ahead + own)
        return change.reshape(batch.shape)[..., :-1].cumsum(axis=2)

    def threshold(self, column: int, row_below: int, row_above: int) -> float:
        """Return the greatest training value that is not past the middle of two rows' values."""
        values, ordered = self._columns[column], self._sorted[column]
        low, high = values[row_below], values[row_above]
        place = ordered.searchsorted(min(low / 2 + high / 2 + TOLERANCE, high))
        top = max(low, ordered[max(place - 1, 0)])
        if ordered[ordered.searchsorted(top - TOLERANCE)] == top:
            return top
        # Among values that count as equal, the first in the data stands for them all.
        running = np.maximum.accumulate(values[values <= top])
        peaks = running[np.append(True, running[1:] > running[:-1])]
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


def _first_best(scores: np.ndarray, margin: np.ndarray | float) -> np.ndarray:
    """Return `_scan` along the last axis where it has a winner, scanning only close finishes."""
    top = scores.max(axis=-1, keepdims=True)
    winners = (scores >= top - margin).argmax(axis=-1)
    close = (scores >= top - 2 * margin).argmax(axis=-1) < winners
    for row in zip(*close.nonzero()):
        winners[row] = _scan(scores[row], np.broadcast_to(margin, top.shape)[row].item())
    return winners
