"""Random changes to N×channels×height×width images of 0 to 1. Depth keeps its values."""

from __future__ import annotations

import torch
from torch.nn import functional
from torchvision.transforms.v2 import ColorJitter

JITTER = ColorJitter(brightness=0.25, contrast=0.2, saturation=0.2, hue=0.01)
"""The change of hue is slight, since colour tells objects apart."""
WARP = 0.06 * torch.tensor([[1, 0.5, 1], [0.5, 1, 1]])
"""The greatest change to each term of an affine map of the image, which spans -1 to 1."""
GAMMA, TINT, SHADING = 0.4, 0.2, 0.4
"""The greatest logarithm of each factor."""
MIXING = 0.5
"""About the most that one colour channel takes from another."""


def jitter(images: torch.Tensor) -> torch.Tensor:
    """Vary the light a little. Nothing moves, since that would change which named step is right."""
    colour = torch.stack([JITTER(image) for image in images[:, :3]])
    return torch.cat([colour, images[:, 3:]], dim=1)


def another_day(images: torch.Tensor) -> torch.Tensor:
    """Vary the light a lot, also across the image; shake the camera a little; blur or sharpen."""
    count, _, height, width = images.shape
    device = images.device

    def noise(*shape: int) -> torch.Tensor:
        return torch.rand(count, *shape, device=device) * 2 - 1

    warp = torch.eye(2, 3, device=device) + noise(2, 3) * WARP.to(device)
    grid = functional.affine_grid(warp, images.shape, align_corners=False)
    images = functional.grid_sample(images, grid, padding_mode="border", align_corners=False)
    logarithm = (images[:, :3] + 1 / 255).log()
    colour = (logarithm * (noise(1, 1, 1) * GAMMA).exp() + noise(3, 1, 1) * TINT).exp()
    mixing = noise(3, 3) * MIXING
    mixing = torch.eye(3, device=device) + mixing - mixing.mean(2, keepdim=True)  # Grey stays grey.
    colour = (mixing @ colour.flatten(2)).view_as(colour)
    shading = functional.interpolate(
        noise(1, 3, 4) * SHADING, (height, width), mode="bilinear", align_corners=True
    )
    colour = colour * shading.exp()
    blurred = functional.avg_pool2d(colour, 3, 1, 1, count_include_pad=False)
    return torch.cat([colour.lerp(blurred, noise(1, 1, 1)), images[:, 3:]], dim=1)
