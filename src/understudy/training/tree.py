"""Cloning with a C4.5 tree on the terrain features."""

from __future__ import annotations

from pathlib import Path
from typing import Sequence

import numpy as np

from understudy.errors import UnderstudyError
from understudy.perception.encoder import FEATURE_NAMES, mirror_features
from understudy.policies.card import Card, TerrainInputs
from understudy.policies.model import TreeFile
from understudy.policies.tree import MAX_NODES, Leaf, Node, Split, Tree
from understudy.training.c45 import C45Classifier
from understudy.training.c45.nodes import LEAF
from understudy.training.examples import Demonstrations, Examples, Reporter, terrain_examples
from understudy.training.saving import save

HELD_OUT = 0.2


def train_tree(
    source: Demonstrations, out: Path, seed: int, overwrite: bool, reporter: Reporter
) -> Path:
    """Validate a tree on held-out episodes, then fit one on all of them and return its file."""
    examples = terrain_examples(source, reporter)
    training, held = examples.split(HELD_OUT, seed)
    validation = None
    if len(held):
        chosen = fit_tree(examples, training).predict(examples.inputs[held])
        validation = examples.validation(held, chosen)

    card = Card(
        kind="tree",
        settings=source.settings,
        inputs=TerrainInputs(names=FEATURE_NAMES),
        cameras=examples.cameras,
        training=examples.summary(seed, validation),
    )
    tree = as_tree(fit_tree(examples, np.arange(len(examples.labels))), FEATURE_NAMES)
    text = TreeFile(card=card, tree=tree).model_dump_json(indent=1) + "\n"
    return save(text.encode(), out, overwrite, reporter)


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


def fit_tree(examples: Examples, rows: np.ndarray) -> C45Classifier:
    """Grow a tree on these rows of the examples, and on their mirror images if the task has any."""
    values, labels = examples.inputs[rows], examples.labels[rows]
    if examples.source.settings.task.mirror:
        values = np.vstack([values, mirror_features(values)])
        labels = np.append(labels, examples.mirrored_labels[rows])
    return C45Classifier(classes=range(len(examples.actions))).fit(values, labels)
