"""Cloning with a small network on the outlook."""

from __future__ import annotations

import math
from pathlib import Path

import numpy as np
import torch
from torch import nn

from understudy.config.inputs import Input
from understudy.errors import UnderstudyError
from understudy.policies.card import Card, Epoch
from understudy.policies.network import seal
from understudy.tasks.stepfield.mapping.encoder import MapEncoder, map_size
from understudy.tasks.stepfield.training.muon import Muon
from understudy.tasks.stepfield.training.net import LaneNet, Mirror
from understudy.training.cache import Encoder
from understudy.training.costs import preferences
from understudy.training.examples import Demonstrations, Examples, Reporter, read_examples
from understudy.training.export import export
from understudy.training.novelty import calibrate
from understudy.training.saving import save

HELD_OUT, EPOCHS, BATCH = 0.05, 20, 256
RATE, WARM_UP, DECAY = 6e-3, 0.05, 0.1


class MapClone(nn.Module):
    """From N map_vectors to N×actions logits. With a mirror, it weighs both sides alike."""

    def __init__(self, actions: int, mirror: Mirror | None) -> None:
        super().__init__()
        self.net, self.mirror = LaneNet(actions, actions), mirror

    def forward(self, map_vectors: torch.Tensor) -> torch.Tensor:
        return (
            self.mirror.both_ways(self.net, map_vectors) if self.mirror else self.net(map_vectors)
        )


def train_map(
    source: Demonstrations,
    out: Path,
    seed: int,
    overwrite: bool,
    reporter: Reporter,
    epochs: int = EPOCHS,
) -> Path:
    """Train on all but a few held-out episodes, and return the model's file."""
    examples, task = outlook_examples(source, reporter), source.settings.task
    training, held = examples.split(HELD_OUT, seed)
    torch.manual_seed(seed)
    clone = MapClone(len(task.actions), Mirror(task) if task.mirror else None)
    # Scores say what a wrong action would cost, so that a toss-up is not learnt as a rule.
    curves = fit(clone, examples, preferences(examples), (training, held), epochs, reporter)

    validation = None
    if len(held):
        chosen = clone(torch.from_numpy(examples.inputs[held])).argmax(dim=1).numpy()
        validation = examples.validation(held, chosen)
    kept = {"curves": tuple(curves), "best_epoch": epochs}
    card = Card(
        kind="map",
        settings=source.settings,
        inputs={"map": Input(encoder="map")},
        cameras=examples.cameras,
        training=examples.summary(seed, validation).model_copy(update=kept),
        novelty={"map": novelty} if (novelty := calibrate(examples)) else {},
    )
    graph = export(clone, examples.inputs[training[:8]])
    return save(seal(graph, card), out, overwrite, reporter)


def outlook_examples(source: Demonstrations, reporter: Reporter) -> Examples:
    """Return the map_vectors of the labelled steps."""
    task, robot = source.settings.task, source.settings.robot
    if task.terrain is None or "odometry" not in robot.streams:
        raise UnderstudyError(
            f"--model map needs a task with a `terrain` section and a robot with odometry, "
            f"and these are {task.name} and {robot.name}"
        )

    def new_encoder() -> Encoder:
        return MapEncoder(source.settings).encode

    blank = np.zeros(map_size(len(task.actions)), np.float32)
    key = repr((task.terrain, [*task.actions], robot))
    return read_examples(source, new_encoder, blank, [task.terrain.stream], reporter, key)


def fit(
    clone: MapClone,
    examples: Examples,
    shares: np.ndarray,
    split: tuple[np.ndarray, np.ndarray],
    epochs: int,
    reporter: Reporter,
) -> list[Epoch]:
    """Train with a rate that falls to zero, so that the last epoch is the one to keep."""
    (training, held), mirror, curves = split, clone.mirror, []
    optimiser, batches = Muon(clone.net, DECAY), math.ceil(len(training) / BATCH)
    for epoch in reporter.track(range(epochs), epochs, "Training"):
        order, totals = training[torch.randperm(len(training)).numpy()], np.zeros(2)
        for number, rows in enumerate(np.array_split(order, batches)):
            inputs, wanted = torch.from_numpy(examples.inputs[rows]), torch.from_numpy(shares[rows])
            if mirror:
                half = len(rows) // 2
                inputs[:half], wanted[:half] = mirror(inputs[:half]), wanted[:half, mirror.twins]
            loss, agreement = _judge(clone.net(inputs), wanted)
            done = (epoch * batches + number + 0.5) / (epochs * batches)
            optimiser.step(loss, RATE * min(done / WARM_UP, 1 - done))
            totals += np.multiply((loss.item(), agreement), len(rows) / len(training))
        point = {"training_loss": totals[0], "training_accuracy": totals[1]}
        if len(held):
            logits = clone(torch.from_numpy(examples.inputs[held])).detach()
            loss, agreement = _judge(logits, torch.from_numpy(shares[held]))
            point.update(validation_loss=loss.item(), validation_accuracy=agreement)
        curves.append(Epoch(**point))
    return curves


def _judge(logits: torch.Tensor, wanted: torch.Tensor) -> tuple[torch.Tensor, float]:
    """Return the loss, and the share of steps on which the best actions agree."""
    loss = nn.functional.kl_div(logits.log_softmax(dim=1), wanted, reduction="batchmean")
    return loss, (logits.argmax(dim=1) == wanted.argmax(dim=1)).float().mean().item()
