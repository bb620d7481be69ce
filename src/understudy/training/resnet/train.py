"""From episodes to one ONNX file."""

from __future__ import annotations

from functools import partial
from io import BytesIO
from pathlib import Path

import numpy as np
import torch

from understudy.errors import UnderstudyError, unknown
from understudy.files import refuse_existing
from understudy.perception import decode
from understudy.policies.card import Card, Epoch, ImageInputs
from understudy.policies.frames import frame
from understudy.policies.network import Network, seal
from understudy.training.curves import draw_curves
from understudy.training.examples import Demonstrations, Reporter, read_examples
from understudy.training.resnet.checkpoint import Checkpoint
from understudy.training.resnet.export import export
from understudy.training.resnet.net import Net, find_weights
from understudy.training.resnet.recipe import Recipe
from understudy.training.resnet.trainer import Trainer
from understudy.training.saving import save

CURVES = ".curves.png"
CHECKED_FRAMES = 32
DEPTH_SAMPLES = 20
DEPTH_MARGIN = 0.1


def train_resnet(
    source: Demonstrations, out: Path, recipe: Recipe, overwrite: bool, reporter: Reporter
) -> Path:
    """Train, or resume the same run, and return the best epoch's file. Its curves go beside it."""
    refuse_existing(out.with_suffix(CURVES), overwrite)
    checkpoint = Checkpoint.claim(out, source, recipe, overwrite)
    inputs = image_inputs(source, recipe)
    torch.manual_seed(recipe.seed)
    net = Net(inputs.shape, len(source.settings.task.actions))
    if recipe.pretrained:
        net.adopt(find_weights(recipe.pretrained))

    encode, blank = partial(frame, inputs=inputs), np.zeros(inputs.shape, np.uint8)
    examples = read_examples(source, lambda: encode, blank, inputs.streams, reporter)
    trainer = Trainer(net, examples, recipe)
    _run(trainer, checkpoint, recipe.epochs, reporter)

    reporter.say(f"Exporting epoch {trainer.best_epoch}")
    net.load_state_dict(trainer.best)
    graph = export(net, examples.inputs[:: len(examples.inputs) // CHECKED_FRAMES + 1])
    validation = None
    if len(trainer.held):
        network = Network(graph)  # The figures on the card are those of the file itself.
        chosen = [network.scores(examples.inputs[row]).argmax() for row in trainer.held]
        validation = examples.validation(trainer.held, np.array(chosen))
    training = examples.summary(recipe.seed, validation).model_copy(
        update={
            "pretrained": recipe.pretrained,
            "curves": tuple(trainer.curves),
            "best_epoch": trainer.best_epoch,
        }
    )
    card = Card(
        kind="resnet18",
        settings=source.settings,
        inputs=inputs,
        cameras=examples.cameras,
        training=training,
    )
    out = save(seal(graph, card), out, overwrite, reporter)
    png = BytesIO()
    draw_curves(training).savefig(png, format="png")
    picture = save(png.getvalue(), out.with_suffix(CURVES), overwrite, reporter)
    reporter.say(f"Drew the learning curves in {picture}")
    checkpoint.path.unlink(missing_ok=True)
    return out


def image_inputs(source: Demonstrations, recipe: Recipe) -> ImageInputs:
    """Return the streams and preprocessing that a recipe asks for."""
    task = source.settings.task
    if not task.views:
        raise UnderstudyError(f"task {task.name} has no camera `views`; use --model tree")
    if recipe.view not in task.views:
        raise unknown("view", recipe.view, task.views)
    view, (height, width) = task.views[recipe.view], recipe.size
    inputs = ImageInputs(view=recipe.view, colour=view.colour, height=height, width=width)
    if not recipe.depth:
        return inputs
    if view.depth is None:
        raise UnderstudyError(f"the {recipe.view} view of task {task.name} has no depth stream")
    span = _depth_range(source, view.depth)
    return inputs.model_copy(update={"depth": view.depth, "depth_range": span})


def _run(trainer: Trainer, checkpoint: Checkpoint, epochs: int, reporter: Reporter) -> None:
    reporter.say(
        f"Training on {len(trainer.training):,} frames and validating on {len(trainer.held):,}, "
        f"on {trainer.device.type.upper()} in {'bfloat16' if trainer.bfloat16 else 'float32'}. "
        "If this is interrupted, the same command resumes it."
    )
    if checkpoint.path.exists():
        checkpoint.restore(trainer)
        reporter.say(f"Resuming after epoch {len(trainer.curves)} from {checkpoint.path}")
    while len(trainer.curves) < epochs:
        epoch = trainer.run_epoch(reporter)
        checkpoint.save(trainer)
        reporter.say(f"Epoch {len(trainer.curves)} of {epochs}: {_figures(epoch)}")


def _figures(epoch: Epoch) -> str:
    line = f"loss {epoch.training_loss:.3f}, accuracy {epoch.training_accuracy:.1%}"
    if epoch.validation_loss is None:
        return line
    return f"{line}; held out {epoch.validation_loss:.3f}, {epoch.validation_accuracy:.1%}"


def _depth_range(source: Demonstrations, stream: str) -> tuple[float, float]:
    """Return the metres that the camera mostly sees, so that a byte's levels are well spent."""
    samples = [np.empty(0)]
    for episode in source.episodes[:: len(source.episodes) // DEPTH_SAMPLES + 1]:
        try:
            metres = decode.depth(next(episode.steps()).snapshot[stream].message)
        except UnderstudyError:
            continue  # Reading the examples reports it.
        samples.append(metres[np.isfinite(metres)])
    seen = np.concatenate(samples)
    if not len(seen):
        raise UnderstudyError(f"the episodes begin with no valid depth image on {stream!r}")
    low, high = np.percentile(seen, [1, 99]).tolist()
    return low * (1 - DEPTH_MARGIN), high * (1 + DEPTH_MARGIN)
