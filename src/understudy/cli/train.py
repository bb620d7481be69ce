"""`understudy train`: clone the demonstrator from recorded episodes."""

from __future__ import annotations

import os
from pathlib import Path
from typing import TYPE_CHECKING, Any, Iterable, Sequence

from typer import Option
from typing_extensions import Annotated

from understudy.cli import options, output
from understudy.cli.inspect import remarks
from understudy.cli.model_flags import ModelFlags, with_model_flags
from understudy.words import counted

if TYPE_CHECKING:
    from understudy.datasets.tags import TagFilter
    from understudy.policies.card import Card
    from understudy.policies.model import Model


@with_model_flags
def train(
    folders: options.Folders,
    flags: ModelFlags,
    out: Annotated[
        Path, Option(metavar="FILE", help="The file to write: .json for a tree, else .onnx.")
    ],
    seed: Annotated[
        int,
        Option(metavar="N", help="Fixes the held-out steps and all chance.", min=0, max=2**32 - 1),
    ] = 0,
    tag: options.Tags = None,
    skip_tag: options.SkippedTags = None,
    overwrite: options.Overwrite = False,
    json: options.Json = False,
) -> None:
    """Train a clone on recorded episodes, and check it on stretches that it has not seen."""
    from understudy.datasets.tags import TagFilter
    from understudy.policies.model import load_model

    tags = TagFilter.of(tag, skip_tag)
    clone = load_model(train_model(folders, out, flags, seed, overwrite, tags))
    if json:
        output.print_json(_result(clone))
    else:
        _show(_result(clone), remarks(clone.card))


def train_model(
    folders: Sequence[Path],
    out: Path,
    flags: ModelFlags,
    seed: int = 0,
    overwrite: bool = False,
    tags: TagFilter | None = None,
) -> Path:
    """Train the model that the flags describe, and return its file."""
    from understudy.training.examples import Demonstrations, Reporter, Silence
    from understudy.training.learner import Job

    learner = flags.learner(out)
    output.refuse_unwritable(out, overwrite)
    # Under torchrun, only the first process prints.
    reporter: Reporter = output.Terminal() if os.environ.get("RANK", "0") == "0" else Silence()
    source = Demonstrations.find(
        folders, reporter, flags.validate or (), tags, bool(flags.hindsight)
    )
    return learner.train(Job(source, out, reporter, seed, overwrite))


def _result(model: Model) -> dict[str, Any]:
    from understudy.policies.tree import Tree

    card, training = model.card, model.card.training
    result = {
        "model": str(model.path),
        "hash": model.hash,
        "kind": card.kind,
        "task": card.settings.task.name,
        "inputs": list(card.inputs),
        "mirrored": card.settings.task.mirrors,
        "simulated": training.simulated,
        "episodes": len(training.episodes),
        "steps": training.steps,
        "histogram": training.histogram,
        "left_out": training.left_out,
        "novelty_threshold": next((each.threshold for each in card.novelty.values()), None),
        "validation": _validation(card),
    }
    if isinstance(tree := model.predictor, Tree):
        rules = list(tree.rules(card.actions))
        return {**result, "leaves": len(tree.leaves), "nodes": len(tree.nodes), "rules": rules}
    if training.best_epoch is None:
        return result
    kept = {"best_epoch", "curves", "int8", "int8_agreement", "pretrained", "parent"}
    return {**result, **training.model_dump(include=kept)}


def _validation(card: Card) -> dict[str, Any] | None:
    from understudy.policies.card import Validation

    held = card.training.validation
    if not isinstance(held, Validation):
        return held.model_dump() if held else None
    return {
        **held.model_dump(exclude={"baseline"}),
        "steps": held.steps,
        "accuracy": held.accuracy,
        "majority_baseline": held.baseline,
        "recall": dict(zip(card.actions, held.recall)),
    }


def _show(result: dict[str, Any], notes: Iterable[str]) -> None:
    say, held, steps = output.out.print, result["validation"], result["steps"]
    if "rules" in result:
        say("\n".join(result["rules"]), end="\n\n")
    if held and "r2" in held:
        _show_axes(held)
    elif len(result["histogram"]) > 1:
        _show_actions(result["histogram"], held)
    if not held:
        say("Not validated: the one episode is too short to hold any of it out.")
    for note in notes:
        say(note)
    made = f"a model of kind {result['kind']}"
    if "rules" in result:
        made = f"a tree of {counted(result['nodes'], 'node')}"
    elif "best_epoch" in result:
        made = f"the network of epoch {result['best_epoch']}"
    episodes = counted(
        result["episodes"], "simulated episode" if result["simulated"] else "episode"
    )
    say(f"Wrote {result['model']}: {made}, from {counted(steps, 'step')} in {episodes}.")


def _show_axes(held: dict[str, Any]) -> None:
    columns = {
        "R²": "r2",
        "Baseline's R²": "baseline_r2",
        "Mean error": "mean_error",
        "Baseline's error": "baseline_mean_error",
    }
    rows = [
        [axis, *("–" if (v := held[key][axis]) is None else f"{v:.3f}" for key in columns.values())]
        for axis in held["r2"]
    ]
    output.out.print(output.table(["Axis", *columns], rows), "")
    output.out.print(
        f"These are for {counted(held['steps'], 'step')} in {_stretches(held)}. "
        "The baseline always gives the mean command."
    )


def _show_actions(histogram: dict[str, int], held: dict[str, Any] | None) -> None:
    say, steps = output.out.print, sum(histogram.values())
    columns = ["Action", "Steps", "Share", *(["Held out", "Recall"] if held else [])]
    rows = [[name, count, f"{count / steps:.0%}"] for name, count in histogram.items()]
    if held:
        for row, counts, recall in zip(rows, held["confusion"], held["recall"].values()):
            row.extend([sum(counts), "–" if recall is None else f"{recall:.0%}"])
    say(output.table(columns, rows), "")
    if held:
        say(
            f"On {_stretches(held)} it chose as the demonstrator did in "
            f"{held['accuracy']:.1%} of {counted(held['steps'], 'step')}.\n"
            f"Majority baseline (always the commonest action): {held['majority_baseline']:.1%}."
        )


def _stretches(held: dict[str, Any]) -> str:
    return counted(len(held["stretches"] or held["episodes"]), "held-out stretch", "es")
