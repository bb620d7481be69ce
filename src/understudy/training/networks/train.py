"""From episodes to one ONNX file, for any kind of network."""

from __future__ import annotations

from dataclasses import replace
from io import BytesIO
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import torch
from torch import nn

from understudy.errors import UnderstudyError
from understudy.policies.card import Epoch, Scale
from understudy.policies.model import Model
from understudy.policies.network import seal
from understudy.training.cards import card_for
from understudy.training.curves import draw_curves
from understudy.training.examples import Examples, Reporter
from understudy.training.inputs import read_for_training
from understudy.training.learner import Job
from understudy.training.networks.checkpoint import Checkpoint
from understudy.training.networks.fine_tuning import restore
from understudy.training.networks.graphs import graph_of, spread
from understudy.training.networks.net import Net, Probabilities, scale_of
from understudy.training.networks.objectives import Classification, Objective, Regression
from understudy.training.networks.processes import process_group
from understudy.training.networks.recipe import Recipe
from understudy.training.networks.symmetry import BothWays
from understudy.training.networks.trainer import Trainer
from understudy.training.split import split

if TYPE_CHECKING:
    from understudy.training.networks.learners import NetworkLearner

CURVES = ".curves.png"
SCALE_SAMPLES, UNFOLDING_SAMPLES = 10_000, 128
FINE_TUNING_RATE = 0.3
"""Of the recipe's own."""


def train_network(
    learner: NetworkLearner, job: Job, parent: Model | None, pretrained: str | None
) -> Path:
    """Train, or resume the same run, and return the best epoch's file. Its curves go beside it.

    Under `torchrun` only the first process returns. The others exit when the last epoch ends.
    """
    source, reporter, options = job.source, job.reporter, learner.options
    inputs = parent.card.inputs if parent else learner.inputs(source)
    recipe = _recipe(learner, job, parent)
    with process_group() as group:
        with group.first_goes_first():  # The others then find the episodes cached.
            origin = parent.hash if parent else None
            checkpoint = Checkpoint.claim(job, learner.name, options, origin, group.size)
            examples = read_for_training(source, inputs, options.mirror, reporter)
        parts = split(examples, recipe.held_out, job.seed)
        input_scales, output_scale = _scales(learner, examples, parts.training, parent)

        torch.manual_seed(job.seed)
        trunks = [
            learner.trunk(encoder, input_scales.get(name))
            for name, encoder in examples.encoders.items()
        ]
        net = Net(trunks, len(examples.action_space.names), output_scale, learner.hidden_layer)
        if parent:
            samples = examples.take(spread(parts.training, UNFOLDING_SAMPLES))
            learnt = replace(examples, source=replace(source, settings=parent.card.settings))
            restore(net, _whole(recipe, net, learnt), parent, samples)
        objective: Objective = (
            Regression(examples, scale_of(examples.labels[parts.training]).spread, recipe)
            if output_scale
            else Classification(examples, parts.training, recipe)
        )
        trainer = Trainer(net, examples, parts, objective, recipe, job.seed, group)
        _run(trainer, checkpoint, reporter)
    if group.rank:
        raise SystemExit(0)

    reporter.say(f"Exporting epoch {trainer.best_epoch}")
    net.load_state_dict(trainer.best)
    graph, figures = graph_of(_whole(recipe, net, examples), examples, parts, reporter)
    card = card_for(
        learner.name,
        examples,
        seed=job.seed,
        curves=trainer.curves,
        best_epoch=trainer.best_epoch,
        input_scales=input_scales,
        output_scale=output_scale,
        parent=origin,
        pretrained=pretrained,
        **figures,
    )
    out, png = job.save(seal(graph, card)), BytesIO()
    draw_curves(card.training).savefig(png, format="png")
    # Any curves of this name are those of a model that is gone.
    drawn = replace(job, overwrite=True).save(png.getvalue(), out.with_suffix(CURVES))
    reporter.say(f"Drew the learning curves in {drawn}")
    checkpoint.path.unlink(missing_ok=True)
    return out


def _recipe(learner: NetworkLearner, job: Job, parent: Model | None) -> Recipe:
    recipe = learner.recipe(job.source.settings)
    if learner.options.epochs:
        recipe = replace(recipe, epochs=learner.options.epochs, min_steps=0)
    return replace(recipe, peak_rate=recipe.peak_rate * FINE_TUNING_RATE) if parent else recipe


def _scales(
    learner: NetworkLearner, examples: Examples, training: np.ndarray, parent: Model | None
) -> tuple[dict[str, Scale], Scale | None]:
    """Return how each vector input is standardised, and the commands if they are continuous."""
    if parent:
        return parent.card.training.input_scales, parent.card.training.output_scale
    rows, space = spread(training, SCALE_SAMPLES), examples.action_space
    mirrors, inputs = examples.source.settings.task.mirrors, {}
    for name, encoder in examples.encoders.items():
        if learner.standardises and len(encoder.shape) == 1:
            values = examples.inputs[name][rows]
            inputs[name] = scale_of(
                np.vstack([values, encoder.mirror(values)]) if mirrors else values
            )
    if not space.continuous:
        return inputs, None
    labels = examples.labels[training]
    return inputs, scale_of(np.vstack([labels, space.mirror(labels)]) if mirrors else labels)


def _whole(recipe: Recipe, net: Net, examples: Examples) -> nn.Module:
    """Return the network as it is stored, which gives probabilities or commands."""
    symmetric = recipe.both_ways and examples.source.settings.task.mirrors
    space = examples.action_space
    finished = BothWays(net, examples.encoders.values(), space) if symmetric else net
    return finished if space.continuous else Probabilities(finished)


def _run(trainer: Trainer, checkpoint: Checkpoint, reporter: Reporter) -> None:
    group, (training, held) = trainer.group, trainer.split
    processes = f", in {group.size} processes" if group.size > 1 else ""
    reporter.say(
        f"Training on {len(training):,} steps and validating on {len(held):,}, "
        f"on {group.device.type.upper()} in {str(trainer.precision).partition('.')[2]}"
        f"{processes}. If this is interrupted, the same command resumes it."
    )
    if checkpoint.path.exists():
        checkpoint.restore(trainer)
        reporter.say(f"Resuming after epoch {len(trainer.curves)} from {checkpoint.path}")
    if len(set(group.gather((len(trainer.curves), checkpoint.run)))) > 1:
        raise UnderstudyError(
            f"every process must see the same episodes and the same {checkpoint.path}"
        )
    while len(trainer.curves) < trainer.epochs:
        epoch = trainer.run_epoch(reporter)
        if not group.rank:
            checkpoint.save(trainer)
        reporter.say(f"Epoch {len(trainer.curves)} of {trainer.epochs}: {_figures(epoch)}")


def _figures(epoch: Epoch) -> str:
    line = f"loss {epoch.training_loss:.3f}"
    if epoch.training_accuracy is not None:
        line += f", accuracy {epoch.training_accuracy:.1%}"
    if epoch.validation_loss is not None:
        line += f"; held out {epoch.validation_loss:.3f}"
    if epoch.validation_accuracy is not None:
        line += f", {epoch.validation_accuracy:.1%}"
    scored = ((axis, r2) for axis, r2 in epoch.validation_r2.items() if r2 is not None)
    return line + "".join(f", {axis} R² {r2:.3f}" for axis, r2 in scored)
