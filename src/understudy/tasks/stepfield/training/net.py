"""The network that reads the map encoder's vector."""

from __future__ import annotations

import torch
from torch import nn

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
