"""C4.5 as a scikit-learn estimator."""

from __future__ import annotations

from typing import Any, Sequence

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_array, check_is_fitted, validate_data

from understudy.training.c45.growing import grow
from understudy.training.c45.nodes import LEAF, Cases
from understudy.training.c45.pruning import collapse, prune


class C45Classifier(ClassifierMixin, BaseEstimator):
    """A C4.5 decision tree on finite numeric features. The defaults are J48's.

    Args:
        confidence: Smaller values prune more. Above 0, and at most 0.5 (J48's -C).
        min_cases: The least weight on each side of a split (-M). Above 25 the trees can differ:
            J48 lets the sides of a large node be as small as 25, and this keeps to `min_cases`.
        pruned: Whether to prune (the opposite of -U).
        subtree_raising: Whether pruning may replace a node by its larger branch (opposite of -S).
        classes: Every class, as an ARFF header declares them. Their number bears on the least size
            of a split, and a tie goes to the earlier. By default, those in `y`, sorted.

    Attributes:
        classes_: The classes, in the order of `predict_proba`'s columns.
        tree_: The fitted `Nodes`.
        node_count_: How many nodes it has, leaves among them.
    """

    def __init__(
        self,
        confidence: float = 0.25,
        min_cases: float = 2,
        pruned: bool = True,
        subtree_raising: bool = True,
        classes: Sequence[Any] | None = None,
    ) -> None:
        self.confidence = confidence
        self.min_cases = min_cases
        self.pruned = pruned
        self.subtree_raising = subtree_raising
        self.classes = classes

    def fit(
        self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None
    ) -> C45Classifier:
        """Grow and prune the tree. Weights count as cases, so scale them to average about 1."""
        if not 0 < self.confidence <= 0.5:
            raise ValueError(f"confidence must be above 0 and at most 0.5, not {self.confidence}")
        if not self.min_cases >= 1:
            raise ValueError(f"min_cases must be at least 1, not {self.min_cases}")
        values, targets = validate_data(self, X, y, dtype=np.float64)
        check_classification_targets(targets)
        weights = _weights(sample_weight, len(values))
        self.classes_, labels = _encode(targets, self.classes)
        present = weights > 0
        cases = Cases(values[present], labels[present], weights[present], len(self.classes_))

        nodes = grow(cases, self.min_cases)
        collapse(nodes)
        if self.pruned:
            prune(nodes, cases, self.confidence, self.subtree_raising)
        self.tree_ = nodes.compact()
        self.node_count_ = len(self.tree_.feature)
        return self

    def apply(self, X: ArrayLike) -> np.ndarray:
        """Return the number of the leaf that each row reaches."""
        check_is_fitted(self)
        values = validate_data(self, X, dtype=np.float64, reset=False)
        return self.tree_.descend(values, np.arange(len(values)))

    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        """Return each class's share of the training weight in each row's leaf."""
        leaves = self.apply(X)
        counts = self.tree_.counts[leaves]
        return counts / counts.sum(axis=1, keepdims=True)

    def predict(self, X: ArrayLike) -> np.ndarray:
        """Return the heaviest class in each row's leaf."""
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]

    def get_n_leaves(self) -> int:
        """Return the number of leaves."""
        check_is_fitted(self)
        return int((self.tree_.feature == LEAF).sum())


def _weights(sample_weight: ArrayLike | None, count: int) -> np.ndarray:
    if sample_weight is None:
        return np.ones(count)
    weights = check_array(
        sample_weight,
        ensure_2d=False,
        dtype=np.float64,
        ensure_non_negative=True,
        input_name="sample_weight",
    )
    if weights.shape != (count,):
        raise ValueError(f"sample_weight has shape {weights.shape}, not ({count},)")
    if not weights.any():
        raise ValueError("sample_weight is all zero")
    return weights


def _encode(targets: np.ndarray, classes: Sequence[Any] | None) -> tuple[np.ndarray, np.ndarray]:
    """Return the classes, and each target's place among them."""
    seen, labels = np.unique(targets, return_inverse=True)
    if classes is None:
        return seen, labels
    places = {name: place for place, name in enumerate(classes)}
    if len(places) < len(classes) or not places.keys() >= set(seen):
        raise ValueError(f"classes must list each of {seen.tolist()} once")
    return np.array(classes), np.array([places[name] for name in seen])[labels]
