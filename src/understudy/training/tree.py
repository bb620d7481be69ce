"""Cloning with a C4.5 tree on named features."""

from __future__ import annotations

from pathlib import Path
from typing import Sequence

import numpy as np
from pydantic import Field, PositiveInt

from understudy.errors import UnderstudyError
from understudy.policies.model import TreeFile
from understudy.policies.tree import MAX_NODES, Leaf, Node, Split, Tree
from understudy.training.c45 import C45Classifier
from understudy.training.c45.nodes import LEAF
from understudy.training.features import Table, TableOptions
from understudy.training.learner import Job, Learner


class TreeOptions(TableOptions):
    """J48's -M and -C, and whether each step is first relabelled with its cheapest action."""

    min_leaf: PositiveInt = 2
    confidence: float = Field(default=0.25, gt=0, le=0.5)
    by_cost: bool = False


class TreeLearner(Learner):
    """A tree is validated on held-out stretches, and the one that is written learns those too."""

    name = "tree"
    suffix = ".json"
    Options = TreeOptions
    options: TreeOptions

    def train(self, job: Job) -> Path:
        options = self.options
        table = Table.read(job.source, job.reporter, options, self.name, options.by_cost)
        if len(table.names) != table.values.shape[1]:
            raise UnderstudyError("a tree's rules need inputs with named features; use a forest")

        def fit(rows: np.ndarray) -> C45Classifier:
            return fit_tree(table, rows, options.min_leaf, options.confidence)

        facts = options.model_dump(include={"min_leaf", "confidence", "by_cost"})
        card = table.card(
            self.name, job.seed, lambda rows, unseen: fit(rows).predict(unseen), **facts
        )
        file = TreeFile(card=card, tree=as_tree(fit(table.rows), table.names))
        return job.save(f"{file.model_dump_json(indent=1)}\n".encode())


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
    classes = range(len(table.examples.action_space.names))
    return C45Classifier(confidence, min_leaf, classes=classes).fit(*table.cases(rows))
