"""Grad-CAM from a model's ONNX file alone: where in an image the evidence for an output lies.

Plain Grad-CAM averages the gradient over the image, which suits a head that pools. Ours does not
pool, since the action depends on where things are, so each place keeps its own gradient (the
variant called HiResCAM). The sum over channels of activation × gradient at one place is the rate at
which the output changes as that place's activations are scaled, so running the head is enough.
"""

from __future__ import annotations

from pathlib import Path
from typing import Sequence

import numpy as np
import onnx
from onnx.utils import Extractor

from understudy.policies.network import Network

NUDGE = 1e-2
"""Small enough to cross few of the head's ReLU kinks, and large enough for float32."""
MAX_PLACES = 400
"""Of a feature map. Each costs two runs of the head."""


class GradCam:
    """A network cut at the last feature map of each input that has one."""

    def __init__(self, trunks: dict[int, Network], head: Network, classifies: bool) -> None:
        self.trunks = trunks
        """By the place of their input among the model's inputs."""
        self._head, self._classifies = head, classifies

    @classmethod
    def of(cls, path: Path) -> GradCam | None:
        """Cut a model file that has loaded, or return None if it has no feature map."""
        model = onnx.shape_inference.infer_shapes(onnx.load_from_string(path.read_bytes()))
        graph, extractor = model.graph, Extractor(model)
        names, maps = [each.name for each in graph.input], _feature_maps(graph)
        if not maps:
            return None

        def cut(starts: list[str], end: str) -> Network:
            return Network(extractor.extract_model(starts, [end]).SerializeToString())

        last = next(node for node in graph.node if graph.output[0].name in node.output)
        classifies = last.op_type == "Softmax"
        end = last.input[0] if classifies else last.output[0]
        trunks = {names.index(name): cut([name], each) for name, each in maps.items()}
        return cls(trunks, cut([maps.get(name, name) for name in names], end), classifies)

    def heat(self, samples: Sequence[np.ndarray], output: int, image: int = 0) -> np.ndarray:
        """Return each place's evidence as rows×columns, scaled so that the strongest is 1 in size.

        For a classifier, that is the evidence for the action `output` over the others. For a
        regression it is signed: how far each place raises or lowers the axis `output`.

        Args:
            samples: One for each of the model's inputs, in order.
            image: The place among them of the input to explain.
        """
        inputs = [
            self.trunks[index].scores(sample) if index in self.trunks else sample
            for index, sample in enumerate(samples)
        ]
        features = inputs[image]
        evidence = np.zeros(features.shape[1:])
        for place in np.ndindex(evidence.shape):
            for sign in (1, -1):
                scale = np.ones(evidence.shape, np.float32)
                scale[place] += sign * NUDGE
                inputs[image] = features * scale
                outputs = self._head.scores(*inputs)
                evidence[place] += sign * (outputs[output] - self._classifies * outputs.mean())
        if self._classifies:
            evidence = evidence.clip(0)
        return evidence / (abs(evidence).max() or 1)


def _feature_maps(graph: onnx.GraphProto) -> dict[str, str]:
    """Return each input's last rectified map, if only through that does it reach the output."""
    shapes = {each.name: each.type.tensor_type.shape.dim for each in graph.value_info}
    sources = {each.name: {each.name} for each in graph.input}
    maps = {}
    for node in graph.node:
        own = set().union(*(sources.get(name, ()) for name in node.input))
        sources.update(dict.fromkeys(node.output, own))
        shape = [side.dim_value for side in shapes.get(node.output[0], ())]
        if node.op_type == "Relu" and len(own) == 1 and len(shape) == 4:
            maps[min(own)] = node.output[0], shape[2] * shape[3]
    return {
        name: each
        for name, (each, places) in maps.items()
        if 0 < places <= MAX_PLACES and not _bypasses(graph, name, each)
    }


def _bypasses(graph: onnx.GraphProto, start: str, cut: str) -> bool:
    """Whether the output still depends on `start` once `cut` is given, as across a skip link."""
    reached = {start}
    for node in graph.node:
        if reached.intersection(node.input):
            reached.update(name for name in node.output if name != cut)
    return graph.output[0].name in reached
