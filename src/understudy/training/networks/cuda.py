"""Keeping a GPU busy. A small batch's kernels run in less time than Python takes to launch them."""

from __future__ import annotations

from functools import lru_cache
from typing import Callable, Iterable, NamedTuple

import torch


@lru_cache(maxsize=None)
def on_device(constant: torch.Tensor, device: torch.device) -> torch.Tensor:
    """Return a constant's one copy on a device. A CUDA graph cannot copy from the host."""
    return constant.to(device)


class _Capture(NamedTuple):
    graph: torch.cuda.CUDAGraph
    batch: list[torch.Tensor]
    result: torch.Tensor
    gradients: list[torch.Tensor | None]


class Graphed:
    """Runs a forward and backward pass as a CUDA graph, with the same result to the bit.

    A graph repeats kernels and no Python, so `backward` must not branch on its tensors' values.
    """

    def __init__(
        self, backward: Callable[..., torch.Tensor], parameters: Iterable[torch.Tensor]
    ) -> None:
        self._backward, self._parameters = backward, list(parameters)
        self._captures: dict[int, _Capture | None] = {}
        """By the size of the batch."""

    def __call__(self, *batch: torch.Tensor) -> torch.Tensor:
        """Set the parameters' gradients, and return a result that holds until the next call."""
        size = len(batch[0])
        if size not in self._captures:  # cuDNN must choose its kernels before a capture.
            self._captures[size] = None
            return self._backward(*batch)
        capture = self._captures[size] = self._captures[size] or self._capture(batch)
        for place, values in zip(capture.batch, batch):
            place.copy_(values)
        capture.graph.replay()
        for parameter, gradient in zip(self._parameters, capture.gradients):
            parameter.grad = gradient
        return capture.result

    def _capture(self, batch: Iterable[torch.Tensor]) -> _Capture:
        graph, places = torch.cuda.CUDAGraph(), [values.clone() for values in batch]
        with torch.cuda.graph(graph):
            result = self._backward(*places)
        return _Capture(graph, places, result, [each.grad for each in self._parameters])
