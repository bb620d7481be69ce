"""From episodes to one ONNX file."""

from __future__ import annotations

from io import BytesIO
from pathlib import Path

import numpy as np
import torch

from understudy.errors import UnderstudyError
from understudy.files import refuse_existing
from understudy.policies.card import Card, Epoch, Training
from understudy.policies.network import Network, seal
from understudy.training.curves import draw_curves
from understudy.training.examples import Demonstrations, Examples, Reporter
from understudy.training.export import export, quantise
from understudy.training.novelty import calibrate
from understudy.training.resnet.checkpoint import Checkpoint
from understudy.training.resnet.inputs import image_examples, image_inputs
from understudy.training.resnet.net import Net, find_weights
from understudy.training.resnet.recipe import Recipe
from understudy.training.resnet.team import Silence, Team, join
from understudy.training.resnet.trainer import Trainer
from understudy.training.saving import save

CURVES = ".curves.png"
CHECKED_FRAMES, CALIBRATION_FRAMES = 32, 128
MIN_AGREEMENT = 0.99


def train_resnet(
    source: Demonstrations, out: Path, recipe: Recipe, overwrite: bool, reporter: Reporter
) -> Path:
    """Train, or resume the same run, and return the best epoch's file. Its curves go beside it.

    Under `torchrun` only the first process returns. The others exit when the last epoch ends.
    """
    with join() as team:
        reporter = reporter if team.leads else Silence()
        with team.leader_first():  # The others then find the weights and the episodes cached.
            refuse_existing(out.with_suffix(CURVES), overwrite)
            checkpoint = Checkpoint.claim(out, source, recipe, overwrite, team.size)
            inputs = image_inputs(source, recipe)
            torch.manual_seed(recipe.seed)
            net = Net(inputs.shape, len(source.settings.task.actions))
            if recipe.pretrained:
                net.adopt(find_weights(recipe.pretrained))
            examples = image_examples(source, inputs, reporter)
        # It reads every frame, so it comes before the optimiser has taken its share of memory.
        novelty = calibrate(examples) if team.leads else None
        trainer = Trainer(net, examples, recipe, team)
        _run(trainer, checkpoint, recipe.epochs, team, reporter)
    if not team.leads:
        raise SystemExit(0)

    reporter.say(f"Exporting epoch {trainer.best_epoch}")
    net.load_state_dict(trainer.best)
    graph = export(net, examples.take(_spread(trainer.training, CHECKED_FRAMES)))
    graph, training = _choose_graph(graph, examples, trainer, recipe, reporter)
    card = Card(
        kind="resnet18",
        settings=source.settings,
        inputs={recipe.view: inputs.input},
        cameras=examples.cameras,
        training=training,
        novelty={recipe.view: novelty} if novelty else {},
    )
    out = save(seal(graph, card), out, overwrite, reporter)
    png = BytesIO()
    draw_curves(training).savefig(png, format="png")
    picture = save(png.getvalue(), out.with_suffix(CURVES), overwrite, reporter)
    reporter.say(f"Drew the learning curves in {picture}")
    checkpoint.path.unlink(missing_ok=True)
    return out


def _run(
    trainer: Trainer, checkpoint: Checkpoint, epochs: int, team: Team, reporter: Reporter
) -> None:
    processes = f", in {team.size} processes" if team.size > 1 else ""
    reporter.say(
        f"Training on {len(trainer.training):,} frames and validating on {len(trainer.held):,}, "
        f"on {trainer.device.type.upper()} in {str(trainer.precision).partition('.')[2]}"
        f"{processes}. If this is interrupted, the same command resumes it."
    )
    if checkpoint.path.exists():
        checkpoint.restore(trainer)
        reporter.say(f"Resuming after epoch {len(trainer.curves)} from {checkpoint.path}")
    place = np.array([len(trainer.curves), int(checkpoint.run[:8], 16)])
    if (team.total(place) != place * team.size).any():
        raise UnderstudyError(
            f"every process must see the same episodes and the same {checkpoint.path}"
        )
    while len(trainer.curves) < epochs:
        epoch = trainer.run_epoch(reporter)
        if team.leads:
            checkpoint.save(trainer)
        reporter.say(f"Epoch {len(trainer.curves)} of {epochs}: {_figures(epoch)}")


def _choose_graph(
    graph: bytes, examples: Examples, trainer: Trainer, recipe: Recipe, reporter: Reporter
) -> tuple[bytes, Training]:
    """Return the int8 graph if it chooses as this one does, and the figures of the one kept."""
    held, validation, agreement, int8 = trainer.held, None, None, False
    if len(held):
        small = quantise(graph, examples.take(_spread(trainer.training, CALIBRATION_FRAMES)))
        exact, rounded = (_choices(each, examples, held) for each in (graph, small))
        agreement = float(np.mean(exact == rounded))
        int8 = agreement >= MIN_AGREEMENT
        graph, chosen = (small, rounded) if int8 else (graph, exact)
        validation = examples.validation(held, chosen)
        reporter.say(
            f"Keeping {'int8' if int8 else 'float32'}: int8 chose as float32 did on "
            f"{np.sum(exact == rounded):,} of {len(held):,} held-out frames, "
            f"and needs {MIN_AGREEMENT:.0%}"
        )
    else:
        reporter.say("Keeping float32: there are no held-out frames on which to check int8")
    facts = {
        "pretrained": recipe.pretrained,
        "curves": tuple(trainer.curves),
        "best_epoch": trainer.best_epoch,
        "int8": int8,
        "int8_agreement": agreement,
    }
    return graph, examples.summary(recipe.seed, validation).model_copy(update=facts)


def _choices(graph: bytes, examples: Examples, rows: np.ndarray) -> np.ndarray:
    network = Network(graph)
    return np.array([network.scores(examples.take(row)[0]).argmax() for row in rows[:, None]])


def _spread(rows: np.ndarray, most: int) -> np.ndarray:
    return rows[:: len(rows) // most + 1]


def _figures(epoch: Epoch) -> str:
    line = f"loss {epoch.training_loss:.3f}, accuracy {epoch.training_accuracy:.1%}"
    if epoch.validation_loss is None:
        return line
    return f"{line}; held out {epoch.validation_loss:.3f}, {epoch.validation_accuracy:.1%}"
