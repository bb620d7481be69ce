"""`understudy inspect`."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Iterator, List, Optional, get_args

from typer import Argument, Option
from typing_extensions import Annotated

from understudy.cli import options
from understudy.cli.output import err, out, print_json, print_unfolded, table
from understudy.errors import UnderstudyError, unknown
from understudy.words import counted

if TYPE_CHECKING:
    from understudy.policies.card import Card, ContinuousValidation, Validation
    from understudy.policies.model import Model

MODEL_SUFFIXES = (".json", ".onnx")

Paths = Annotated[
    List[Path],
    Argument(metavar="PATH", help="Folders of episodes, episodes by path or name, or models."),
]
Relabel = Annotated[
    Optional[str],
    Option(
        metavar="OUTCOME",
        help="Set the outcome: success, failure, step_limit, interrupted or unknown.",
    ),
]
Exclude = Annotated[
    Optional[bool], Option("--exclude/--include", help="Keep out of training, or let back in.")
]
Note = Annotated[Optional[str], Option(metavar="TEXT", help="Attach a note, such as why.")]
Discard = Annotated[
    Optional[bool], Option("--discard/--restore", help="Move into discarded/, or back out.")
]


def inspect(
    paths: Paths,
    settings: Annotated[bool, Option("--settings", help="Print the settings in full.")] = False,
    relabel: Relabel = None,
    exclude: Exclude = None,
    note: Note = None,
    discard: Discard = None,
    json: options.Json = False,
) -> None:
    """Show what episodes or models hold. Relabel, exclude, discard or restore episodes."""
    from understudy.cli.inspect_episodes import print_episodes

    if any(change is not None for change in (relabel, exclude, note, discard)):
        paths = _change(paths, relabel, exclude, note, discard)
    models = list(filter(None, map(_model_file, paths)))
    if not models:
        print_episodes(paths, settings, json)
    elif len(models) == len(paths):
        _inspect_models(models, settings, json)
    else:
        raise UnderstudyError(f"{models[0]} is a model; give either models or episodes")


def _model_file(path: Path) -> Path | None:
    if path.suffix.lower() in MODEL_SUFFIXES and not path.is_dir():
        return path
    if path.is_file():  # An episode need not wait for what loads models.
        return None
    from understudy.control.drivers import PRETRAINED, model_path

    return model_path(PRETRAINED) if str(path) == PRETRAINED else None


def _change(
    paths: list[Path],
    outcome: str | None,
    exclude: bool | None,
    note: str | None,
    discard: bool | None,
) -> list[Path]:
    """Apply the options to each episode, and return where the episodes are afterwards."""
    from understudy.datasets import folder
    from understudy.datasets.names import locate
    from understudy.datasets.reader import open_episode
    from understudy.datasets.review import revise_review
    from understudy.messages import Outcome

    if outcome is not None and outcome not in get_args(Outcome):
        raise unknown("outcome", outcome, get_args(Outcome))
    if discard is False:
        paths = [folder.find_discarded(path) for path in paths]
    else:
        paths = [locate(path) for path in paths]
    for path in paths:  # all are checked first, so that one typo changes nothing
        open_episode(path)
    changes = {"outcome": outcome, "excluded": exclude, "note": note}
    changes = {key: value for key, value in changes.items() if value is not None}
    moved = []
    for path in dict.fromkeys(paths):
        if changes:
            revise_review(path, **changes)
        if discard is not None:
            path = folder.discard(path) if discard else folder.restore(path)
            err.print(f"Moved to {path}")
        moved.append(path)
    return moved


def _inspect_models(paths: list[Path], in_full: bool, json: bool) -> None:
    from understudy.policies.model import load_model

    models = [load_model(path) for path in paths]
    if json:
        documents = [
            {
                "path": str(model.path),
                "hash": model.hash,
                **model.card.model_dump(mode="json"),
                "rules": _rules(model),
            }
            for model in models
        ]
        print_json(documents if len(documents) > 1 else documents[0])
    elif len(models) == 1 or in_full:
        for model in models:
            _print_model(model, in_full)
    else:
        columns = ("Model", "Kind", "Task", "Inputs", "Episodes", "Steps", "Seed", "Held out")
        distinct = len({path.name for path in paths}) == len(paths)
        print_unfolded(table(columns, (_model_row(model, distinct) for model in models)))
        out.print("\nEach was scored on its own held-out steps; `evaluate --on` compares them.")


def _rules(model: Model) -> list[str]:
    from understudy.policies.tree import Tree

    tree = model.predictor
    return list(tree.rules(model.card.actions)) if isinstance(tree, Tree) else []


def _model_row(model: Model, short: bool) -> tuple[object, ...]:
    from understudy.policies.card import Validation

    card, training = model.card, model.card.training
    held, score = training.validation, ""
    if isinstance(held, Validation):
        score = f"{held.accuracy:.1%}"
    elif held:
        score = "R² " + ", ".join("–" if r2 is None else f"{r2:.2f}" for r2 in held.r2.values())
    what = card.kind, card.settings.task.name, ", ".join(card.inputs)
    return (
        model.path.name if short else model.path,
        *what,
        len(training.episodes),
        training.steps,
        training.seed,
        score,
    )


def _print_model(model: Model, in_full: bool) -> None:
    from understudy.cli.inspect_episodes import print_balance, print_settings

    path, card, training = model.path, model.card, model.card.training
    out.print(f"{path}: {card.kind} on {', '.join(model.streams)}; SHA-256 {model.hash}")
    origin = "simulated " * training.simulated + "episode" + "s" * (len(training.episodes) != 1)
    out.print(f"Trained on {len(training.episodes)} {origin} with seed {training.seed}")
    if training.parent:
        out.print(f"Fine-tuned from the model with SHA-256 {training.parent}")
    if training.validation:
        _print_validation(training.validation)
    for remark in remarks(card):
        out.print(remark)
    for reason in training.left_out:
        out.print(f"Left out: {reason}")
    out.print()
    if model.action_space.continuous:
        steps = counted(training.steps, "step")
        out.print(f"It gives {' and '.join(card.actions)}, learnt from {steps}.\n")
    else:
        print_balance(training.histogram)
    if rules := _rules(model):
        out.print("\n".join(rules) + "\n")
    print_settings([card.settings], in_full)


def _print_validation(held: Validation | ContinuousValidation) -> None:
    from understudy.policies.card import Validation

    if isinstance(held, Validation):
        out.print(
            f"Agrees with the demonstrator on {held.accuracy:.1%} of {held.steps} held-out steps; "
            f"the commonest action alone gets {held.baseline:.1%}"
        )
        return
    measures = (held.r2, held.baseline_r2, held.mean_error, held.baseline_mean_error)
    rows = [
        (axis, *("" if each.get(axis) is None else f"{each[axis]:.3f}" for each in measures))
        for axis in held.r2
    ]
    out.print(f"On {held.steps} held-out steps; the baseline always gives the mean command:\n")
    out.print(table(("Axis", "R²", "Baseline", "Mean error", "Baseline"), rows))
    out.print()


def remarks(card: Card) -> Iterator[str]:
    """Yield lines on what a model was not given, on its precision and on its novelty score."""
    from understudy.encoders import encoder_for

    for name, offered in card.settings.inputs.items():
        if name in card.inputs:
            used = encoder_for(card.inputs[name], card.settings).names
            if missing := [f for f in encoder_for(offered, card.settings).names if f not in used]:
                yield f"It does without {', '.join(missing)}."
    agreement = card.training.int8_agreement
    if agreement is not None:
        stored = "int8" if card.training.int8 else "fp32"
        yield f"Stored as {stored}: int8 chose as fp32 did on {agreement:.1%} of held-out frames."
    elif card.kind == "resnet18":
        yield "Stored as fp32: int8 was not checked."
    for name, novelty in card.novelty.items():
        which = f" ({name})" if len(card.inputs) > 1 else ""
        yield f"It pauses for the operator when {novelty.describe_limit()}{which}."
    if not card.novelty:
        yield "It has no novelty score, so it will not pause at an unfamiliar sight."
