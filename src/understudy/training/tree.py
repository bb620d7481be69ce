"""Cloning with a C4.5 tree on the terrain features."""

from __future__ import annotations

from pathlib import Path
from typing import Sequence

import numpy as np

from understudy.errors import UnderstudyError
from understudy.policies.model import TreeFile
from understudy.policies.tree import MAX_NODES, Leaf, Node, Split, Tree
from understudy.tasks.stepfield.features import FEATURE_NAMES
from understudy.training.c45 import C45Classifier
from understudy.training.c45.nodes import LEAF
from understudy.training.examples import Demonstrations, Reporter
from understudy.training.features import Table
from understudy.training.saving import save


def train_tree(
    source: Demonstrations,
    out: Path,
    seed: int,
    overwrite: bool,
    reporter: Reporter,
    names: Sequence[str] = FEATURE_NAMES,
    min_leaf: int = 2,
    confidence: float = 0.25,
    by_cost: bool = False,
) -> Path:
    """Validate a tree on held-out episodes, then fit one on all of them and return its file."""
    table = Table.read(source, names, reporter, by_cost)

    def fit(rows: np.ndarray) -> C45Classifier:
        return fit_tree(table, rows, min_leaf, confidence)

    card = table.card("tree", seed, lambda rows, unseen: fit(rows).predict(unseen))
    options = {"min_leaf": min_leaf, "confidence": confidence, "by_cost": by_cost}
    card = card.model_copy(update={"training": card.training.model_copy(update=options)})
    text = TreeFile(card=card, tree=as_tree(fit(table.rows), names)).model_dump_json(indent=1)
    return save(f"{text}\n".encode(), out, overwrite, reporter)


def as_tree(classifier: C45Classifier, names: Sequence[str]) -> Tree:
    """Return a fitted classifier in the form that runs on the robot."""
    if classifier.node_count_ > MAX_NODES:
        raise UnderstudyError(f"the tree is past the limit of {MAX_NODES:,} nodes; use fewer steps")
    fitted = classifier.tree_
    nodes: list[Node] = [
        Leaf(counts=tuple(counts))
        if feature == LEAF
        else Split(feature=names[feature], threshold=threshold, below=below, above=above)
        for feature, threshold, (below, above), counts in zip(
            fitted.feature, fitted.threshold, fitted.children.tolist(), fitted.counts
        )
    ]
    return Tree(nodes=tuple(nodes))


def fit_tree(table: Table, rows: np.ndarray, min_leaf: int, confidence: float) -> C45Classifier:
    """Grow a tree on these rows, and on their mirror images if the task has any."""
    classes = range(len(table.examples.actions))
    return C45Classifier(confidence, min_leaf, classes=classes).fit(*table.cases(rows))
