"""What makes a training step quicker, without changing what it learns."""

from __future__ import annotations

from typing import Any

import torch
from torch import nn

MAX_PLACES = 8192
"""Of a batch's output. Beyond it torch's own kernel is as quick, and needs less memory."""


def precision(device: torch.device) -> torch.dtype:
    """Return the narrowest floats that the hardware has. Emulated ones are many times slower."""
    if device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
        return torch.bfloat16 if native else torch.float16
    return torch.bfloat16 if torch.cpu._is_avx512_bf16_supported() else torch.float32


def quicken(net: nn.Module) -> None:
    """Replace each convolution, none of which may have a bias, by a `Conv` with its weights."""
    for name, old in list(net.named_modules()):
        if isinstance(old, nn.Conv2d):
            sizes = old.in_channels, old.out_channels, old.kernel_size, old.stride, old.padding
            new = Conv(*sizes, bias=False, device="meta")
            new.weight = old.weight
            net.set_submodule(name, new)


class Conv(nn.Conv2d):
    """A convolution whose weights' gradient is one matrix product, where that is quicker.

    On a CPU, torch's own takes three to nine times as long on the small maps of the last layers.
    """

    def forward(self, maps: torch.Tensor) -> torch.Tensor:
        if self.training and maps.is_cpu and not torch.is_autocast_enabled("cpu"):
            places = maps[:, 0].numel() / (self.stride[0] * self.stride[1])
            if places <= MAX_PLACES:
                return _ByProduct.apply(maps, self.weight, self.stride, self.padding)
        return super().forward(maps)


class _ByProduct(torch.autograd.Function):
    @staticmethod
    def forward(
        context: Any,
        maps: torch.Tensor,
        weight: torch.Tensor,
        stride: tuple[int, int],
        padding: tuple[int, int],
    ) -> torch.Tensor:
        context.save_for_backward(maps, weight)
        context.geometry = stride, padding
        return nn.functional.conv2d(maps, weight, None, stride, padding)

    @staticmethod
    def backward(context: Any, gradient: torch.Tensor) -> tuple[torch.Tensor | None, ...]:
        (maps, weight), (stride, padding) = context.saved_tensors, context.geometry
        outputs, inputs, height, width = weight.shape
        margins = (0, 0, padding[1], padding[1], padding[0], padding[0])
        padded = nn.functional.pad(maps.permute(0, 2, 3, 1), margins)
        patches = padded.unfold(1, height, stride[0]).unfold(2, width, stride[1])
        patches = patches.permute(0, 1, 2, 4, 5, 3).reshape(-1, height * width * inputs)
        by_weight = gradient.permute(0, 2, 3, 1).reshape(-1, outputs).T @ patches
        by_weight = by_weight.view(outputs, height, width, inputs).permute(0, 3, 1, 2)
        wanted = (context.needs_input_grad[0], False, False)
        by_maps, _, _ = torch.ops.aten.convolution_backward(
            gradient, maps, weight, None, stride, padding, (1, 1), False, (0, 0), 1, wanted
        )
        return by_maps, by_weight, None, None
