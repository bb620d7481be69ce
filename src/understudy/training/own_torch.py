"""The user's own torch module as an ONNX graph."""

from __future__ import annotations

import copy
from typing import Mapping

import numpy as np
import torch

from understudy.actions import ActionSpace
from understudy.errors import UnderstudyError
from understudy.training.export import export


class _OnRobot(torch.nn.Module):
    """Gives a module its inputs as `Dataset` does, and applies softmax to logits."""

    def __init__(self, module: torch.nn.Module, names: list[str], continuous: bool) -> None:
        super().__init__()
        self.module, self.names, self.continuous = module, names, continuous

    def forward(self, *samples: torch.Tensor) -> torch.Tensor:
        inputs = [
            each.permute(0, 3, 1, 2).float().contiguous() / 255
            if each.dtype == torch.uint8
            else each
            for each in samples
        ]
        outputs = self.module(dict(zip(self.names, inputs)) if len(inputs) > 1 else inputs[0])
        return outputs if self.continuous else outputs.softmax(dim=-1)


def torch_graph(
    module: torch.nn.Module, samples: Mapping[str, np.ndarray], space: ActionSpace
) -> bytes:
    """Return a graph that is checked on N `samples` of each input. The module is left as it is."""
    samples = {
        name: each if each.dtype == np.uint8 else each.astype(np.float32)
        for name, each in samples.items()
    }
    whole = _OnRobot(copy.deepcopy(module).cpu(), list(samples), space.continuous).eval()
    try:
        with torch.no_grad():
            shape = tuple(whole(*(torch.from_numpy(each[:1]) for each in samples.values())).shape)
    except (AttributeError, RuntimeError, TypeError) as error:
        raise UnderstudyError(
            f"the module must take a batch of the data set's inputs, and give one tensor: {error}"
        ) from error
    if shape != (1, len(space.names)):
        raise UnderstudyError(
            f"for a batch of one the module gives the shape {shape}, not (1, {len(space.names)}): "
            f"a number for each of {', '.join(space.names)}"
        )
    try:
        return export(whole, samples)
    except torch.onnx.OnnxExporterError as error:
        raise UnderstudyError(
            "torch cannot export this module to ONNX; the error before this one says why"
        ) from error
