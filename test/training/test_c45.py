import sys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.utils.estimator_checks import check_estimator

from understudy.training.c45 import C45Classifier, growing
from understudy.training.c45.growing import _first_best, _scan
from understudy.training.tree import as_tree

quick = settings(derandomize=True, deadline=None, max_examples=25)


def noisy(seed, rows=200):
    random = np.random.default_rng(seed)
    values = random.normal(size=(rows, 4)).round(1)
    return values, np.digitize(values[:, 0] + values[:, 1] + random.normal(size=rows), [-1, 1])


def test_it_is_a_scikit_learn_estimator():
    why = "C4.5 also demands a number of rows on each side of a split, whatever they weigh"
    check_estimator(
        C45Classifier(),
        expected_failed_checks={"check_sample_weight_equivalence_on_dense_data": why},
        on_skip=None,
    )


def test_a_tree_may_be_deeper_than_the_call_stack():
    labels = np.arange(30 * 400) // 30 % 2
    values = np.arange(len(labels), dtype=float)[:, None]
    limit = sys.getrecursionlimit()
    sys.setrecursionlimit(200)
    try:
        classifier = C45Classifier().fit(values, labels)
        rules = list(as_tree(classifier, ["x"]).rules(["a", "b"]))
    finally:
        sys.setrecursionlimit(limit)
    assert max(rule.count("|") for rule in rules) > 200
    assert classifier.score(values, labels) > 0.9


@quick
@given(st.integers(0, 999))
def test_the_order_of_the_rows_and_rows_without_weight_change_nothing(seed):
    values, labels = noisy(seed)
    order = np.random.default_rng(seed).permutation(200)
    whole = C45Classifier().fit(values[order], labels[order], sample_weight=order < 150)
    part = C45Classifier().fit(values[:150], labels[:150])
    assert as_tree(whole, "abcd") == as_tree(part, "abcd")


@quick
@given(st.integers(0, 999))
def test_the_tree_on_the_robot_decides_as_the_classifier_does(seed):
    values, labels = noisy(seed)
    classifier = C45Classifier().fit(values, labels)
    tree = as_tree(classifier, "abcd")
    probes = np.vstack([values, values + 5e-7, values + 2e-6])
    counts = [tree.follow(dict(zip("abcd", row)))[0].counts for row in probes]
    assert np.argmax(counts, axis=1).tolist() == classifier.predict(probes).tolist()
    assert sum(sum(leaf.counts) for leaf in tree.leaves) == len(values)
    assert classifier.node_count_ == 2 * classifier.get_n_leaves() - 1


@pytest.mark.parametrize("weighted", [False, True])
def test_scoring_nodes_together_gives_the_tree_of_scoring_each_alone(monkeypatch, weighted):
    values, labels = noisy(0, rows=600)
    weights = np.random.default_rng(0).uniform(0.1, 3, 600) if weighted else None
    together = C45Classifier(pruned=False).fit(values, labels, weights)
    monkeypatch.setattr(growing, "BATCH", 1)
    alone = C45Classifier(pruned=False).fit(values, labels, weights)
    assert as_tree(together, "abcd") == as_tree(alone, "abcd") and alone.node_count_ > 50


@quick
@given(st.lists(st.integers(0, 12), min_size=1, max_size=20))
def test_the_quick_search_for_a_cut_agrees_with_scanning_them_in_turn(steps):
    scores = 5 + 0.3 * np.array(steps)
    assert _first_best(scores[None], 1.0)[0] == _scan(scores, 1.0)


@pytest.mark.parametrize("low, high", [(1e17, 1e17 + 16), (-1e300, 1e300), (0, 2e-5)])
def test_values_at_the_limits_of_precision_are_told_apart(low, high):
    values, labels = [[low]] * 5 + [[high]] * 5, ["low"] * 5 + ["high"] * 5
    assert C45Classifier().fit(values, labels).predict(values).tolist() == labels


def test_min_cases_holds_in_a_large_node_too():
    values = np.arange(5000.0)[:, None] >= 30
    leaves = [C45Classifier(min_cases=n).fit(values, values[:, 0]).get_n_leaves() for n in (30, 31)]
    assert leaves == [2, 1]


def test_declared_classes_order_the_scores_and_break_ties():
    classifier = C45Classifier(classes=["z", "unseen", "a"]).fit([[0], [0]], ["a", "z"])
    assert classifier.predict_proba([[0]]).tolist() == [[0.5, 0, 0.5]]
    assert classifier.predict([[0]]) == ["z"]


@pytest.mark.parametrize(
    "options, weights, cause",
    [
        ({"confidence": 0.6}, None, "confidence"),
        ({"min_cases": 0}, None, "min_cases"),
        ({"classes": [0]}, None, "classes"),
        ({}, [1, -1], "Negative"),
        ({}, [1, np.nan], "NaN"),
    ],
)
def test_bad_arguments_are_named(options, weights, cause):
    with pytest.raises(ValueError, match=cause):
        C45Classifier(**options).fit([[0], [1]], [0, 1], weights)
