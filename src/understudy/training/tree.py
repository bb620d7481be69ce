"""Cloning with a C4.5 tree on the terrain features."""

from __future__ import annotations

from pathlib import Path
from typing import Callable, Sequence

import numpy as np

from understudy.errors import UnderstudyError
from understudy.files import atomic
from understudy.messages import Snapshot
from understudy.perception.encoder import FEATURE_NAMES, TerrainEncoder, mirror_features
from understudy.policies.card import Card, TerrainInputs
from understudy.policies.model import TreeFile
from understudy.policies.tree import MAX_NODES, Leaf, Node, Split, Tree
from understudy.training.c45 import C45Classifier
from understudy.training.c45.nodes import LEAF
from understudy.training.examples import Demonstrations, Examples, Reporter, read_examples

HELD_OUT = 0.2


def train_tree(source: Demonstrations, out: Path, seed: int, reporter: Reporter) -> None:
    """Validate a tree on held-out episodes, then fit one on all of them and write it."""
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
    with atomic(out) as scratch:
        scratch.write_text(TreeFile(card=card, tree=tree).model_dump_json(indent=1) + "\n", "utf-8")


def terrain_examples(source: Demonstrations, reporter: Reporter) -> Examples:
    """Return the N×34 features of the labelled steps."""
    task = source.settings.task
    if task.terrain is None:
        raise UnderstudyError(
            f"task {task.name} has no terrain features for a tree; use --model resnet18"
        )

    def new_encoder() -> Callable[[Snapshot], np.ndarray]:
        encoder = TerrainEncoder(source.settings)
        return lambda snapshot: np.array(encoder.update(snapshot).values)

    blank = np.zeros(len(FEATURE_NAMES))
    return read_examples(source, new_encoder, blank, [task.terrain.stream], reporter)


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
