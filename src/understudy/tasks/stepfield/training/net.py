"""The network that reads the map encoder's vector."""

from __future__ import annotations

import numpy as np
import torch
from torch import nn

from understudy.actions import ActionSpace
from understudy.encoders import Encoder
from understudy.tasks.stepfield.mapping.elevation import ROW_SIZE
from understudy.tasks.stepfield.mapping.encoder import GROUND_SIZE
from understudy.training.networks.net import Trunk

NEAR, WIDE, HIDDEN = 64, 96, 256
NEAR_SPANS, WIDE_SPANS = 13, 6
"""The ground is read in overlapping spans of 4 rows, and those in spans of 3."""


class MapTrunk(Trunk):
    """From N vectors of `size` to features. The same weights read each stretch of the ground."""

    features = 128

    def __init__(self, size: int) -> None:
        super().__init__()
        history = size - GROUND_SIZE
        self.near = nn.Linear(4 * ROW_SIZE, NEAR)
        self.pose = nn.Linear(history, NEAR_SPANS * NEAR)
        self.wide = nn.Linear(3 * NEAR, WIDE)
        self.joint = nn.Sequential(
            nn.Linear(WIDE_SPANS * WIDE + history, HIDDEN),
            nn.LayerNorm(HIDDEN),
            nn.ReLU(),
            nn.Linear(HIDDEN, self.features),
            nn.ReLU(),
        )
        self.pose.weight.data *= 0.3

    def forward(self, vectors: torch.Tensor) -> torch.Tensor:
        ground, history = vectors[:, :GROUND_SIZE], vectors[:, GROUND_SIZE:]
        # On a CPU, matrix products on unfolded rows are far quicker than such small convolutions.
        near = self.near(ground.unfold(1, 4 * ROW_SIZE, 2 * ROW_SIZE).contiguous()).flatten(1)
        near = (near + self.pose(history)).relu()
        wide = self.wide(near.unfold(1, 3 * NEAR, 2 * NEAR).contiguous()).flatten(1).relu()
        return self.joint(torch.cat([wide, history], dim=1))


class BothWays(nn.Module):
    """The mean of a network's logits on each scene and on its mirror image."""

    def __init__(self, net: nn.Module, encoder: Encoder, space: ActionSpace) -> None:
        super().__init__()
        self.net = net
        # The encoder's mirror only reorders and negates, so its result on 1, 2, 3… says how.
        places = encoder.mirror(np.arange(1, encoder.shape[0] + 1, dtype=np.float32)[None])[0]
        self.order, self.signs = torch.tensor(abs(places) - 1).long(), torch.tensor(np.sign(places))
        self.twins = torch.tensor(space.mirror(np.arange(len(space.names))))

    def forward(self, vectors: torch.Tensor) -> torch.Tensor:
        mirrored = vectors.index_select(1, self.order) * self.signs
        own, other = self.net(torch.cat([vectors, mirrored])).chunk(2)
        return (own + other.index_select(1, self.twins)) / 2
