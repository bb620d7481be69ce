"""A tree and its training cases as flat arrays, so that no depth can overflow the call stack."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from understudy.policies.tree import TOLERANCE

LEAF = -1


@dataclass(frozen=True)
class Cases:
    """N training cases of D features."""

    values: np.ndarray
    """N×D."""
    labels: np.ndarray
    """N indices below `classes`."""
    weights: np.ndarray
    classes: int

    def counts(self, rows: np.ndarray) -> np.ndarray:
        """Return the weight of each class among `rows`."""
        return np.bincount(self.labels[rows], self.weights[rows], self.classes)

    def tally(self, rows: np.ndarray, groups: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the G distinct groups that `rows` are in, and their G×classes `counts`."""
        distinct, place = np.unique(groups, return_inverse=True)
        cells = place * self.classes + self.labels[rows]
        counts = np.bincount(cells, self.weights[rows], len(distinct) * self.classes)
        return distinct, counts.reshape(-1, self.classes)


@dataclass(frozen=True)
class Nodes:
    """M nodes, root first, with children after their parent."""

    feature: np.ndarray
    """M column numbers, or LEAF."""
    threshold: np.ndarray
    children: np.ndarray
    """M×2: where to go at or below the threshold, and above it."""
    counts: np.ndarray
    """M×classes: the training weight that reaches each node."""

    def descend(
        self, values: np.ndarray, rows: np.ndarray, start: np.ndarray | int = 0
    ) -> np.ndarray:
        """Return the leaf that each row reaches, from one node or from one for each row."""
        reached = np.full(len(rows), start)
        moving = np.flatnonzero(self.feature[reached] != LEAF)
        while len(moving):
            at = reached[moving]
            above = values[rows[moving], self.feature[at]] - self.threshold[at] >= TOLERANCE
            reached[moving] = at = self.children[at, above.view("i1")]
            moving = moving[self.feature[at] != LEAF]
        return reached

    def compact(self) -> Nodes:
        """Return only the nodes that the root still leads to, in depth-first order."""
        kept, pending = [], [0]
        while pending:
            kept.append(node := pending.pop())
            if self.feature[node] != LEAF:
                pending.extend(self.children[node, ::-1])
        place = np.zeros(len(self.feature), int)
        place[kept] = np.arange(len(kept))
        feature = self.feature[kept]
        children = np.where(feature[:, None] == LEAF, LEAF, place[self.children[kept]])
        return Nodes(feature, self.threshold[kept], children, self.counts[kept])
