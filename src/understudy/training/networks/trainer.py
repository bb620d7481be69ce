"""The optimisation of any network, an epoch at a time. Its state can be saved between epochs."""

from __future__ import annotations

import math
from typing import Any, Callable

import numpy as np
import torch
from torch import nn

from understudy.errors import UnderstudyError
from understudy.policies.card import Epoch
from understudy.training.examples import Examples, Reporter
from understudy.training.networks.cuda import Graphed
from understudy.training.networks.objectives import Objective
from understudy.training.networks.processes import ProcessGroup
from understudy.training.networks.recipe import Recipe
from understudy.training.networks.threads import Threads
from understudy.training.split import Split

WARM_UP = 0.15
"""The share of the run in which the learning rate rises. It then falls to zero."""
MAX_ADDED_EPOCHS = 50
"""The most epochs that a recipe's `min_steps` can bring about."""
NORM_MOMENTUM = 0.1
NORMS = (nn.BatchNorm1d, nn.BatchNorm2d)


def precision(device: torch.device) -> torch.dtype:
    """Return the narrowest floats that the hardware has. Emulated ones are many times slower."""
    if device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
        return torch.bfloat16 if native else torch.float16
    return torch.bfloat16 if torch.cpu.get_capabilities().get("avx512_bf16") else torch.float32


def as_tensor(samples: np.ndarray) -> torch.Tensor:
    """Return an input's samples as a network takes them: images as bytes, and else float32."""
    tensor = torch.from_numpy(np.ascontiguousarray(samples))
    return tensor if tensor.dtype == torch.uint8 else tensor.float()


