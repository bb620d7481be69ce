"""The optimisation, an epoch at a time. Its whole state can be saved between epochs."""

from __future__ import annotations

import math
from typing import Mapping

import numpy as np
import torch
from torch.nn.functional import cross_entropy

from understudy.errors import UnderstudyError
from understudy.policies.card import Epoch
from understudy.training.examples import Examples, Reporter
from understudy.training.resnet.batches import augmented, balanced
from understudy.training.resnet.net import Net
from understudy.training.resnet.recipe import Recipe


class Trainer:
    """An epoch depends only on the recipe, the examples and the state, so a resume is exact."""

    def __init__(self, net: Net, examples: Examples, recipe: Recipe) -> None:
        self.training, self.held = examples.split(recipe.held_out, recipe.seed)
        if len(self.training) < 2:
            raise UnderstudyError("a network needs at least two steps to train on; record more")
        self.curves: list[Epoch] = []
        self.best: dict[str, torch.Tensor] = {}
        """The weights after `best_epoch`."""
        self.device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
        self.bfloat16 = _has_bfloat16(self.device)
        torch.backends.cudnn.deterministic = True
        self._net = net.to(self.device, memory_format=torch.channels_last)
        self._examples, self._recipe = examples, recipe
        self._optimiser = torch.optim.AdamW(
            net.parameters(), weight_decay=recipe.weight_decay, fused=True
        )

    @property
    def best_epoch(self) -> int:
        """The epoch of least validation loss, or without validation the last. Counted from 1."""
        losses = [epoch.validation_loss or 0 for epoch in self.curves]
        return len(losses) - losses[::-1].index(min(losses))

    def run_epoch(self, reporter: Reporter) -> Epoch:
        """Train for one more epoch, validate, and keep the weights if they are the best yet."""
        figures = [*self._learn(reporter), *(self._validate() if len(self.held) else ())]
        if not np.isfinite(figures).all():
            raise UnderstudyError(f"training diverged in epoch {len(self.curves) + 1}")
        self.curves.append(Epoch(**dict(zip(Epoch.model_fields, figures))))
        if self.best_epoch == len(self.curves):
            self.best = {name: each.cpu().clone() for name, each in self._net.state_dict().items()}
        return self.curves[-1]

    def state(self) -> dict[str, torch.Tensor]:
        """Return every tensor that the next epoch depends on, named PART/NAME."""
        parts = {"net": self._net.state_dict(), "best": self.best}
        parts.update(self._optimiser.state_dict()["state"])
        return {
            f"{part}/{name}": tensor.cpu().contiguous()
            for part, tensors in parts.items()
            for name, tensor in tensors.items()
        }

    def restore(self, state: Mapping[str, torch.Tensor], curves: list[Epoch]) -> None:
        """Carry on from a `state` that was taken after these epochs."""
        parts: dict[str, dict[str, torch.Tensor]] = {}
        for key, tensor in state.items():
            part, _, name = key.partition("/")
            parts.setdefault(part, {})[name] = tensor
        self._net.load_state_dict(parts.pop("net"))
        self.best, self.curves = parts.pop("best"), curves
        # Fused AdamW walks raw memory, so each moment must be laid out as its parameter is.
        moments = {
            index: {
                name: torch.empty_like(parameter).copy_(each) if each.ndim else each.clone()
                for name, each in parts[str(index)].items()
            }
            for index, parameter in enumerate(self._net.parameters())
        }
        self._optimiser.load_state_dict({**self._optimiser.state_dict(), "state": moments})

    def _learn(self, reporter: Reporter) -> np.ndarray:
        recipe, examples, done = self._recipe, self._examples, len(self.curves)
        random = np.random.default_rng([recipe.seed, done])
        batches = self._batches(self.training[balanced(examples.labels[self.training], random)])
        flips = 0.5 if examples.source.settings.task.mirror else 0
        mirrored, totals = examples.mirrored_labels, np.zeros(2)
        self._net.train()
        title = f"Epoch {done + 1} of {recipe.epochs}"
        for number, rows in enumerate(reporter.track(batches, len(batches), title)):
            self._schedule(done * len(batches) + number, recipe.epochs * len(batches))
            flip = random.random(len(rows)) < flips
            labels = self._tensor(np.where(flip, mirrored[rows], examples.labels[rows]))
            logits = self._logits(augmented(self._tensor(examples.inputs[rows]), flip, random))
            self._optimiser.zero_grad()
            cross_entropy(logits, labels, label_smoothing=recipe.label_smoothing).backward()
            self._optimiser.step()
            totals += _tally(logits.detach(), labels)
        return totals / len(self.training)

    def _schedule(self, step: int, steps: int) -> None:
        self._optimiser.param_groups[0]["lr"] = self._recipe.rate((step + 0.5) / steps)
        # A plain mean at first, or a short run would end with much of the initial statistics left.
        for layer in self._net.modules():
            if isinstance(layer, (torch.nn.BatchNorm1d, torch.nn.BatchNorm2d)):
                layer.momentum = max(1 / (step + 1), 0.1)

    def _validate(self) -> np.ndarray:
        examples, totals = self._examples, np.zeros(2)
        self._net.eval()
        with torch.no_grad():
            for rows in self._batches(self.held):
                logits = self._logits(self._tensor(examples.inputs[rows]))
                totals += _tally(logits, self._tensor(examples.labels[rows]))
        return totals / len(self.held)

    def _batches(self, rows: np.ndarray) -> list[np.ndarray]:
        """Divide evenly, since batch normalisation cannot learn from a last batch of one."""
        return np.array_split(rows, math.ceil(len(rows) / self._recipe.batch))

    def _tensor(self, array: np.ndarray) -> torch.Tensor:
        return torch.from_numpy(array).to(self.device)

    def _logits(self, frames: torch.Tensor) -> torch.Tensor:
        with torch.autocast(self.device.type, torch.bfloat16, enabled=self.bfloat16):
            return self._net(frames).float()


def _tally(logits: torch.Tensor, labels: torch.Tensor) -> tuple[float, float]:
    """Return a batch's summed loss and its number of right choices."""
    loss = cross_entropy(logits, labels, reduction="sum")
    return loss.item(), (logits.argmax(dim=1) == labels).sum().item()


def _has_bfloat16(device: torch.device) -> bool:
    """Whether the hardware has it. Emulated, it is many times slower than float32."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return torch.cpu._is_avx512_bf16_supported()
