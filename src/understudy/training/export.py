"""From torch to an ONNX graph that is known to compute the same, and on to int8."""

from __future__ import annotations

import logging
import tempfile
import warnings
from pathlib import Path

import numpy as np
import onnx
import torch
from onnxruntime import quantization
from onnxscript.ir.passes.common import ClearMetadataAndDocStringPass

from understudy.errors import UnderstudyError
from understudy.policies.network import IR_VERSION, OPSET, Network

MAX_DISAGREEMENT = 1e-3


def export(net: torch.nn.Module, inputs: np.ndarray) -> bytes:
    """Return a graph from one input to the actions' probabilities, checked on N `inputs`."""
    whole = torch.nn.Sequential(net, torch.nn.Softmax(dim=1))
    whole = whole.to("cpu", memory_format=torch.contiguous_format).eval()
    samples = torch.from_numpy(inputs)
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", FutureWarning)  # torch's, about its own internals
        program = torch.onnx.export(
            whole,
            (samples[:1],),
            input_names=["frame"],
            output_names=["scores"],
            opset_version=OPSET,
            verbose=False,
        )
    ClearMetadataAndDocStringPass()(program.model)  # Its stack traces name the user's folders.
    program.model.ir_version = IR_VERSION
    graph = program.model_proto.SerializeToString()

    network = Network(graph)
    with torch.no_grad():
        gap = np.max(
            [abs(network.scores(f) - whole(s[None])[0].numpy()) for f, s in zip(inputs, samples)]
        )
    if not gap <= MAX_DISAGREEMENT:
        raise UnderstudyError(f"the exported network's scores differ from torch's by {gap:.2g}")
    return graph


def quantise(graph: bytes, frames: np.ndarray) -> bytes:
    """Return a ResNet's graph with its trunk in int8, scaled to suit N×H×W×C `frames`.

    The head stays in floats: it costs little, it settles close calls, and Grad-CAM needs it smooth.
    """
    model = onnx.load_from_string(graph)
    nodes = list(model.graph.node)
    first, *_, head = (place for place, node in enumerate(nodes) if node.op_type == "Conv")
    logging.disable(logging.WARNING)  # It advises a clean-up that torch's exporter has done.
    try:
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "int8.onnx")
            quantization.quantize_static(
                model,
                path,
                _Calibration(frames),
                nodes_to_quantize=[node.name for node in nodes[first:head]],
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


class _Calibration(quantization.CalibrationDataReader):
    def __init__(self, frames: np.ndarray) -> None:
        self._feeds = ({"frame": frame[np.newaxis]} for frame in frames)

    def get_next(self) -> dict[str, np.ndarray] | None:
        return next(self._feeds, None)
