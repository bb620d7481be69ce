"""From torch to an ONNX graph that is known to compute the same."""

from __future__ import annotations

import logging
import warnings

import numpy as np
import torch
from onnxscript.ir.passes.common import ClearMetadataAndDocStringPass

from understudy.errors import UnderstudyError
from understudy.policies.network import Network
from understudy.training.resnet.net import Net

# The newest that ONNX Runtime 1.19, the last for Python 3.8, is known to load.
OPSET, IR_VERSION = 18, 10
MAX_DISAGREEMENT = 1e-3


def export(net: Net, frames: np.ndarray) -> bytes:
    """Return a graph from one frame to the actions' probabilities, checked on N×H×W×C `frames`."""
    whole = torch.nn.Sequential(net, torch.nn.Softmax(dim=1))
    whole = whole.to("cpu", memory_format=torch.contiguous_format).eval()
    samples = torch.from_numpy(frames)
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
            [abs(network.scores(f) - whole(s[None])[0].numpy()) for f, s in zip(frames, samples)]
        )
    if not gap <= MAX_DISAGREEMENT:
        raise UnderstudyError(f"the exported network's scores differ from torch's by {gap:.2g}")
    return graph
