"""A small one-dimensional convolutional network on a laser scan."""

from __future__ import annotations

import math
from statistics import fmean

import torch
from torch import nn

from understudy.policies.card import Scale
from understudy.training.networks.net import Trunk

LAYERS = ((16, 5, 2), (16, 5, 2), (32, 3, 2))
"""Each convolution's channels, kernel and stride."""
DROPOUT, STRETCH, MOST_LOST = 0.3, 0.05, 0.1
"""Without these, it learns each place by heart. `STRETCH` is the deviation of a scan's scale, and
`MOST_LOST` the greatest share of its sectors that lose their return."""


class ScanTrunk(Trunk):
    """Convolutions along the bearings, then one layer that keeps where each thing lies."""

    features = 128

    def __init__(self, scale: Scale, augment: float = 1.0) -> None:
        """`augment` multiplies `DROPOUT`, `STRETCH` and `MOST_LOST`."""
        super().__init__()
        self._stretch, self._most_lost = augment * STRETCH, augment * MOST_LOST
        # One scale for all sectors, so that a shape looks the same at any bearing.
        self.centre, self.spread = fmean(scale.centre), fmean(scale.spread)
        self.layers = nn.Sequential()
        channels, length = 1, len(scale.centre)
        for width, kernel, stride in LAYERS:
            convolution = nn.Conv1d(channels, width, kernel, stride, kernel // 2, bias=False)
            self.layers.extend(nn.Sequential(convolution, nn.BatchNorm1d(width), nn.ReLU()))
            channels, length = width, math.ceil(length / stride)
        linear = nn.Linear(channels * length, self.features, bias=False)
        dropout = nn.Dropout(augment * DROPOUT)
        last = nn.Flatten(), dropout, linear, nn.BatchNorm1d(self.features), nn.ReLU()
        self.layers.extend(nn.Sequential(*last))

    def forward(self, scans: torch.Tensor) -> torch.Tensor:
        if self.training:
            stretched = scans + self._stretch * torch.randn_like(scans[:, :1]) * (scans > 0)
            kept = torch.rand_like(scans) > self._most_lost * torch.rand_like(scans[:, :1])
            scans = stretched.clamp(min=0) * kept
        return self.layers(((scans - self.centre) / self.spread).unsqueeze(1))
