"""Convolutional networks small enough to know their Grad-CAM by hand."""

import numpy as np
from onnx import TensorProto, helper, numpy_helper

from support.episodes import driving_settings
from support.models import image_card, write_network
from understudy.config.inputs import Input
from understudy.config.loading import revise
from understudy.policies.card import Card, Training

ODOMETRY = {"robot": {"streams": {"odometry": {"kind": "odometry", "topic": "/odom"}}}}
MEANS = np.eye(3)[..., None, None] * np.ones((8, 8)) / (64 * 255)
FRAME = helper.make_tensor_value_info("frame", TensorProto.UINT8, [1, 32, 32, 3])
TRUNK = [
    helper.make_node("Cast", ["frame"], ["floats"], to=TensorProto.FLOAT),
    helper.make_node("Transpose", ["floats"], ["planes"], perm=[0, 3, 1, 2]),
    helper.make_node("Conv", ["planes", "means"], ["places"], strides=[8, 8]),
    helper.make_node("Relu", ["places"], ["map"]),
    helper.make_node("Flatten", ["map"], ["flat"]),
]


def write_spotter(path, training=None, head=None):
    """A `pick` model whose feature map is the mean red, green and blue of 4×4 places, 0 to 1.

    `head` is actions×3×4×4. By default, the first action is chosen on red anywhere.
    """
    card = image_card().model_copy(update={"training": training or Training()})
    count = len(card.actions)
    if head is None:
        head = np.zeros((count, 3, 4, 4))
        head[0, 0] = 1
    nodes = [
        helper.make_node("MatMul", ["flat", "head"], ["logits"]),
        helper.make_node("Softmax", ["logits"], ["scores"]),
    ]
    return _write(path, card, nodes, [FRAME], head=head.reshape(count, -1).T)


def write_driver(path, training=None):
    """A twist model on odometry and the same map. It turns towards red, at 0.3 m/s plus x/100."""
    inputs = {
        "pose": Input(encoder="reading", options={"stream": "odometry", "size": 3}),
        "front": image_card().inputs["first"],
    }
    card = Card(
        kind="resnet18",
        settings=revise(driving_settings(), changes=ODOMETRY),
        inputs=inputs,
        training=training or Training(),
    )
    head = np.zeros((2, 3, 4, 4))
    head[1, 0] = 0.6, 0.2, -0.2, -0.6
    nodes = [
        helper.make_node("Gemm", ["pose", "speed", "bias"], ["pace"]),
        helper.make_node("Gemm", ["flat", "head", "pace"], ["scores"]),
    ]
    pose = helper.make_tensor_value_info("pose", TensorProto.FLOAT, [1, 3])
    weights = {"speed": np.diag([0.01, 0, 0])[:, :2], "bias": np.array([0.3, 0])}
    return _write(path, card, nodes, [pose, FRAME], head=head.reshape(2, -1).T, **weights)


def _write(path, card, nodes, inputs, **weights):
    weights = {"means": MEANS, **weights}
    graph = helper.make_graph(
        [*TRUNK, *nodes],
        "spotter",
        inputs,
        [helper.make_tensor_value_info("scores", TensorProto.FLOAT, [1, len(card.actions)])],
        [numpy_helper.from_array(w.astype(np.float32), name) for name, w in weights.items()],
    )
    model = helper.make_model(graph, ir_version=10, opset_imports=[helper.make_opsetid("", 17)])
    return write_network(path, model, card)
