"""The optimisation, an epoch at a time. Its whole state can be saved between epochs."""

from __future__ import annotations

import math
from typing import Mapping

import numpy as np
import torch
from torch.nn.functional import cross_entropy

from understudy.allocator import keep_freed_memory
from understudy.errors import UnderstudyError
from understudy.policies.card import Epoch
from understudy.training.examples import Examples, Reporter
from understudy.training.resnet.batches import augmented, balanced
from understudy.training.resnet.net import Net
from understudy.training.resnet.recipe import Recipe
from understudy.training.resnet.speed import precision
from understudy.training.resnet.team import Team


class Trainer:
    """An epoch depends only on the recipe, the examples and the state, so a resume is exact."""

    def __init__(self, net: Net, examples: Examples, recipe: Recipe, team: Team) -> None:
        self.training, self.held = examples.split(recipe.held_out, recipe.seed)
        if len(self.training) < 2 * team.size:
            raise UnderstudyError(
                "a network needs at least two steps to train on, for each process; record more"
            )
        self.curves: list[Epoch] = []
        self.best: dict[str, torch.Tensor] = {}
        """The weights after `best_epoch`."""
        self.device, self.precision = team.device, precision(team.device)
        torch.backends.cudnn.deterministic = True
        keep_freed_memory()  # Every step allocates the same large maps.
        self._net = net.to(self.device, memory_format=torch.channels_last)
        self._learner = team.share(self._net)
        self._examples, self._recipe, self._team = examples, recipe, team
        self._mirrored = examples.mirrored_labels
        # Small gradients would vanish in float16.
        self._scaler = torch.GradScaler(self.device.type, enabled=self.precision == torch.float16)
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

    def step(self, rows: np.ndarray, random: np.random.Generator) -> tuple[float, float]:
        """Learn from some examples. Return their summed loss and the number of right choices."""
        examples = self._examples
        flip = random.random(len(rows)) < (0.5 if examples.source.settings.task.mirror else 0)
        labels = self._tensor(np.where(flip, self._mirrored[rows], examples.labels[rows]))
        frames = augmented(self._tensor(examples.take(rows)), flip, random)
        self._optimiser.zero_grad()
        logits = self._logits(self._learner, frames)
        loss = cross_entropy(logits, labels, label_smoothing=self._recipe.label_smoothing)
        self._scaler.scale(loss).backward()
        self._scaler.step(self._optimiser)
        self._scaler.update()
        return _tally(logits.detach(), labels)

    def _learn(self, reporter: Reporter) -> np.ndarray:
        recipe, team, done = self._recipe, self._team, len(self.curves)
        # Every process draws the same order and takes its own part, then its own augmentation.
        order = np.random.default_rng([recipe.seed, done])
        random = np.random.default_rng([recipe.seed, done, 1 + team.rank])
        shown = self.training[balanced(self._examples.labels[self.training], order)]
        batches, totals = self._batches(shown), np.zeros(2)
        self._net.train()
        title = f"Epoch {done + 1} of {recipe.epochs}"
        for number, rows in enumerate(reporter.track(batches, len(batches), title)):
            self._schedule(done * len(batches) + number, recipe.epochs * len(batches))
            totals += self.step(rows, random)
        team.follow(self._net.buffers())
        return team.total(totals) / len(self.training)

    def _schedule(self, step: int, steps: int) -> None:
        # Adam's rate goes with the square root of the whole batch.
        rate = self._recipe.rate((step + 0.5) / steps) * math.sqrt(self._team.size)
        self._optimiser.param_groups[0]["lr"] = rate
        # A plain mean at first, or a short run would end with much of the initial statistics left.
        for layer in self._net.modules():
            if isinstance(layer, (torch.nn.BatchNorm1d, torch.nn.BatchNorm2d)):
                layer.momentum = max(1 / (step + 1), 0.1)

    def _validate(self) -> np.ndarray:
        examples, totals = self._examples, np.zeros(2)
        self._net.eval()
        with torch.no_grad():
            for rows in filter(len, self._batches(self.held)):
                logits = self._logits(self._net, self._tensor(examples.take(rows)))
                totals += _tally(logits, self._tensor(examples.labels[rows]))
        return self._team.total(totals) / len(self.held)

    def _batches(self, rows: np.ndarray) -> list[np.ndarray]:
        """Return this process's batches: even ones, as batch normalisation fails on one frame."""
        team = self._team
        steps = math.ceil(len(rows) / (self._recipe.batch * team.size))
        return np.array_split(rows, steps * team.size)[team.rank :: team.size]

    def _tensor(self, array: np.ndarray) -> torch.Tensor:
        return torch.from_numpy(array).to(self.device)

    def _logits(self, net: torch.nn.Module, frames: torch.Tensor) -> torch.Tensor:
        if self.precision == torch.float32:
            return net(frames)
        with torch.autocast(self.device.type, self.precision):
            return net(frames).float()


def _tally(logits: torch.Tensor, labels: torch.Tensor) -> tuple[float, float]:
    """Return a batch's summed loss and its number of right choices."""
    loss = cross_entropy(logits, labels, reduction="sum")
    return loss.item(), (logits.argmax(dim=1) == labels).sum().item()
