"""Grad-CAM from a model's ONNX file alone: where in a frame the evidence for an action lies.

Plain Grad-CAM averages the gradient over the image, which suits a head that pools. Ours does not
pool, since the action hangs on where things are, so each place keeps its own gradient (the variant
called HiResCAM). The sum over channels of activation × gradient at one place is the rate at which
the score changes as that place's activations are scaled, so running the head forwards is enough.
"""

from __future__ import annotations

from pathlib import Path

import numpy as np
import onnx
from onnx.utils import Extractor

from understudy.policies.network import Network

NUDGE = 1e-2
"""Small enough to cross few of the head's ReLU kinks, and large enough for float32."""


class GradCam:
    """A network cut in two at its last feature map."""

    def __init__(self, trunk: Network, head: Network) -> None:
        self._trunk, self._head = trunk, head

    @classmethod
    def of(cls, path: Path) -> GradCam | None:
        """Cut a model file that has loaded, or return None if it has no feature map and logits."""
        model = onnx.shape_inference.infer_shapes(onnx.load_from_string(path.read_bytes()))
        graph = model.graph
        ranks = {value.name: len(value.type.tensor_type.shape.dim) for value in graph.value_info}
        maps = [n.output[0] for n in graph.node if n.op_type == "Relu" and ranks[n.output[0]] == 4]
        last = graph.node[-1]
        if not maps or last.op_type != "Softmax":
            return None
        parts = ((graph.input[0].name, maps[-1]), (maps[-1], last.input[0]))
        cut = Extractor(model).extract_model
        return cls(*(Network(cut([start], [end]).SerializeToString()) for start, end in parts))

    def heat(self, frame: np.ndarray, action: int) -> np.ndarray:
        """Return rows×columns from 0 to 1: each place's evidence for `action` over the others."""
        features = self._trunk.scores(frame)
        evidence = np.zeros(features.shape[1:])
        for place in np.ndindex(evidence.shape):
            for sign in (1, -1):
                scale = np.ones(evidence.shape, np.float32)
                scale[place] += sign * NUDGE
                logits = self._head.scores(features * scale)
                evidence[place] += sign * (logits[action] - logits.mean())
        evidence = evidence.clip(0)
        return evidence / (evidence.max() or 1)
