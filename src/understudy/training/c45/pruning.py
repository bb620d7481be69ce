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
    as_leaf = expected_errors(nodes.counts, confidence)
    as_tree = as_leaf.copy()

    def errors_of_branch(branch: int, extra: np.ndarray) -> float:
        """Return a branch's expected errors if it also took the rows of its sibling."""
        leaves, place = np.unique(nodes.descend(cases.values, extra, branch), return_inverse=True)
        counts = nodes.counts[leaves]
        np.add.at(counts, (place, cases.labels[extra]), cases.weights[extra])
        return as_tree[branch] + (expected_errors(counts, confidence) - as_leaf[leaves]).sum()

    # A node is visited twice: going down, when its rows are divided, and again coming up.
    pending: list[tuple[int, np.ndarray, list[np.ndarray]]] = [
        (0, np.arange(len(cases.labels)), [])
    ]
    while pending:
        node, rows, sides = pending.pop()
        children = nodes.children[node]
        if not sides:
            counts = cases.counts(rows)
            if (counts != nodes.counts[node]).any():
                as_leaf[node] = expected_errors(counts, confidence)
            nodes.counts[node], as_tree[node] = counts, as_leaf[node]
            if nodes.feature[node] != LEAF:
                above = nodes.above(cases.values, rows, node)
                sides = [rows[~above], rows[above]]
                pending += [(node, rows, sides), *zip(children, sides, ([], []))]
            continue

        weights = nodes.counts[children].sum(axis=1)
        larger = int(weights[1] > weights[0] - TOLERANCE)
        branch = children[larger]
        kept = as_tree[children].sum()
        raised = errors_of_branch(branch, sides[1 - larger]) if subtree_raising else np.inf
        if as_leaf[node] < min(kept, raised) + SIMPLER_BONUS:
            nodes.feature[node] = LEAF
        elif raised < kept + SIMPLER_BONUS:
            for array in (nodes.feature, nodes.threshold, nodes.children):
                array[node] = array[branch]
            pending.append((node, rows, []))
        else:
            as_tree[node] = kept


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
