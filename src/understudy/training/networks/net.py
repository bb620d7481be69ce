"""A network: a trunk for each input, and a head on their joined features."""

from __future__ import annotations

from typing import Sequence

import numpy as np
import torch
from torch import nn

from understudy.policies.card import Scale

VECTOR_FEATURES, HIDDEN = 128, 256


class Trunk(nn.Module):
    """From N samples of one input to N×`features`."""

    features: int
    grid: tuple[int, int] | None = None
    """The rows and columns of the map that the features are, if they are one."""


class VectorTrunk(Trunk):
    """One layer on the standardised vector."""

    features = VECTOR_FEATURES

    def __init__(self, scale: Scale) -> None:
        super().__init__()
        self.register_buffer("centre", torch.tensor(scale.centre))
        self.register_buffer("spread", torch.tensor(scale.spread))
        self.layer = nn.Linear(len(scale.centre), self.features)

    def forward(self, vectors: torch.Tensor) -> torch.Tensor:
        return self.layer((vectors - self.centre) / self.spread).relu()


class Net(nn.Module):
    """From N samples of each input to N×`outputs`: logits, or with a `scale`, commands."""

    def __init__(
        self, trunks: Sequence[Trunk], outputs: int, scale: Scale | None, hidden: bool = True
    ) -> None:
        """With `hidden`, the head has a layer in which the trunks' features meet."""
        super().__init__()
        self.trunks, self.head = nn.ModuleList(trunks), nn.Sequential()
        features = sum(trunk.features for trunk in trunks)
        if hidden:
            layer = nn.Linear(features, HIDDEN, bias=False)
            self.head.extend(nn.Sequential(layer, nn.BatchNorm1d(HIDDEN), nn.ReLU()))
        self.head.append(nn.Linear(HIDDEN if hidden else features, outputs))
        self.register_buffer("centre", torch.tensor(scale.centre) if scale else None)
        self.register_buffer("spread", torch.tensor(scale.spread) if scale else None)
        if scale:  # It starts at the mean command, so early errors do not undo pretrained weights.
            nn.init.zeros_(self.head[-1].weight)
            nn.init.zeros_(self.head[-1].bias)

    def forward(self, *inputs: torch.Tensor) -> torch.Tensor:
        return self.outputs([trunk(samples) for trunk, samples in zip(self.trunks, inputs)])

    def outputs(self, features: list[torch.Tensor]) -> torch.Tensor:
        """Return the head's outputs, given each trunk's features."""
        outputs = self.head(torch.cat(features, dim=1)).float()
        return outputs if self.centre is None else outputs * self.spread + self.centre


class Probabilities(nn.Module):
    """The softmax of a network's logits."""

    def __init__(self, net: nn.Module) -> None:
        super().__init__()
        self.net = net

    def forward(self, *inputs: torch.Tensor) -> torch.Tensor:
        return self.net(*inputs).softmax(dim=1)


def scale_of(vectors: np.ndarray) -> Scale:
    """Return the mean and deviation of N vectors. An element that never varies is not stretched."""
    spread = vectors.std(axis=0, dtype=float)
    centre = vectors.mean(axis=0, dtype=float)
    return Scale(centre=centre.tolist(), spread=np.where(spread > 1e-6, spread, 1).tolist())
