"""A convolutional network small enough to know its Grad-CAM by hand."""

import numpy as np
from onnx import TensorProto, helper, numpy_helper

from support.models import image_card, write_network
from understudy.policies.card import Training


def write_spotter(path, training=None, head=None):
    """A `pick` model whose feature map is the mean red, green and blue of 4×4 places, 0 to 1.

    `head` is actions×3×4×4. By default, the first action is chosen on red anywhere.
    """
    card = image_card().model_copy(update={"training": training or Training()})
    count = len(card.actions)
    if head is None:
        head = np.zeros((count, 3, 4, 4))
        head[0, 0] = 1
    weights = {
        "means": np.eye(3)[..., None, None] * np.ones((8, 8)) / (64 * 255),
        "head": head.reshape(count, -1).T,
    }
    graph = helper.make_graph(
        [
            helper.make_node("Cast", ["frame"], ["floats"], to=TensorProto.FLOAT),
            helper.make_node("Transpose", ["floats"], ["planes"], perm=[0, 3, 1, 2]),
            helper.make_node("Conv", ["planes", "means"], ["places"], strides=[8, 8]),
            helper.make_node("Relu", ["places"], ["map"]),
            helper.make_node("Flatten", ["map"], ["flat"]),
            helper.make_node("MatMul", ["flat", "head"], ["logits"]),
            helper.make_node("Softmax", ["logits"], ["scores"]),
        ],
        "spotter",
        [helper.make_tensor_value_info("frame", TensorProto.UINT8, [1, 32, 32, 3])],
        [helper.make_tensor_value_info("scores", TensorProto.FLOAT, [1, count])],
        [numpy_helper.from_array(w.astype(np.float32), name) for name, w in weights.items()],
    )
    model = helper.make_model(graph, ir_version=10, opset_imports=[helper.make_opsetid("", 17)])
    return write_network(path, model, card)
