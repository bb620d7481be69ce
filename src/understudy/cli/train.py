"""`understudy train`: clone the demonstrator from recorded episodes."""

from __future__ import annotations

import os
import re
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, List, Optional

from typer import Argument, Option
from typing_extensions import Annotated

from understudy.cli import options, output
from understudy.errors import UnderstudyError, unknown
from understudy.files import refuse_existing

if TYPE_CHECKING:
    from understudy.policies.model import Model

MODELS = ("tree", "resnet18")

_resnet = partial(Option, rich_help_panel="For resnet18")
Folders = Annotated[
    List[Path], Argument(metavar="PATH", help="Folders of episodes, or single bags.")
]
Seed = Annotated[int, Option(help="Fixes the held-out episodes and all chance.", min=0, max=2**32)]
View = Annotated[Optional[str], _resnet(help="The task's camera: first (the default) or third.")]
Depth = Annotated[bool, _resnet("--depth", help="Add depth as a fourth channel.")]
Size = Annotated[Optional[str], _resnet(help="The input's HEIGHTxWIDTH; 96x128 by default.")]
Epochs = Annotated[Optional[int], _resnet(help="Passes over the data; 10 by default.", min=1)]
Pretrained = Annotated[
    Optional[str], _resnet(help="A Hugging Face model, or a folder, with a model.safetensors.")
]


def train(
    folders: Folders,
    model: Annotated[str, Option(help="tree (on terrain features) or resnet18 (on images).")],
    out: Annotated[Path, Option(help="The file to write: .json for a tree, else .onnx.")],
    seed: Seed = 0,
    view: View = None,
    depth: Depth = False,
    size: Size = None,
    epochs: Epochs = None,
    pretrained: Pretrained = None,
    overwrite: options.Overwrite = False,
    json: options.Json = False,
) -> None:
    """Train a clone on recorded episodes, and check it on episodes it has not seen."""
    if model not in MODELS:
        raise unknown("model", model, MODELS)
    given = {
        "view": view,
        "depth": depth or None,
        "size": None if size is None else _size(size),
        "epochs": epochs,
        "pretrained": pretrained,
    }
    recipe: dict[str, Any] = {name: value for name, value in given.items() if value is not None}
    if model == "tree" and recipe:
        raise UnderstudyError(f"--{next(iter(recipe))} is for --model resnet18, not for a tree")
    refuse_existing(out, overwrite)
    _refuse_unwritable(out)

    from understudy.policies.model import load_model
    from understudy.training.examples import Demonstrations

    reporter = _Terminal()
    source = Demonstrations.find(folders, reporter)
    if model == "tree":
        from understudy.training.tree import train_tree

        out = train_tree(source, out, seed, overwrite, reporter)
    else:
        from understudy.training.resnet import Recipe, train_resnet

        out = train_resnet(source, out, Recipe(seed=seed, **recipe), overwrite, reporter)

    result = _result(load_model(out))
    (output.print_json if json else _show)(result)


class _Terminal:
    say = staticmethod(output.err.print)
    track = staticmethod(output.progress)


def _size(text: str) -> tuple[int, int]:
    from understudy.policies.card import MAX_SIDE, MIN_SIDE

    match = re.fullmatch(r"(\d{1,9})[xX×](\d{1,9})", text)
    if not (match and all(MIN_SIDE <= int(side) <= MAX_SIDE for side in match.groups())):
        raise UnderstudyError(
            f"--size is HEIGHTxWIDTH, each {MIN_SIDE} to {MAX_SIDE}, not {text!r}"
        )
    return int(match[1]), int(match[2])


def _refuse_unwritable(path: Path) -> None:
    """Find out now, and not after an hour of training."""
    folder = next(parent for parent in path.absolute().parents if parent.exists())
    if not (folder.is_dir() and os.access(folder, os.W_OK)):
        raise UnderstudyError(f"cannot write {path}: {folder} is not a writable folder")


def _result(model: Model) -> dict[str, Any]:
    from understudy.policies.tree import Tree

    card, training, held = model.card, model.card.training, model.card.training.validation
    result = {
        "model": str(model.path),
        "hash": model.hash,
        "kind": card.kind,
        "task": card.settings.task.name,
        "simulated": training.simulated,
        "episodes": len(training.episodes),
        "steps": sum(training.histogram.values()),
        "histogram": training.histogram,
        "left_out": training.left_out,
        "validation": held
        and {
            "episodes": held.episodes,
            "steps": held.steps,
            "accuracy": held.accuracy,
            "majority_baseline": held.baseline,
            "recall": dict(zip(card.actions, held.recall)),
            "confusion": held.confusion,
        },
    }
    if isinstance(tree := model.predictor, Tree):
        rules = list(tree.rules(card.actions))
        return {**result, "leaves": len(tree.leaves), "nodes": len(tree.nodes), "rules": rules}
    curves = [epoch.model_dump() for epoch in training.curves]
    return {**result, "best_epoch": training.best_epoch, "curves": curves}


def _show(result: dict[str, Any]) -> None:
    say, held, steps = output.out.print, result["validation"], result["steps"]
    if "rules" in result:
        say("\n".join(result["rules"]), end="\n\n")

    columns = ["Action", "Steps", "Share", *(["Held out", "Recall"] if held else [])]
    rows = [[name, count, f"{count / steps:.0%}"] for name, count in result["histogram"].items()]
    if held:
        for row, counts, recall in zip(rows, held["confusion"], held["recall"].values()):
            row.extend([sum(counts), "–" if recall is None else f"{recall:.0%}"])
    say(output.table(columns, rows), "")

    if held:
        say(
            f"On {_count(len(held['episodes']), 'held-out episode')} it chose as the demonstrator "
            f"did in {held['accuracy']:.1%} of {_count(held['steps'], 'step')}.\n"
            f"Majority baseline (always the commonest action): {held['majority_baseline']:.1%}."
        )
    else:
        say("Not validated: there is only one episode, so none could be held out.")
    made = (
        f"a tree of {_count(result['nodes'], 'node')}"
        if "rules" in result
        else f"the network of epoch {result['best_epoch']}"
    )
    episodes = _count(result["episodes"], "simulated episode" if result["simulated"] else "episode")
    say(f"Wrote {result['model']}: {made}, from {_count(steps, 'step')} in {episodes}.")


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
