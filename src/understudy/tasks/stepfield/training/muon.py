"""Muon (Jordan and others, 2024), which gets further than Adam for the same time on a CPU.

torch's own works in bf16, which is many times slower on a CPU that lacks it.
"""

from __future__ import annotations

import torch

from understudy.tasks.stepfield.training.net import LaneNet

MOMENTUM = 0.9
ROUNDS, (LINEAR, CUBIC, QUINTIC) = 4, (3.4445, -4.775, 2.0315)
"""The Newton-Schulz iteration that brings a matrix's singular values towards 1."""


class Muon:
    """Steps the hidden layers along their orthogonalised momentum, and the rest by AdamW."""

    def __init__(self, net: LaneNet, decay: float) -> None:
        hidden = [layer.weight for layer in (net.near, net.wide, net.head[0], net.head[3])]
        rest = [each for each in net.parameters() if all(each is not other for other in hidden)]
        self._net, self._decay = net, decay
        self._momenta = [(weight, torch.zeros_like(weight)) for weight in hidden]
        self._adam = torch.optim.AdamW(rest, weight_decay=decay, fused=True)

    def step(self, loss: torch.Tensor, rate: float) -> None:
        """Lower a loss by one step at this learning rate."""
        self._net.zero_grad()
        loss.backward()
        self._adam.param_groups[0]["lr"] = rate
        self._adam.step()
        for weight, momentum in self._momenta:
            momentum.lerp_(weight.grad, 1 - MOMENTUM)
            update = _orthogonal(weight.grad.lerp(momentum, MOMENTUM))
            size = 0.2 * max(weight.shape) ** 0.5  # That of Adam's steps, so one rate suits both.
            weight.data.mul_(1 - rate * self._decay).sub_(update, alpha=rate * size)


def _orthogonal(matrix: torch.Tensor) -> torch.Tensor:
    matrix = matrix / (matrix.norm() + 1e-9)
    for _ in range(ROUNDS):
        square = matrix @ matrix.T
        powers = torch.addmm(square, square, square, beta=CUBIC, alpha=QUINTIC)
        matrix = torch.addmm(matrix, powers, matrix, beta=LINEAR)
    return matrix
