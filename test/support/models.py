"""Small model files, made by hand, for the tests of whatever loads or runs them."""

import numpy as np

from understudy.config import load_settings
from understudy.config.inputs import Input
from understudy.policies.card import Card
from understudy.policies.model import TreeFile
from understudy.policies.network import seal
from understudy.policies.novelty import Ranges
from understudy.policies.tree import Leaf, Split, Tree
from understudy.tasks.stepfield.features import FEATURE_NAMES


def write_tree(path, settings=None, cameras=None):
    """A tree that goes forward, unless the ground ahead holds a post; then it spins from a roll."""
    settings = settings or load_settings("stepfield")

    def leaf(**counts):
        return Leaf(counts=[counts.get(action, 0) for action in settings.task.actions])

    nodes = [
        Split(feature="near_centre_height", threshold=0.1, below=1, above=2),
        leaf(forward=9, reverse=1),
        Split(feature="roll", threshold=0, below=3, above=4),
        leaf(spin_left=4),
        leaf(spin_right=4),
    ]
    inputs = {"terrain": Input(encoder="terrain", options={"names": list(FEATURE_NAMES)})}
    card = Card(kind="tree", settings=settings, inputs=inputs, cameras=cameras or {})
    path.write_text(TreeFile(card=card, tree=Tree(nodes=nodes)).model_dump_json())
    return path


def image_card(cameras=None):
    inputs = {
        "first": Input(encoder="image", options={"colour": "colour", "height": 32, "width": 32})
    }
    return Card(
        kind="resnet18", settings=load_settings("pick"), inputs=inputs, cameras=cameras or {}
    )


def colour_graph(weights):
    """An ONNX model whose scores are a 32×32 frame's mean colour times 3×actions `weights`."""
    from onnx import TensorProto, helper, numpy_helper

    graph = helper.make_graph(
        [
            helper.make_node("Cast", ["frame"], ["floats"], to=TensorProto.FLOAT),
            helper.make_node("ReduceMean", ["floats"], ["mean"], axes=[1, 2], keepdims=0),
            helper.make_node("MatMul", ["mean", "weights"], ["scores"]),
        ],
        "colour",
        [helper.make_tensor_value_info("frame", TensorProto.UINT8, [1, 32, 32, 3])],
        [helper.make_tensor_value_info("scores", TensorProto.FLOAT, [1, weights.shape[1]])],
        [numpy_helper.from_array(weights.astype(np.float32), "weights")],
    )
    return helper.make_model(graph, ir_version=10, opset_imports=[helper.make_opsetid("", 17)])


def write_network(path, graph=None, card=None):
    """A `pick` model that by default takes its first three actions on red, green and blue."""
    card = card or image_card()
    graph = graph or colour_graph(np.eye(3, len(card.actions)))
    path.write_bytes(seal(graph.SerializeToString(), card))
    return path


def write_vector_network(path, settings, action="forward", novelty=None):
    """An ONNX model on the 34 features that always takes one action."""
    from onnx import TensorProto, helper, numpy_helper

    scores = np.float32([[name == action for name in settings.task.actions]])
    weights = {"weights": np.zeros((len(FEATURE_NAMES), scores.size), np.float32), "bias": scores}
    graph = helper.make_graph(
        [helper.make_node("Gemm", ["features", *weights], ["scores"])],
        "constant",
        [helper.make_tensor_value_info("features", TensorProto.FLOAT, [1, len(FEATURE_NAMES)])],
        [helper.make_tensor_value_info("scores", TensorProto.FLOAT, scores.shape)],
        [numpy_helper.from_array(values, name) for name, values in weights.items()],
    )
    model = helper.make_model(graph, ir_version=10, opset_imports=[helper.make_opsetid("", 17)])
    inputs = {"terrain": Input(encoder="terrain", options={"names": list(FEATURE_NAMES)})}
    card = Card(
        kind="linear",
        settings=settings,
        inputs=inputs,
        novelty={"terrain": novelty} if novelty else {},
    )
    return write_network(path, model, card)


NEVER_FAMILIAR = Ranges(least=[50] * 34, greatest=[51] * 34, threshold=1)
