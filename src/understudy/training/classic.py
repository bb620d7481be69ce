"""A random forest, a support vector machine and naive Bayes: scikit-learn's, stored as ONNX."""

from __future__ import annotations

import math
import warnings
from abc import abstractmethod
from pathlib import Path
from typing import Any, ClassVar, Sequence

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
from understudy.training.features import Table, TableOptions
from understudy.training.learner import Job, Learner


class ScikitLearner(Learner):
    """It is validated on held-out stretches, and the model that is written learns those too."""

    Options = TableOptions
    max_steps: ClassVar[float] = math.inf

    @abstractmethod
    def estimator(self, seed: int) -> Pipeline:
        """Return an unfitted classifier."""

    def train(self, job: Job) -> Path:
        table = Table.read(job.source, job.reporter, self.options, self.name)
        sizes = [values.shape[1] for values in table.examples.inputs.values()]
        if len(table.rows) > self.max_steps:
            raise UnderstudyError(
                f"{len(table.rows):,} steps are past the limit of {self.max_steps:,} "
                f"for --model {self.name}; use a forest"
            )

        def fit(rows: np.ndarray) -> bytes:
            values, labels = table.cases(rows)
            if len(set(labels)) < 2 or not np.ptp(values, axis=0).any():
                raise UnderstudyError(
                    f"--model {self.name} needs two actions in different situations, "
                    "outside the held-out steps; record more, or use a tree"
                )
            fitted = self.estimator(job.seed).fit(values, labels)
            return as_graph(fitted, len(table.examples.action_space.names), sizes)

        def trial(rows: np.ndarray, unseen: np.ndarray) -> np.ndarray:
            network = Network(fit(rows))  # The figures on the card are those of the stored form.
            samples = zip(*np.split(unseen, np.cumsum(sizes)[:-1], axis=1))
            return np.array([network.scores(*sample).argmax() for sample in samples])

        card = table.card(self.name, job.seed, trial)
        return job.save(seal(fit(table.rows), card))


class Forest(ScikitLearner):
    """A random forest. The limit on leaves keeps its file small, however many steps there are."""

    name = "forest"

    def estimator(self, seed: int) -> Pipeline:
        return make_pipeline(
            RandomForestClassifier(
                min_samples_leaf=5, max_leaf_nodes=1000, random_state=seed % 2**32
            )
        )


class Svm(ScikitLearner):
    """A support vector machine. Its fit takes time with the square of the steps, or worse."""

    name = "svm"
    max_steps = 50_000

    def estimator(self, seed: int) -> Pipeline:
        return make_pipeline(StandardScaler(), SVC(break_ties=True))


class Bayes(ScikitLearner):
    """Naive Bayes, smoothed since a feature may never vary among a rare action's few steps."""

    name = "bayes"

    def estimator(self, seed: int) -> Pipeline:
        return make_pipeline(StandardScaler(), GaussianNB(var_smoothing=1e-2))


def as_graph(fitted: Pipeline, actions: int, sizes: Sequence[int] = ()) -> bytes:
    """Return a serialised ONNX model from 1×features floats to a score for each action.

    With several `sizes`, it takes the features as that many inputs.
    """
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
    graph, votes = model.graph, model.graph.output[1].name
    if isinstance(last, SVC):  # Its votes are no probabilities, but rank the actions as well.
        graph.node.append(helper.make_node("Softmax", [votes], [votes := "votes"], axis=1))
    # An action that was never demonstrated is not among its classes, and scores 0.
    places = np.eye(actions, dtype=np.float32)[last.classes_]
    if isinstance(last, SVC) and len(places) == 2:
        places = places[::-1]  # ONNX gives a lone margin the opposite sign to scikit-learn's.
    graph.initializer.append(numpy_helper.from_array(places, "places"))
    graph.node.append(helper.make_node("MatMul", [votes, "places"], ["scores"]))
    del graph.output[:]
    graph.output.append(helper.make_tensor_value_info("scores", TensorProto.FLOAT, [1, actions]))
    if len(sizes) > 1:
        parts = {f"input_{place}": [1, size] for place, size in enumerate(sizes)}
        graph.node.insert(0, helper.make_node("Concat", list(parts), ["features"], axis=1))
        del graph.input[:]
        for name, shape in parts.items():
            graph.input.append(helper.make_tensor_value_info(name, TensorProto.FLOAT, shape))
    model.ir_version = IR_VERSION
    return model.SerializeToString()
