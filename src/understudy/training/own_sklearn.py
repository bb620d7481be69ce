"""The user's own scikit-learn estimator or pipeline as an ONNX graph."""

from __future__ import annotations

import warnings
from typing import Any, Mapping

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper
from skl2onnx import to_onnx
from skl2onnx.common.data_types import FloatTensorType
from sklearn.base import is_classifier
from sklearn.pipeline import Pipeline, make_pipeline

from understudy.actions import ActionSpace
from understudy.errors import UnderstudyError
from understudy.policies.network import IR_VERSION, ML_OPSET, OPSET, Network
from understudy.training.classic import as_graph
from understudy.training.dataset import flattened

MAX_GAP = 1e-3
"""Between an output of the graph and the estimator's, in the label's units."""
MAX_DIFFERING = 0.02
"""The share of steps that may differ by more, as rounding can change the branch of a tree."""


def sklearn_graph(estimator: Any, samples: Mapping[str, np.ndarray], space: ActionSpace) -> bytes:
    """Return a graph that is checked on N `samples` of each input."""
    estimator = getattr(estimator, "best_estimator_", estimator)  # That of a grid search.
    features = flattened(samples)
    expected = _predictions(estimator, features, space)
    try:
        if hasattr(estimator, "predict_proba"):
            pipeline = estimator if isinstance(estimator, Pipeline) else make_pipeline(estimator)
            model = onnx.load_from_string(as_graph(pipeline, len(space.names)))
        else:
            model = _prediction_graph(estimator, features.shape[1], space)
    except Exception as error:  # The converter's errors share no narrower base.
        cause = str(error).strip().partition("\n")[0]
        raise UnderstudyError(f"skl2onnx cannot convert this estimator: {cause}") from error
    _flatten_inputs(model.graph, samples)
    graph = model.SerializeToString()

    network = Network(graph)
    outputs = np.array([network.scores(*sample) for sample in zip(*samples.values())])
    chosen = outputs if space.continuous else outputs.argmax(axis=1)
    same = (abs(chosen - expected) <= MAX_GAP).reshape(len(chosen), -1).all(axis=1)
    if 1 - same.mean() > MAX_DIFFERING:
        raise UnderstudyError(
            f"as ONNX, the estimator predicts otherwise on {1 - same.mean():.0%} of the steps, "
            "so it was not saved; it can still drive as an understudy.Policy"
        )
    return graph


def _predictions(estimator: Any, features: np.ndarray, space: ActionSpace) -> np.ndarray:
    """Return what the estimator predicts, or raise if that is not the task's kind of label."""
    if is_classifier(estimator) == space.continuous:
        wanted = "regressor" if space.continuous else "classifier"
        raise UnderstudyError(f"the actions of task {space.settings.task.name} need a {wanted}")
    try:
        predicted = np.asarray(estimator.predict(features))
    except (AttributeError, ValueError) as error:
        raise UnderstudyError(f"fit the estimator on the data set's `flat()`: {error}") from error
    count = len(space.names)
    if space.continuous:
        fits = predicted.shape == (len(features), count)
    else:
        fits = predicted.ndim == 1 and set(estimator.classes_.tolist()) <= set(range(count))
    if not fits:
        raise UnderstudyError("fit the estimator on the data set's `labels`, as they are")
    return predicted


def _prediction_graph(estimator: Any, features: int, space: ActionSpace) -> onnx.ModelProto:
    """Return a graph of `predict` alone: a regressor's values, or 1 for a classifier's action."""
    last = estimator[-1] if isinstance(estimator, Pipeline) else estimator
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", FutureWarning)  # The converter's, and not the user's.
        model = to_onnx(
            estimator,
            name="understudy",
            initial_types=[("features", FloatTensorType([1, features]))],
            options={id(last): {}},  # Or it sets one of its own, which a LinearSVC refuses.
            target_opset={"": OPSET, "ai.onnx.ml": ML_OPSET},
        )
    graph, predicted, count = model.graph, model.graph.output[0].name, len(space.names)
    if not space.continuous:
        graph.initializer.append(numpy_helper.from_array(np.eye(count, dtype="f4"), "places"))
        graph.node.append(helper.make_node("Gather", ["places", predicted], [predicted := "place"]))
    # The converter declares one output however many there are, and may give them as a column.
    graph.initializer.append(numpy_helper.from_array(np.array([1, count]), "row"))
    graph.node.append(helper.make_node("Reshape", [predicted, "row"], ["scores"]))
    del graph.output[:]
    graph.output.append(helper.make_tensor_value_info("scores", TensorProto.FLOAT, [1, count]))
    model.ir_version = IR_VERSION
    return model


def _flatten_inputs(graph: onnx.GraphProto, samples: Mapping[str, np.ndarray]) -> None:
    """Have a graph of one vector take the encoders' arrays, and join them as `flattened` does."""
    joined, nodes = graph.input.pop().name, []
    for place, values in enumerate(samples.values()):
        name, shape = f"input_{place}", [1, *values.shape[1:]]
        kind = TensorProto.UINT8 if values.dtype == np.uint8 else TensorProto.FLOAT
        graph.input.append(helper.make_tensor_value_info(name, kind, shape))
        nodes.append(helper.make_node("Cast", [name], [f"{name}_floats"], to=TensorProto.FLOAT))
        nodes.append(helper.make_node("Flatten", [f"{name}_floats"], [f"{name}_flat"]))
    parts = [f"{each.name}_flat" for each in graph.input]
    for node in reversed([*nodes, helper.make_node("Concat", parts, [joined], axis=1)]):
        graph.node.insert(0, node)
