"""The network: torchvision's ResNet-18 under a fully connected head."""

from __future__ import annotations

import math
from pathlib import Path

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file
from torch import nn
from torchvision.models import resnet18

from understudy.errors import UnderstudyError
from understudy.files import refuse_oversized
from understudy.policies.model import MAX_BYTES
from understudy.training.resnet.speed import quicken

# ImageNet's statistics, which pretrained weights expect, and then depth's.
MEAN = (0.485, 0.456, 0.406, 0.5)
DEVIATION = (0.229, 0.224, 0.225, 0.25)
STRIDE = 32
WEIGHTS = "model.safetensors"


class Net(nn.Module):
    """From N×height×width×channels values of 0–255 to N×actions logits."""

    def __init__(self, shape: tuple[int, int, int], actions: int) -> None:
        super().__init__()
        height, width, channels = shape
        # Whole rows, since ONNX Runtime is slow to broadcast three values at a time.
        self.register_buffer("mean", 255 * torch.tensor([MEAN[:channels]] * width))
        self.register_buffer("deviation", 255 * torch.tensor([DEVIATION[:channels]] * width))
        # Not zero_init_residual: the shortcuts alone sample the image, and miss a small block.
        trunk = resnet18()
        trunk.conv1 = nn.Conv2d(channels, 64, 7, stride=2, padding=3, bias=False)
        # The action hangs on where things are in the image, which global pooling would discard.
        del trunk.avgpool, trunk.fc
        self.trunk = nn.Sequential()
        for name, layer in trunk.named_children():
            self.trunk.add_module(name, layer)
        quicken(self.trunk)
        cells = math.ceil(height / STRIDE) * math.ceil(width / STRIDE)
        self.head = nn.Sequential(
            nn.Conv2d(512, 64, 1, bias=False),
            nn.BatchNorm2d(64),
            nn.ReLU(),
            nn.Flatten(),
            nn.Linear(64 * cells, 256, bias=False),
            nn.BatchNorm1d(256),
            nn.ReLU(),
            nn.Linear(256, actions),
        )

    def forward(self, frames: torch.Tensor) -> torch.Tensor:
        scaled = (frames.float() - self.mean) / self.deviation
        return self.head(self.trunk(scaled.permute(0, 3, 1, 2)))

    def adopt(self, path: Path) -> None:
        """Take the trunk's weights from a file that names them as torchvision and timm do."""
        refuse_oversized(path, MAX_BYTES, "file of weights")
        try:
            weights = load_file(path)
        except SafetensorError as error:
            raise UnderstudyError(f"{path}: damaged weights: {error}") from None
        state = self.trunk.state_dict()
        state["conv1.weight"][:, 3:] = 0  # Depth starts with no say, so the features stay true.
        state["conv1.weight"] = state["conv1.weight"][:, :3]
        # A ResNet-34 has every tensor of a ResNet-18, and more.
        for name in (*state, *(name for name in weights if name.startswith("layer"))):
            if name.endswith("num_batches_tracked"):
                continue
            if not (name in weights and name in state and weights[name].shape == state[name].shape):
                raise UnderstudyError(f"{path}: not a ResNet-18's weights; they differ at {name}")
            state[name].copy_(weights[name])


def find_weights(source: str) -> Path:
    """Return the weights in a folder, or else those of the Hugging Face model of that name."""
    from huggingface_hub import hf_hub_download

    path = Path(source).expanduser()
    if path.exists():
        return path / WEIGHTS if path.is_dir() else path
    try:
        return Path(hf_hub_download(source, WEIGHTS))
    except Exception as error:  # The hub's errors come from several libraries.
        cause = str(error).strip().partition("\n")[0]
        raise UnderstudyError(
            f"--pretrained {source}: no such folder, and no {WEIGHTS} from the hub: {cause}"
        ) from None
