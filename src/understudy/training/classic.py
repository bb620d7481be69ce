"""A random forest, a support vector machine and naive Bayes: scikit-learn's, stored as ONNX."""

from __future__ import annotations

import warnings
from pathlib import Path
from typing import Any, Sequence

import numpy as np
from onnx import TensorProto, helper, numpy_helper
from skl2onnx import to_onnx
from skl2onnx.common.data_types import FloatTensorType
from sklearn.ensemble import RandomForestClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from understudy.errors import UnderstudyError
from understudy.policies.network import IR_VERSION, ML_OPSET, OPSET, Network, seal
from understudy.tasks.stepfield.features import FEATURE_NAMES
from understudy.training.examples import Demonstrations, Reporter
from understudy.training.features import Table
from understudy.training.saving import save

MAX_SVM_STEPS = 50_000
"""Its fit takes time with the square of the steps, or worse."""


def train_classic(
    kind: str,
    source: Demonstrations,
    out: Path,
    seed: int,
    overwrite: bool,
    reporter: Reporter,
    names: Sequence[str] = FEATURE_NAMES,
) -> Path:
    """Validate a model on held-out episodes, then fit one on all of them and return its file."""
    table = Table.read(source, names, reporter)
    if kind == "svm" and len(table.rows) > MAX_SVM_STEPS:
        raise UnderstudyError(
            f"{len(table.rows):,} steps are past an SVM's limit of {MAX_SVM_STEPS:,}; use a forest"
        )

    def fit(rows: np.ndarray) -> bytes:
        values, labels = table.cases(rows)
        if len(set(labels)) < 2 or not np.ptp(values, axis=0).any():
            raise UnderstudyError(
                f"--model {kind} needs two actions in different situations, "
                "outside the held-out episodes; record more, or use a tree"
            )
        return as_graph(estimator(kind, seed).fit(values, labels), len(table.examples.actions))

    def trial(rows: np.ndarray, unseen: np.ndarray) -> np.ndarray:
        network = Network(fit(rows))  # The figures on the card are those of the stored form.
        return np.array([network.scores(vector).argmax() for vector in unseen])

    card = table.card(kind, seed, trial)
    return save(seal(fit(table.rows), card), out, overwrite, reporter)


def estimator(kind: str, seed: int) -> Pipeline:
    """Return an unfitted `forest`, `svm` or `bayes`."""
    if kind == "forest":
        # The limit on leaves keeps the file small, however many steps there are.
        forest = RandomForestClassifier(
            min_samples_leaf=5, max_leaf_nodes=1000, random_state=seed % 2**32
        )
        return make_pipeline(forest)
    # Smoothed, since a feature may never vary among the few steps of a rare action.
    last = SVC(break_ties=True) if kind == "svm" else GaussianNB(var_smoothing=1e-2)
    return make_pipeline(StandardScaler(), last)


def as_graph(fitted: Pipeline, actions: int) -> bytes:
    """Return a serialised ONNX model from 1×features floats to a score for each action."""
    last = fitted[-1]
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", FutureWarning)  # The converter's, and not the user's.
        model: Any = to_onnx(
            fitted,
            name="understudy",
            initial_types=[("features", FloatTensorType([1, int(fitted.n_features_in_)]))],
            options={id(last): {"zipmap": False}},
            target_opset={"": OPSET, "ai.onnx.ml": ML_OPSET},
        )
    graph, shares = model.graph, model.graph.output[1].name
    if isinstance(last, SVC):  # Its votes are no probabilities, but rank the actions as well.
        graph.node.append(helper.make_node("Softmax", [shares], [shares := "shares"], axis=1))
    # An action that was never demonstrated is not among its classes, and scores 0.
    places = np.eye(actions, dtype=np.float32)[last.classes_]
    if isinstance(last, SVC) and len(places) == 2:
        places = places[::-1]  # ONNX gives a lone margin the opposite sign to scikit-learn's.
    graph.initializer.append(numpy_helper.from_array(places, "places"))
    graph.node.append(helper.make_node("MatMul", [shares, "places"], ["scores"]))
    del graph.output[:]
    graph.output.append(helper.make_tensor_value_info("scores", TensorProto.FLOAT, [1, actions]))
    model.ir_version = IR_VERSION
    return model.SerializeToString()
