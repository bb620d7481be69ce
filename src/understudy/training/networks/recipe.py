"""How a kind of network is trained."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Callable

if TYPE_CHECKING:
    import torch


@dataclass(frozen=True)
class Recipe:
    """With the data, the network and the seed, this fixes a training run."""

    epochs: int
    batch: int
    """Examples in one step of one process."""
    peak_rate: float
    weight_decay: float = 0.05
    min_steps: int = 0
    """A small data set gets more epochs, until the optimiser has taken about so many steps."""
    held_out: float = 0.1
    """The share of the examples that is kept for validation."""
    soft_labels: bool = False
    """Whether to learn a demonstrator's scores, which say what a wrong action would cost."""
    robust: bool = False
    """Whether to learn the median command and not the mean, which between two ways round an
    obstacle leads into it."""
    both_ways: bool = False
    """Whether a mirrored model also decides on each mirror image, and takes the mean."""
    mixed_precision: bool = False
    cuda_graph: bool = False
    """Whether the network runs the same kernels on every batch, so that a GPU can replay them."""
    augment: Callable[[torch.Tensor], torch.Tensor] | None = None
    """Varies N×channels×height×width images, whose values run from 0 to 1."""
