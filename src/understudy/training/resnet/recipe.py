"""The choices that, with the data, fix a training run."""

from __future__ import annotations

import math
from dataclasses import dataclass

WARM_UP = 0.15


@dataclass(frozen=True)
class Recipe:
    """The defaults suit a few thousand frames, and minutes on a CPU."""

    seed: int = 0
    view: str = "first"
    depth: bool = False
    size: tuple[int, int] | None = None
    """Height and width, or the view's usual ones."""
    epochs: int = 10
    pretrained: str | None = None
    batch: int = 32
    """Frames in one step of one process."""
    peak_rate: float = 1e-3
    weight_decay: float = 0.05
    label_smoothing: float = 0.05
    held_out: float = 0.1
    """The share of episodes kept for validation."""

    def rate(self, progress: float) -> float:
        """Return the learning rate when this share of the run is done: one cycle, up and down."""
        if progress < WARM_UP:
            return self.peak_rate * progress / WARM_UP
        return self.peak_rate * (1 + math.cos(math.pi * (progress - WARM_UP) / (1 - WARM_UP))) / 2
