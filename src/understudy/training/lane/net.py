"""The network that reads an outlook."""

from __future__ import annotations

from typing import Callable

import torch
from torch import nn

from understudy.config.task import Task
from understudy.perception.lane.outlook import GROUND_SIZE, outlook_mirror, outlook_size
from understudy.perception.lane.relief import ROW_SIZE

NEAR, WIDE, HIDDEN = 64, 96, (256, 128)
NEAR_SPANS, WIDE_SPANS = 13, 6
"""The ground is read in overlapping spans of 4 rows, and those in spans of 3."""


class LaneNet(nn.Module):
    """From N outlooks to N×`outputs`. The same weights read each stretch of the ground."""

    def __init__(self, actions: int, outputs: int) -> None:
        super().__init__()
        trail = outlook_size(actions) - GROUND_SIZE
        self.near = nn.Linear(4 * ROW_SIZE, NEAR)
        self.stance = nn.Linear(trail, NEAR_SPANS * NEAR)
        self.wide = nn.Linear(3 * NEAR, WIDE)
        self.head = nn.Sequential(
            nn.Linear(WIDE_SPANS * WIDE + trail, HIDDEN[0]),
            nn.LayerNorm(HIDDEN[0]),
            nn.ReLU(),
            nn.Linear(*HIDDEN),
            nn.ReLU(),
            nn.Linear(HIDDEN[1], outputs),
        )
        self.stance.weight.data *= 0.3
        self.head[-1].weight.data *= 0.05

    def forward(self, outlooks: torch.Tensor) -> torch.Tensor:
        ground, trail = outlooks[:, :GROUND_SIZE], outlooks[:, GROUND_SIZE:]
        # On a CPU, matrix products on unfolded rows are far quicker than such small convolutions.
        near = self.near(ground.unfold(1, 4 * ROW_SIZE, 2 * ROW_SIZE).contiguous()).flatten(1)
        near = (near + self.stance(trail)).relu()
        wide = self.wide(near.unfold(1, 3 * NEAR, 2 * NEAR).contiguous()).flatten(1).relu()
        return self.head(torch.cat([wide, trail], dim=1))


class Mirror(nn.Module):
    """Exchanges left and right in N outlooks."""

    def __init__(self, task: Task) -> None:
        super().__init__()
        self.order, self.signs = map(torch.from_numpy, outlook_mirror(task))
        self.twins = torch.tensor(task.twins)

    def forward(self, outlooks: torch.Tensor) -> torch.Tensor:
        return outlooks.index_select(1, self.order) * self.signs

    def both_ways(
        self, logits: Callable[[torch.Tensor], torch.Tensor], outlooks: torch.Tensor
    ) -> torch.Tensor:
        """Return N×actions: the mean of what `logits` says of each scene and of its mirror."""
        own, mirrored = logits(torch.cat([outlooks, self(outlooks)])).chunk(2)
        return (own + mirrored.index_select(1, self.twins)) / 2
