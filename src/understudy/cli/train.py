"""`understudy train`: clone the demonstrator from recorded episodes."""

from __future__ import annotations

import os
import re
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Iterable, List, Optional

from typer import Option
from typing_extensions import Annotated

from understudy.cli import options, output
from understudy.cli.inspect import remarks
from understudy.errors import UnderstudyError, unknown

if TYPE_CHECKING:
    from understudy.policies.model import Model

ON_FEATURES = ("tree", "forest", "svm", "bayes")
MODELS = (*ON_FEATURES, "map", "resnet18")
OWN_OPTIONS = {
    "without": ON_FEATURES,
    **dict.fromkeys(("min_leaf", "confidence", "by_cost"), ("tree",)),
    **dict.fromkeys(("view", "depth", "size", "pretrained"), ("resnet18",)),
    "epochs": ("map", "resnet18"),
}
"""The models that take each option."""

_features = partial(Option, rich_help_panel="For models on the terrain features")
_resnet = partial(Option, rich_help_panel="For resnet18")
Seed = Annotated[
    int, Option(help="Fixes the held-out episodes and all chance.", min=0, max=2**32 - 1)
]
Kind = Annotated[
    str,
    Option(
        help="tree, forest, svm or bayes (on the 34 terrain features), "
        "map (on the remembered ground), or resnet18 (on images)."
    ),
]
Mirror = Annotated[bool, Option(help="Also learn each step's mirror image, if the task has one.")]
Without = Annotated[
    Optional[List[str]], _features(metavar="FEATURE", help="Leave a feature out. Repeatable.")
]
MinLeaf = Annotated[
    Optional[int], _features(help="A tree's least steps per leaf (J48's -M); 2 by default.", min=1)
]
Confidence = Annotated[
    Optional[float], _features(help="Lower prunes a tree more (J48's -C); 0.25 by default.")
]
ByCost = Annotated[
    bool, _features("--by-cost", help="Teach a tree the cheapest action, by the expert's scores.")
]
View = Annotated[Optional[str], _resnet(help="The task's camera: first (the default) or third.")]
Depth = Annotated[bool, _resnet("--depth", help="Add depth as a fourth channel.")]
Size = Annotated[
    Optional[str], _resnet(help="The input's HEIGHTxWIDTH: 96x128, or 48x48 for a crop.")
]
Epochs = Annotated[
    Optional[int], Option(help="Passes over the data: 20 for map, 10 for resnet18.", min=1)
]
Pretrained = Annotated[
    Optional[str], _resnet(help="A Hugging Face model, or a folder, with a model.safetensors.")
]


def train(
    folders: options.Folders,
    model: Kind,
    out: Annotated[Path, Option(help="The file to write: .json for a tree, else .onnx.")],
    seed: Seed = 0,
    mirror: Mirror = True,
    without: Without = None,
    min_leaf: MinLeaf = None,
    confidence: Confidence = None,
    by_cost: ByCost = False,
    view: View = None,
    depth: Depth = False,
    size: Size = None,
    epochs: Epochs = None,
    pretrained: Pretrained = None,
    overwrite: options.Overwrite = False,
    json: options.Json = False,
) -> None:
    """Train a clone on recorded episodes, and check it on episodes it has not seen."""
    recipe = recipe_for(
        model, out, without=without, min_leaf=min_leaf, confidence=confidence, by_cost=by_cost,
        view=view, depth=depth, size=size, epochs=epochs, pretrained=pretrained,
    )  # fmt: skip
    output.refuse_unwritable(out, overwrite)

    from understudy.config.loading import revise
    from understudy.policies.model import load_model
    from understudy.training.examples import Demonstrations

    reporter = output.Terminal()
    source = Demonstrations.find(folders, reporter)
    if not mirror:
        source = replace(source, settings=revise(source.settings, changes={"task": {"mirror": []}}))
    if model == "tree":
        from understudy.training.tree import train_tree

        out = train_tree(source, out, seed, overwrite, reporter, **recipe)
    elif model in ON_FEATURES:
        from understudy.training.classic import train_classic

        out = train_classic(model, source, out, seed, overwrite, reporter, **recipe)
    elif model == "map":
        from understudy.tasks.stepfield.training.train import train_map

        out = train_map(source, out, seed, overwrite, reporter, **recipe)
    else:
        from understudy.training.resnet import Recipe, train_resnet

        out = train_resnet(source, out, Recipe(seed=seed, **recipe), overwrite, reporter)

    clone = load_model(out)
    if json:
        output.print_json(_result(clone))
    else:
        _show(_result(clone), remarks(clone.card))


