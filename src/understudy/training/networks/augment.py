"""Random changes to N×channels×height×width images of 0 to 1. Depth keeps its values."""

from __future__ import annotations

import math

import torch
from torch.nn import functional

from understudy.training.networks.cuda import on_device

BRIGHTNESS, CONTRAST, SATURATION = 0.25, 0.2, 0.2
"""The greatest share by which `jitter` changes each."""
HUE = 0.01
"""In turns. It is slight, since colour tells objects apart."""
LUMA = torch.tensor([0.299, 0.587, 0.114])
ABOUT_GREY = torch.tensor([[0, -1, 1], [1, 0, -1], [-1, 1, 0]]) / math.sqrt(3)
"""How fast a colour changes as its hue turns, for each radian."""
WARP = 0.06 * torch.tensor([[1, 0.5, 1], [0.5, 1, 1]])
"""The greatest change to each term of an affine map of the image, which spans -1 to 1."""
GAMMA, TINT, SHADING = 0.4, 0.2, 0.4
"""The greatest logarithm of each factor."""
MIXING = 0.5
"""About the most that one colour channel takes from another."""


def jitter(images: torch.Tensor) -> torch.Tensor:
    """Vary the light a little. Nothing moves, since that would change which named step is right."""
    colour, device = images[:, :3].flatten(2), images.device
    same, luma = torch.eye(3, device=device), on_device(LUMA, device)
    noise = torch.rand(4, len(images), 1, 1, device=device) * 2 - 1
    brightness, contrast = 1 + BRIGHTNESS * noise[0], 1 + CONTRAST * noise[1]
    # Each change is linear, so one matrix and one offset make them all, to the whole batch at once.
    mixing = same + SATURATION * noise[2] * (same - luma)
    mixing = mixing + math.tau * HUE * noise[3] * on_device(ABOUT_GREY, device)
    grey = (luma @ colour.mean(dim=2, keepdim=True))[:, None]
    colour = torch.baddbmm(
        brightness * (1 - contrast) * grey, brightness * contrast * mixing, colour
    )
    return torch.cat([colour.clamp_(0, 1).view_as(images[:, :3]), images[:, 3:]], dim=1)


def another_day(images: torch.Tensor) -> torch.Tensor:
    """Vary the light a lot, also across the image; shake the camera a little; blur or sharpen."""
    count, _, height, width = images.shape
    device = images.device

    def noise(*shape: int) -> torch.Tensor:
        return torch.rand(count, *shape, device=device) * 2 - 1

    warp = torch.eye(2, 3, device=device) + noise(2, 3) * on_device(WARP, device)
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
