"""Cutting a grown tree back to what its training cases support. Both steps work in place."""

from __future__ import annotations

from statistics import NormalDist

import numpy as np

from understudy.policies.tree import TOLERANCE
from understudy.training.c45.nodes import LEAF, Cases, Nodes

COLLAPSE_SLACK = 1e-3
SIMPLER_BONUS = 0.1 + TOLERANCE
"""A smaller tree is preferred even if it is expected to make this many more errors."""


def collapse(nodes: Nodes) -> None:
    """Make a leaf of each subtree that has no fewer training errors than that leaf."""
    as_leaf = nodes.counts.sum(axis=1) - nodes.counts.max(axis=1)
    as_tree = as_leaf.copy()
    for node in np.flatnonzero(nodes.feature != LEAF)[::-1]:
        as_tree[node] = as_tree[nodes.children[node]].sum()
    nodes.feature[as_tree >= as_leaf - COLLAPSE_SLACK] = LEAF


def prune(nodes: Nodes, cases: Cases, confidence: float, subtree_raising: bool) -> None:
    """From the leaves up, replace each subtree by a leaf or its larger branch, if no worse."""
    pruner = _Pruner(nodes, cases, confidence, subtree_raising)
    while len(waiting := np.flatnonzero(pruner.waiting)):
        pruner.judge(waiting[~pruner.waiting[nodes.children[waiting]].any(axis=1)])


class _Pruner:
    """Judges every node whose children are done in one set of array operations."""

    def __init__(self, nodes: Nodes, cases: Cases, confidence: float, raising: bool) -> None:
        self._nodes, self._cases = nodes, cases
        self._confidence, self._raising = confidence, raising
        self.waiting = np.zeros(len(nodes.feature), bool)
        """Which nodes have yet to be judged."""
        self._errors = np.zeros(len(nodes.feature))
        """Those expected of the subtree of each node that is done."""
        self._holder = np.zeros(len(cases.labels), int)
        """For each row, the highest node on its path that is done."""
        self._begin(np.zeros(1, int), np.arange(len(cases.labels)))

    def judge(self, ready: np.ndarray) -> None:
        """Keep each of these nodes, make a leaf of it, or put its larger branch in its place."""
        nodes, children = self._nodes, self._nodes.children[ready]
        sides = nodes.counts[children]
        left, right = sides.sum(axis=2).T
        branch = np.where(right > left - TOLERANCE, children[:, 1], children[:, 0])
        parents = np.full(len(nodes.feature), LEAF)
        parents[children] = np.arange(len(ready))[:, None]
        rows = np.flatnonzero((parents != LEAF)[self._holder])
        parent = parents[self._holder[rows]]

        nodes.counts[ready] = sides.sum(axis=1)
        as_leaf = expected_errors(nodes.counts[ready], self._confidence)
        kept, raised = self._errors[children].sum(axis=1), np.full(len(ready), np.inf)
        if self._raising:
            extra = self._holder[rows] != branch[parent]
            raised = self._errors_with(branch, rows[extra], parent[extra])
        cut = as_leaf < np.minimum(kept, raised) + SIMPLER_BONUS
        lifted = ~cut & (raised < kept + SIMPLER_BONUS)

        nodes.feature[ready[cut]] = LEAF
        for array in (nodes.feature, nodes.threshold, nodes.children):
            array[ready[lifted]] = array[branch[lifted]]
        self._errors[ready], self.waiting[ready] = np.where(cut, as_leaf, kept), False
        self._holder[rows] = ready[parent]
        if lifted.any():
            self._begin(ready[lifted], rows[lifted[parent]])

    def _begin(self, tops: np.ndarray, rows: np.ndarray) -> None:
        """Send the rows that some nodes hold down to the leaves, and have all between judged."""
        nodes = self._nodes
        self._holder[rows] = nodes.descend(self._cases.values, rows, self._holder[rows])
        leaves, counts = self._cases.tally(rows, self._holder[rows])
        nodes.counts[leaves] = counts
        self._errors[leaves] = expected_errors(counts, self._confidence)
        while len(tops := tops[nodes.feature[tops] != LEAF]):
            self.waiting[tops] = True
            tops = nodes.children[tops].ravel()

    def _errors_with(self, branches: np.ndarray, rows: np.ndarray, taker: np.ndarray) -> np.ndarray:
        """Return the branches' expected errors if each row also went to `branches[taker]`."""
        reached = self._nodes.descend(self._cases.values, rows, branches[taker])
        leaves, counts = self._cases.tally(rows, reached)
        counts += self._nodes.counts[leaves]
        added = expected_errors(counts, self._confidence) - self._errors[leaves]
        owner = np.empty(len(self._errors), int)
        owner[reached] = taker
        return self._errors[branches] + np.bincount(owner[leaves], added, len(branches))


def expected_errors(counts: np.ndarray, confidence: float) -> np.ndarray:
    """Return the pessimistic number of errors for leaves with …×classes training weight.

    This is the upper confidence limit of a binomial: exact with no errors, by the normal
    approximation from one error on, and interpolated between.
    """
    total = counts.sum(axis=-1)
    errors = total - counts.max(axis=-1)
    z = NormalDist().inv_cdf(1 - confidence)
    rate = np.minimum((np.maximum(errors, 1) + 0.5) / total, 1)
    spread = z * np.sqrt(rate * (1 - rate) / total + (z / total / 2) ** 2)
    limit = total * (rate + z**2 / total / 2 + spread) / (1 + z**2 / total)
    flawless = total * (1 - confidence ** (1 / total))
    return flawless + np.minimum(errors, 1) * (limit - flawless)