class Trainer:
    """But for rounding, an epoch depends only on the arguments and the state, so it can resume."""

    def __init__(
        self,
        net: nn.Module,
        examples: Examples,
        split: Split,
        objective: Objective,
        recipe: Recipe,
        seed: int,
        group: ProcessGroup,
    ) -> None:
        if len(split.training) < 2 * group.size:
            raise UnderstudyError(
                "a network needs at least two steps to train on, for each process; record more"
            )
        self._examples, self._objective, self._recipe = examples, objective, recipe
        self.split, self._seed, self.group = split, seed, group
        steps = len(self._batches(split.training))
        self.epochs = max(recipe.epochs, min(math.ceil(recipe.min_steps / steps), MAX_ADDED_EPOCHS))
        self.curves: list[Epoch] = []
        self.best: dict[str, torch.Tensor] = {}
        """The weights after `best_epoch`."""
        self.precision = precision(group.device) if recipe.mixed_precision else torch.float32
        self._threads = Threads()
        torch.backends.cudnn.deterministic = True
        self._net = net.to(group.device, memory_format=torch.channels_last)
        self._shared = nn.parallel.DistributedDataParallel(net) if group.size > 1 else net
        self._norms = [layer for layer in net.modules() if isinstance(layer, NORMS)]
        self._steady_backward: Callable[..., torch.Tensor] = self._backward
        if recipe.cuda_graph and group.device.type == "cuda" and group.size == 1:
            self._steady_backward = Graphed(self._backward, net.parameters())
        self._optimiser = torch.optim.AdamW(
            net.parameters(), weight_decay=recipe.weight_decay, fused=True
        )
        self._schedule = torch.optim.lr_scheduler.OneCycleLR(
            self._optimiser,
            recipe.peak_rate * math.sqrt(group.size),  # Adam's goes with the root of the batch.
            self.epochs * steps,
            pct_start=WARM_UP,
            anneal_strategy="linear",
            cycle_momentum=False,
        )
        # Small gradients would vanish in float16.
        self._scaler = torch.GradScaler(group.device.type, enabled=self.precision == torch.float16)

    @property
    def best_epoch(self) -> int:
        """The epoch of least validation loss, or without validation the last. Counted from 1."""
        losses = [epoch.validation_loss or 0 for epoch in self.curves]
        return len(losses) - losses[::-1].index(min(losses))

    def run_epoch(self, reporter: Reporter) -> Epoch:
        """Train for one more epoch, validate, and keep the weights if they are the best yet."""
        with self._threads:
            figures = self._learn(reporter)
            validation = self._validate() if len(self.split.held) else {}
        self.curves.append(Epoch(**figures, **validation))
        if self.best_epoch == len(self.curves):
            self.best = {name: each.cpu().clone() for name, each in self._net.state_dict().items()}
        return self.curves[-1]

    def state_dict(self) -> dict[str, Any]:
        """Return all that the next epoch depends on."""
        parts = {name: part.state_dict() for name, part in self._parts().items()}
        return {**parts, "best": self.best, "curves": [each.model_dump() for each in self.curves]}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        """Carry on from a `state_dict`."""
        for name, part in self._parts().items():
            part.load_state_dict(state[name])
        self.best, self.curves = state["best"], [Epoch(**each) for each in state["curves"]]

    def _learn(self, reporter: Reporter) -> dict[str, Any]:
        done, training = len(self.curves), self.split.training
        # Every process draws the same order and takes its own part, then its own augmentation.
        batches = self._batches(np.random.default_rng([self._seed, done]).permutation(training))
        torch.manual_seed(hash((self._seed, done, self.group.rank)))
        self._net.train()
        title = f"Epoch {done + 1} of {self.epochs}"
        totals = torch.zeros(2, dtype=torch.float64, device=self.group.device)
        for rows in reporter.track(batches, len(batches), title):
            totals += self._step(rows)  # Read only at the end, since reading waits for a GPU.
            self._threads.fit()
        loss, accuracy = np.sum(self.group.gather(totals.tolist()), axis=0) / len(training)
        if not math.isfinite(loss):
            raise UnderstudyError(f"training diverged in epoch {done + 1}")
        continuous = self._examples.action_space.continuous
        return {"training_loss": loss, "training_accuracy": None if continuous else accuracy}

    def _step(self, rows: np.ndarray) -> torch.Tensor:
        """Learn from some examples. Return their summed loss, and how many actions were right."""
        # A plain mean at first, or a short run would end with much of the initial statistics left.
        momentum = max(1 / (self._schedule.last_epoch + 1), NORM_MOMENTUM)
        for norm in self._norms:
            norm.momentum = momentum
        # A graph would keep the momentum that it was captured with.
        backward = self._steady_backward if momentum == NORM_MOMENTUM else self._backward
        figures = backward(*map(self._tensor, self._batch(rows)))
        self._scaler.step(self._optimiser)
        self._scaler.update()
        self._schedule.step()
        return figures

    def _batch(self, rows: np.ndarray) -> tuple[np.ndarray, ...]:
        """Return what `_backward` takes. In a mirrored task, about half the rows are mirrored."""
        examples = self._examples
        samples, wanted = examples.take(rows), self._objective.wanted[rows]
        if examples.source.settings.task.mirrors:
            flip = torch.rand(len(rows)).numpy() < 0.5
            wanted[flip] = self._objective.mirror(wanted[flip])
            for name, values in samples.items():
                values[flip] = examples.encoders[name].mirror(values[flip])
        return wanted, self._objective.weights[rows], *samples.values()

    def _backward(
        self, wanted: torch.Tensor, weights: torch.Tensor, *inputs: torch.Tensor
    ) -> torch.Tensor:
        outputs = self._outputs(self._shared, [*map(self._augmented, inputs)])
        losses = self._objective.losses(outputs, wanted)
        self._optimiser.zero_grad()
        self._scaler.scale((losses * weights).mean()).backward()
        right = outputs.argmax(dim=1) == wanted.argmax(dim=1)
        return torch.stack([losses.detach().sum(), right.sum()])

    def _augmented(self, samples: torch.Tensor) -> torch.Tensor:
        if not (self._recipe.augment and samples.dtype == torch.uint8):
            return samples
        images = samples.permute(0, 3, 1, 2).contiguous() / 255
        return (255 * self._recipe.augment(images)).permute(0, 2, 3, 1).contiguous()

    @torch.no_grad()
    def _validate(self) -> dict[str, Any]:
        """Each process validates on everything, and all take the first one's figures."""
        examples, held, space = self._examples, self.split.held, self._examples.action_space
        self._net.eval()
        batches = np.array_split(held, math.ceil(len(held) / self._recipe.batch))
        inputs = ([*map(self._tensor, examples.take(rows).values())] for rows in batches)
        outputs = torch.cat([self._outputs(self._net, each) for each in inputs]).cpu()
        outputs = self.group.gather(outputs)[0]
        loss = self._objective.losses(outputs, torch.from_numpy(self._objective.exact[held])).mean()
        if not loss.isfinite():
            raise UnderstudyError(f"training diverged in epoch {len(self.curves) + 1}")
        chosen = outputs if space.continuous else outputs.argmax(dim=1)
        figures = space.metrics(examples.labels[held], chosen.numpy())
        return {
            "validation_loss": loss.item(),
            "validation_accuracy": figures.get("agreement"),
            "validation_r2": figures.get("r2", {}),
        }

    def _batches(self, rows: np.ndarray) -> list[np.ndarray]:
        """Return this process's batches: even ones, as batch normalisation fails on one example."""
        group = self.group
        steps = math.ceil(len(rows) / (self._recipe.batch * group.size))
        return np.array_split(rows, steps * group.size)[group.rank :: group.size]

    def _tensor(self, array: np.ndarray) -> torch.Tensor:
        return as_tensor(array).to(self.group.device, non_blocking=True)

    def _outputs(self, net: nn.Module, inputs: list[torch.Tensor]) -> torch.Tensor:
        mixed = self.precision != torch.float32
        with torch.autocast(self.group.device.type, self.precision if mixed else None, mixed):
            return net(*inputs).float()

    def _parts(self) -> dict[str, Any]:
        return {
            "net": self._net,
            "optimiser": self._optimiser,
            "schedule": self._schedule,
            "scaler": self._scaler,
        }
