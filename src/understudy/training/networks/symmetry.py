"""A network that treats left and right exactly alike, by deciding on each scene and its mirror."""

from __future__ import annotations

from typing import Callable, Iterable

import numpy as np
import torch
from torch import nn

from understudy.actions import ActionSpace
from understudy.encoders import Encoder
from understudy.training.networks.net import Net


class BothWays(nn.Module):
    """The mean of a network's outputs on each scene and, mirrored back, on its mirror image."""

    def __init__(self, net: Net, encoders: Iterable[Encoder], space: ActionSpace) -> None:
        super().__init__()
        count = len(space.names)
        self.net = net
        self.mirrors = nn.ModuleList(
            Flip(each.mirror) if len(each.shape) == 3 else Swap(each.mirror, each.shape[0])
            for each in encoders
        )
        self.mirror_outputs = Swap(
            space.mirror
            if space.continuous
            else lambda row: row[:, space.mirror(np.arange(count))],
            count,
        )

    def forward(self, *inputs: torch.Tensor) -> torch.Tensor:
        features = []
        for trunk, mirror, samples in zip(self.net.trunks, self.mirrors, inputs):
            both = trunk(torch.cat([samples, mirror(samples)]))
            features.append(mirror.overlay(both, trunk.grid) if trunk.grid else both)
        own, other = self.net.outputs(features).chunk(2)
        return (own + self.mirror_outputs(other)) / 2


class Swap(nn.Module):
    """A mirror of vectors, which must only reorder and negate their elements, as torch."""

    def __init__(self, mirror: Callable[[np.ndarray], np.ndarray], size: int) -> None:
        super().__init__()
        (places,) = mirror(np.arange(1, size + 1, dtype=np.float32)[np.newaxis])
        self.order, self.signs = torch.tensor(abs(places) - 1).long(), torch.tensor(np.sign(places))

    def forward(self, vectors: torch.Tensor) -> torch.Tensor:
        return vectors.index_select(1, self.order) * self.signs


class Flip(nn.Module):
    """A mirror of N×height×width×channels images, as torch."""

    def __init__(self, mirror: Callable[[np.ndarray], np.ndarray]) -> None:
        super().__init__()
        corners = np.arange(4).reshape(1, 2, 2, 1)
        self.axis = 2 if mirror(corners).flat[0] == 1 else 1

    def forward(self, frames: torch.Tensor) -> torch.Tensor:
        return frames.flip(self.axis)

    def overlay(self, features: torch.Tensor, grid: tuple[int, int]) -> torch.Tensor:
        """Return both views' features as they are, by way of one map in which their places match.

        Grad-CAM cuts a graph at its last ReLU of a feature map, and so explains both at once.
        """
        own, other = features.unflatten(1, (-1, *grid)).chunk(2)
        own, other = torch.cat([own, other.flip(self.axis + 1)], dim=1).relu().chunk(2, dim=1)
        return torch.cat([own, other.flip(self.axis + 1)]).flatten(1)