def recipe_for(model: str, out: Path, **given: Any) -> dict[str, Any]:
    """Return those of a model's own options that were given, or raise if one does not suit it."""
    if model not in MODELS:
        raise unknown("model", model, MODELS)
    recipe = {name: given[name] for name in OWN_OPTIONS if given[name] is not None}
    recipe = {name: value for name, value in recipe.items() if value is not False and value != []}
    for name in recipe:
        if model not in OWN_OPTIONS[name]:
            flag, takers = name.replace("_", "-"), " or ".join(OWN_OPTIONS[name])
            raise UnderstudyError(f"--{flag} is for --model {takers}, not for {model}")
    if "size" in recipe:
        recipe["size"] = _size(recipe["size"])
    if "confidence" in recipe and not 0 < (confidence := recipe["confidence"]) <= 0.5:
        raise UnderstudyError(f"--confidence is above 0 and at most 0.5, not {confidence:g}")
    if model != "tree" and out.suffix.lower() == ".json":
        raise UnderstudyError(f"{out}: --model {model} is written as ONNX, so name it .onnx")
    if model == "tree" and out.suffix.lower() == ".onnx":
        raise UnderstudyError(f"{out}: --model tree is written as JSON, so name it .json")
    if model != "resnet18" and os.environ.get("WORLD_SIZE", "1") != "1":
        raise UnderstudyError(f"--model {model} trains in one process; torchrun is for resnet18")
    if "without" in recipe:
        recipe["names"] = _features_but(recipe.pop("without"))
    return recipe


def _features_but(unwanted: list[str]) -> tuple[str, ...]:
    from understudy.tasks.stepfield.features import FEATURE_NAMES

    for name in unwanted:
        if name not in FEATURE_NAMES:
            raise unknown("feature", name, FEATURE_NAMES)
    if set(unwanted) == set(FEATURE_NAMES):
        raise UnderstudyError("--without leaves no feature to learn from")
    return tuple(name for name in FEATURE_NAMES if name not in unwanted)


def _size(text: str) -> tuple[int, int]:
    from understudy.encoders.image import MAX_SIDE, MIN_SIDE

    match = re.fullmatch(r"(\d{1,9})[xX×](\d{1,9})", text)
    if not (match and all(MIN_SIDE <= int(side) <= MAX_SIDE for side in match.groups())):
        raise UnderstudyError(
            f"--size is HEIGHTxWIDTH, each {MIN_SIDE} to {MAX_SIDE}, not {text!r}"
        )
    return int(match[1]), int(match[2])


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
        "novelty_threshold": next((each.threshold for each in card.novelty.values()), None),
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
    if training.best_epoch is None:
        return result
    kept = {"best_epoch", "curves", "int8", "int8_agreement"}
    return {**result, **training.model_dump(include=kept)}


def _show(result: dict[str, Any], notes: Iterable[str]) -> None:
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
    for note in notes:
        say(note)
    made = f"a model of kind {result['kind']}"
    if "rules" in result:
        made = f"a tree of {_count(result['nodes'], 'node')}"
    elif "best_epoch" in result:
        made = f"the network of epoch {result['best_epoch']}"
    episodes = _count(result["episodes"], "simulated episode" if result["simulated"] else "episode")
    say(f"Wrote {result['model']}: {made}, from {_count(steps, 'step')} in {episodes}.")


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
