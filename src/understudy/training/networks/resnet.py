"""The trunk for an image: torchvision's ResNet-18, without its pooling and classifier."""

from __future__ import annotations

import math
from collections import OrderedDict
from pathlib import Path

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file
from torch import nn
from torchvision.models import resnet18

from understudy.errors import UnderstudyError
from understudy.files import refuse_oversized
from understudy.policies.model import MAX_BYTES
from understudy.training.networks.net import Trunk

# ImageNet's statistics, which pretrained weights expect, and then depth's.
MEAN = (0.485, 0.456, 0.406, 0.5)
DEVIATION = (0.229, 0.224, 0.225, 0.25)
REDUCED = 64
"""Channels at each place of the last feature map."""
DROPOUT = 0.3


class ResnetTrunk(Trunk):
    """From N×height×width×channels values of 0–255 to the features at each place.

    The action depends on where things are in the image, which global pooling would discard.
    """

    stages = 4

    def __init__(self, shape: tuple[int, ...]) -> None:
        super().__init__()
        height, width, channels = shape
        # Whole rows, since ONNX Runtime is slow to broadcast three values at a time.
        self.register_buffer("mean", 255 * torch.tensor([MEAN[:channels]] * width))
        self.register_buffer("deviation", 255 * torch.tensor([DEVIATION[:channels]] * width))
        # Not zero_init_residual: the shortcuts alone sample the image, and miss a small block.
        whole = resnet18()
        whole.conv1 = nn.Conv2d(channels, 64, 7, stride=2, padding=3, bias=False)
        self.resnet = nn.Sequential(OrderedDict(list(whole.named_children())[: 4 + self.stages]))
        self.reduce = nn.Sequential(
            nn.Conv2d(32 * 2**self.stages, REDUCED, 1, bias=False),
            nn.BatchNorm2d(REDUCED),
            nn.ReLU(),
            nn.Flatten(),
        )
        stride = 2 * 2**self.stages
        self.grid = math.ceil(height / stride), math.ceil(width / stride)
        self.features = REDUCED * math.prod(self.grid)

    def forward(self, frames: torch.Tensor) -> torch.Tensor:
        return self.reduce(self.resnet(self.standardise(frames.float()).permute(0, 3, 1, 2)))

    def standardise(self, frames: torch.Tensor) -> torch.Tensor:
        """Return frames with values of about -2 to 2."""
        return (frames - self.mean) / self.deviation

    def adopt(self, path: Path) -> None:
        """Take the weights from a file that names them as torchvision and timm do."""
        refuse_oversized(path, MAX_BYTES, "file of weights")
        try:
            weights = load_file(path)
        except SafetensorError as error:
            raise UnderstudyError(f"{path}: damaged weights: {error}") from None
        state = self.resnet.state_dict()
        state["conv1.weight"][:, 3:] = 0  # Depth starts with no say, so the features stay true.
        state["conv1.weight"] = state["conv1.weight"][:, :3]
        # A ResNet-34 has every tensor of a ResNet-18, and more.
        stages = tuple(name for name, _ in self.resnet.named_children())
        for name in (*state, *(name for name in weights if name.startswith(stages))):
            if name.endswith("num_batches_tracked"):
                continue
            if not (name in weights and name in state and weights[name].shape == state[name].shape):
                raise UnderstudyError(f"{path}: not a ResNet-18's weights; they differ at {name}")
            state[name].copy_(weights[name])


class LightTrunk(ResnetTrunk):
    """The first three stages, on frames that are each brought to the same brightness and contrast.

    The fourth stage has three quarters of the weights, and did not steer any better.
    """

    stages = 3

    def __init__(self, shape: tuple[int, ...]) -> None:
        super().__init__(shape)
        self.reduce.append(nn.Dropout(DROPOUT))

    def adopt(self, path: Path) -> None:
        """The first stage is then fixed, which is a third quicker, unless it must learn depth."""
        super().adopt(path)
        if self.resnet.conv1.in_channels == 3:
            for part in (self.resnet.conv1, self.resnet.bn1, self.resnet.layer1):
                part.requires_grad_(False)

    def standardise(self, frames: torch.Tensor) -> torch.Tensor:
        has_depth = frames.shape[3] > 3
        colour = frames[..., :3] if has_depth else frames
        colour = colour - colour.mean((1, 2, 3), keepdim=True)
        colour = colour / ((colour * colour).mean((1, 2, 3), keepdim=True).sqrt() + 2)
        return torch.cat([colour, super().standardise(frames)[..., 3:]], 3) if has_depth else colour
