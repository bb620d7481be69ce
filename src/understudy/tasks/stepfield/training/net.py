"""The network that reads an outlook."""

from __future__ import annotations

from typing import Callable

import torch
from torch import nn

from understudy.config.task import TaskSettings
from understudy.tasks.stepfield.mapping.elevation import ROW_SIZE
from understudy.tasks.stepfield.mapping.encoder import GROUND_SIZE, map_mirror, map_size

NEAR, WIDE, HIDDEN = 64, 96, (256, 128)
NEAR_SPANS, WIDE_SPANS = 13, 6
"""The ground is read in overlapping spans of 4 rows, and those in spans of 3."""


class LaneNet(nn.Module):
    """From N map_vectors to N×`outputs`. The same weights read each stretch of the ground."""

    def __init__(self, actions: int, outputs: int) -> None:
        super().__init__()
        trail = map_size(actions) - GROUND_SIZE
        self.near = nn.Linear(4 * ROW_SIZE, NEAR)
        self.pose = nn.Linear(trail, NEAR_SPANS * NEAR)
        self.wide = nn.Linear(3 * NEAR, WIDE)
        self.head = nn.Sequential(
            nn.Linear(WIDE_SPANS * WIDE + trail, HIDDEN[0]),
            nn.LayerNorm(HIDDEN[0]),
            nn.ReLU(),
            nn.Linear(*HIDDEN),
            nn.ReLU(),
            nn.Linear(HIDDEN[1], outputs),
        )
        self.pose.weight.data *= 0.3
        self.head[-1].weight.data *= 0.05

    def forward(self, map_vectors: torch.Tensor) -> torch.Tensor:
        ground, trail = map_vectors[:, :GROUND_SIZE], map_vectors[:, GROUND_SIZE:]
        # On a CPU, matrix products on unfolded rows are far quicker than such small convolutions.
        near = self.near(ground.unfold(1, 4 * ROW_SIZE, 2 * ROW_SIZE).contiguous()).flatten(1)
        near = (near + self.pose(trail)).relu()
        wide = self.wide(near.unfold(1, 3 * NEAR, 2 * NEAR).contiguous()).flatten(1).relu()
        return self.head(torch.cat([wide, trail], dim=1))


class Mirror(nn.Module):
    """Exchanges left and right in N map_vectors."""

    def __init__(self, task: TaskSettings) -> None:
        super().__init__()
        self.order, self.signs = map(torch.from_numpy, map_mirror(task))
        self.twins = torch.tensor(task.twins)

    def forward(self, map_vectors: torch.Tensor) -> torch.Tensor:
        return map_vectors.index_select(1, self.order) * self.signs

    def both_ways(
        self, logits: Callable[[torch.Tensor], torch.Tensor], map_vectors: torch.Tensor
    ) -> torch.Tensor:
        """Return N×actions: the mean of what `logits` says of each scene and of its mirror."""
        own, mirrored = logits(torch.cat([map_vectors, self(map_vectors)])).chunk(2)
        return (own + mirrored.index_select(1, self.twins)) / 2
