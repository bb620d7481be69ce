"""From torch to an ONNX graph that is known to compute the same, and on to int8."""

from __future__ import annotations

import logging
import tempfile
import warnings
from pathlib import Path
from typing import Iterator, Mapping

import numpy as np
import onnx
import torch
from onnxruntime import quantization
from onnxscript.ir.passes.common import ClearMetadataAndDocStringPass

from understudy.errors import UnderstudyError
from understudy.policies.network import IR_VERSION, OPSET, Network

MAX_DISAGREEMENT = 1e-3


def export(net: torch.nn.Module, samples: Mapping[str, np.ndarray]) -> bytes:
    """Return a network's graph, with an input for each name, checked on the N `samples` of each."""
    net = net.to("cpu", memory_format=torch.contiguous_format).eval()
    feeds = _feeds(samples)
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", FutureWarning)  # torch's, about its own internals
        program = torch.onnx.export(
            net,
            tuple(map(torch.from_numpy, feeds[0].values())),
            input_names=list(feeds[0]),
            output_names=["scores"],
            opset_version=OPSET,
            verbose=False,
        )
    ClearMetadataAndDocStringPass()(program.model)  # Its stack traces name the user's folders.
    program.model.ir_version = IR_VERSION
    graph = program.model_proto.SerializeToString()

    network = Network(graph)
    with torch.no_grad():
        exact = np.concatenate([net(*map(torch.from_numpy, f.values())).numpy() for f in feeds])
    stored = [network.scores(*each) for each in zip(*samples.values())]
    gap = np.max(abs(stored - exact) / np.maximum(abs(exact), 1))
    if not gap <= MAX_DISAGREEMENT:
        raise UnderstudyError(f"the exported network's scores differ from torch's by {gap:.2g}")
    return graph


def quantise(graph: bytes, samples: Mapping[str, np.ndarray]) -> bytes:
    """Return a graph with its ResNets in int8, scaled to suit the N `samples` of each input.

    The rest stays in floats: it costs little, it settles close calls, and Grad-CAM needs it smooth.
    """
    model = onnx.load_from_string(graph)
    logging.disable(logging.WARNING)  # It advises a clean-up that torch's exporter has done.
    try:
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "int8.onnx")
            quantization.quantize_static(
                model,
                path,
                _Calibration(samples),
                nodes_to_quantize=list(_resnet_nodes(model.graph)),
                activation_type=quantization.QuantType.QUInt8,
                weight_type=quantization.QuantType.QInt8,
                per_channel=True,
                # Without VNNI, x86 adds products in pairs within 16 bits. Weights of 7 bits cannot
                # overflow those, so every CPU gets the same sums.
                reduce_range=True,
            )
            return path.read_bytes()
    finally:
        logging.disable(logging.NOTSET)


def _resnet_nodes(graph: onnx.GraphProto) -> Iterator[str]:
    """Yield the nodes from each trunk's first convolution up to the 1×1 that narrows its output."""
    shapes, inside = {each.name: each.dims for each in graph.initializer}, False
    for node in graph.node:
        if node.op_type == "Conv":
            outputs, inputs, *kernel = shapes[node.input[1]]
            inside = outputs >= inputs and len(kernel) == 2
        if inside:
            yield node.name


def _feeds(samples: Mapping[str, np.ndarray]) -> list[dict[str, np.ndarray]]:
    """Return each sample as a graph takes it: in a batch of one, as bytes or else as float32."""
    typed = [
        each if each.dtype == np.uint8 else each.astype(np.float32) for each in samples.values()
    ]
    names = [f"input_{name}" for name in samples]
    return [{n: np.array([sample]) for n, sample in zip(names, row)} for row in zip(*typed)]


class _Calibration(quantization.CalibrationDataReader):
    def __init__(self, samples: Mapping[str, np.ndarray]) -> None:
        self._feeds = iter(_feeds(samples))

    def get_next(self) -> dict[str, np.ndarray] | None:
        return next(self._feeds, None)
