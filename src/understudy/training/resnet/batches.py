"""What the network is shown in an epoch. All chance comes from the generator that is passed in."""

from __future__ import annotations

import numpy as np
import torch

BRIGHTNESS, CONTRAST, SATURATION, TINT = 0.25, 0.2, 0.2, 0.05
"""The most by which each is scaled up or down. The tint is mild, as colour tells objects apart."""


def balanced(labels: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """Return as many places in `labels` as it has, shuffled, with rare labels more often.

    A label's share goes with the square root of its count. The one `grasp` of an episode then
    matters beside its many turns, yet a doubtful frame still leans to the commoner action.
    """
    by_label = np.lexsort((random.random(len(labels)), labels))
    ends = np.cumsum(np.bincount(labels)[labels[by_label]] ** -0.5)
    marks = (np.arange(len(labels)) + random.random()) * ends[-1] / len(labels)
    return random.permutation(by_label[np.searchsorted(ends[:-1], marks)])


def augmented(frames: torch.Tensor, flip: np.ndarray, random: np.random.Generator) -> torch.Tensor:
    """Return N×H×W×C bytes as floats under other lighting, mirrored where `flip` says.

    Nothing is shifted, cropped or scaled, since that would change which action is right.
    """

    def factor(most: float, channels: int = 1) -> torch.Tensor:
        drawn = random.uniform(1 - most, 1 + most, (len(frames), 1, 1, channels))
        return torch.tensor(drawn, dtype=torch.float32, device=frames.device)

    result = frames.float()
    result[flip] = result[flip].flip(2)
    colour = result[..., :3] * (factor(BRIGHTNESS) * factor(TINT, 3))
    grey = colour.mean(dim=3, keepdim=True)
    colour = torch.lerp(grey, colour, factor(SATURATION))
    colour = torch.lerp(grey.mean(dim=(1, 2), keepdim=True), colour, factor(CONTRAST))
    result[..., :3] = colour.clamp(0, 255)
    return result
