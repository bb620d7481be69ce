"""Every split, leaf and prediction is compared with those of Weka's own J48."""

import subprocess
import sys

import numpy as np
import pytest

from support.training import Listener
from support.weka import differences, example, run_j48
from understudy.policies.model import load_model
from understudy.tasks.stepfield.features import FEATURE_NAMES
from understudy.training.c45 import C45Classifier
from understudy.training.examples import Demonstrations, read_examples
from understudy.training.inputs import feature_inputs
from understudy.training.learner import Job
from understudy.training.tree import TreeLearner, as_tree


def fit_as_weka(folder, values, labels, classes, weights=None, flags=(), **options):
    random = np.random.default_rng(0)
    near = values + random.normal(size=values.shape) * values.std(axis=0) / 4
    probes = np.vstack([values, near, values[:200] + 5e-7, values[:200] + 2e-6])
    j48 = run_j48(folder, values, labels, classes, weights, probes, flags)
    classifier = C45Classifier(classes=range(classes), **options).fit(values, labels, weights)
    assert differences(classifier, j48) == []
    assert classifier.predict(probes).tolist() == j48.predictions
    return classifier


def noisy(seed, rows):
    """Continuous, coarse, repeated and constant columns, and labels that are a fifth noise."""
    random = np.random.default_rng(seed)
    smooth, coarse = random.normal(size=(rows, 4)), random.integers(0, 10, (rows, 3))
    values = np.column_stack([smooth, coarse, -coarse[:, 0], np.ones(rows), smooth[:, 0] * 1e-4])
    labels = (smooth[:, :3] * 2 + coarse / 3 + smooth[:, 3:] * smooth[:, :3]).argmax(axis=1)
    return values, np.where(random.random(rows) < 0.2, random.integers(0, 5, rows), labels)


@pytest.mark.parametrize("name", ["iris", "diabetes", "glass", "ionosphere", "segment-challenge"])
def test_wekas_examples_give_wekas_trees(tmp_path, name):
    values, labels, classes = example(name)
    declared = fit_as_weka(tmp_path, values, labels, classes)
    by_default = C45Classifier().fit(values, labels)
    assert by_default.tree_.threshold.tolist() == declared.tree_.threshold.tolist()


@pytest.mark.parametrize(
    "flags, options",
    [
        ((), {}),
        (("-U",), {"pruned": False}),
        (("-S",), {"subtree_raising": False}),
        (("-C", 0.05, "-M", 4), {"confidence": 0.05, "min_cases": 4}),
    ],
)
def test_noisy_data_gives_wekas_tree_under_each_option(tmp_path, flags, options):
    assert fit_as_weka(tmp_path, *noisy(1, 1500), 6, flags=flags, **options).node_count_ > 30


@pytest.mark.parametrize("whole", [True, False])
def test_weighted_data_gives_wekas_tree(tmp_path, whole):
    weights = np.random.default_rng(2).uniform(0.1, 4, 800)
    fit_as_weka(tmp_path, *noisy(2, 800), 5, np.ceil(weights) if whole else weights)


def test_the_stepfield_clone_is_wekas_tree(tmp_path):
    collect = ["collect", "--task", "stepfield", "--episodes", "2", "--seed", "0", "--jobs", "1"]
    command = [sys.executable, "-c", "from understudy.cli.main import main; main()", *collect]
    subprocess.run([*command, "--out", tmp_path / "runs"], check=True)
    source = Demonstrations.find([tmp_path / "runs"], Listener())
    examples = read_examples(source, feature_inputs(source), Listener())
    (features,), space = examples.inputs.values(), examples.action_space
    values = np.vstack([features, examples.encoders["terrain"].mirror(features)])
    labels = np.append(examples.labels, space.mirror(examples.labels))

    classifier = fit_as_weka(tmp_path, values, labels, len(space.names))
    fit_as_weka(tmp_path, values, labels, len(space.names), flags=["-U"], pruned=False)
    TreeLearner().train(Job(source, tmp_path / "model.json", Listener()))
    assert load_model(tmp_path / "model.json").predictor == as_tree(classifier, FEATURE_NAMES)
    assert classifier.node_count_ > 1
