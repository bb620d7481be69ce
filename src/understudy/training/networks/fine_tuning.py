"""Putting a model file's weights back into the torch network that it was exported from.

An exported graph has each batch normalisation folded into the layer before it, and may be in int8.
Its layers are matched with the network's by their shapes and order, and the result is checked.
"""

from __future__ import annotations

from collections import defaultdict
from typing import Mapping, Sequence

import numpy as np
import onnx
import torch
from onnx import numpy_helper
from torch import nn

from understudy.errors import UnderstudyError
from understudy.policies.model import Model
from understudy.policies.network import Network
from understudy.training.networks.trainer import NORMS, as_tensor

MAX_GAP = 0.1
"""Between the file's outputs and the network's, on average and in their natural range. int8 rounds
activations as well as weights, so they are never the same."""


@torch.no_grad()
def restore(
    net: nn.Module, whole: nn.Module, model: Model, samples: Mapping[str, np.ndarray]
) -> None:
    """Give `net` a model's weights, with normalisations that suit the N `samples` of new data.

    `whole` is `net` as it is exported.
    """
    misfit = UnderstudyError(
        f"--from {model.path}: its graph is not the network that --model {model.card.kind} trains"
    )
    stored = _layers(onnx.load(model.path, "protobuf").graph)
    modules, hooks = list(net.modules()), []
    for layer, after in zip(modules, [*modules[1:], None]):
        if isinstance(layer, (nn.Conv1d, nn.Conv2d, nn.Linear, nn.LayerNorm)):
            if not stored[tuple(layer.weight.shape)]:
                raise misfit
            weight, bias = map(torch.tensor, stored[tuple(layer.weight.shape)].pop(0))
            layer.weight.copy_(weight)
            (after if isinstance(after, NORMS) else layer).bias.copy_(bias)
        elif isinstance(layer, NORMS):
            hooks.append(layer.register_forward_pre_hook(_unfold))
    outputs = whole.eval()(*map(as_tensor, samples.values())).numpy()
    for hook in hooks:
        hook.remove()

    assert isinstance(model.predictor, Network)
    theirs = [model.predictor.scores(*each) for each in zip(*samples.values())]
    scale = model.card.training.output_scale
    if not np.mean(abs(outputs - theirs) / (scale.spread if scale else 1)) < MAX_GAP:
        raise misfit


def has_layer(model: Model, shape: tuple[int, ...]) -> bool:
    """Return whether a model's graph has weights of some shape."""
    return shape in _layers(onnx.load(model.path, "protobuf").graph)


def _unfold(norm: nn.Module, inputs: Sequence[torch.Tensor]) -> None:
    """Give a normalisation its input's statistics, and the scale and shift that undo them."""
    channels = inputs[0].transpose(0, 1).flatten(1)
    variance, mean = torch.var_mean(channels, dim=1, correction=0)
    norm.running_mean.copy_(mean)
    norm.running_var.copy_(variance)
    norm.weight.copy_((variance + norm.eps).sqrt())
    norm.bias += mean


def _layers(graph: onnx.GraphProto) -> dict[tuple[int, ...], list[tuple[np.ndarray, np.ndarray]]]:
    """Return each weight and bias by the weight's shape: each trunk's in turn, then the rest."""
    constants = {each.name: numpy_helper.to_array(each) for each in graph.initializer}
    sources = {each.name: {place} for place, each in enumerate(graph.input)}
    # A layer on more than two axes is exported as a MatMul, and then an Add of its bias.
    added = {n.input[0]: n.input[1] for n in graph.node if n.op_type == "Add"}
    found = []
    for node in graph.node:
        own = {place for name in node.input for place in sources.get(name, ())}
        sources.update(dict.fromkeys(node.output, own))
        given = [constants.get(name) for name in node.input]
        if node.op_type == "DequantizeLinear" and given[0] is not None:
            values, scale, zero = (constants[name].astype(np.float32).T for name in node.input)
            constants[node.output[0]] = ((values - zero) * scale).T
        elif node.op_type in ("Conv", "Gemm", "LayerNormalization") and given[1] is not None:
            found.append((sorted(own), given[1], given[2] if len(given) > 2 else None))
        elif node.op_type == "MatMul" and given[1] is not None:
            found.append((sorted(own), given[1].T, constants.get(added.get(node.output[0]))))
    layers = defaultdict(list)
    for _, weight, bias in sorted(found, key=lambda layer: (len(layer[0]), layer[0])):
        layers[weight.shape].append((weight, np.zeros(len(weight)) if bias is None else bias))
    return layers
