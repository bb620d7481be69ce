"""`understudy inspect`."""

from __future__ import annotations

import sys
from collections import Counter
from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING, Iterator, List, Mapping, Optional, Sequence, get_args

from typer import Argument, Option
from typing_extensions import Annotated

from understudy.cli import options
from understudy.cli.output import err, out, print_json, progress, table
from understudy.errors import UnderstudyError, unknown

if TYPE_CHECKING:
    from understudy.config import Settings
    from understudy.datasets.reader import Episode
    from understudy.datasets.summary import Summary
    from understudy.policies.card import Card

MODEL_SUFFIXES = (".json", ".onnx")
MOST_STEPS_LISTED = 8

Paths = Annotated[
    List[Path], Argument(metavar="PATH", help="Folders of episodes, episodes, or one model.")
]
Relabel = Annotated[
    Optional[str], Option(help="Set the outcome: success, failure, step_limit or interrupted.")
]
Exclude = Annotated[
    Optional[bool], Option("--exclude/--include", help="Keep out of training, or let back in.")
]
Note = Annotated[Optional[str], Option(help="Attach a note, such as why.")]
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
    """Show what episodes or a model hold. Relabel, exclude, discard or restore episodes."""
    from understudy.control.drivers import PRETRAINED, model_path

    if any(change is not None for change in (relabel, exclude, note, discard)):
        paths = _change(paths, relabel, exclude, note, discard)
    model = model_path(PRETRAINED) if str(paths[0]) == PRETRAINED else paths[0]
    if len(paths) == 1 and model.suffix.lower() in MODEL_SUFFIXES and not paths[0].is_dir():
        _inspect_model(model, settings, json)
    else:
        _inspect_episodes(paths, settings, json)


def _change(
    paths: list[Path],
    outcome: str | None,
    exclude: bool | None,
    note: str | None,
    discard: bool | None,
) -> list[Path]:
    """Apply the options to each episode, and return where the episodes are afterwards."""
    from understudy.datasets import folder
    from understudy.datasets.reader import open_episode
    from understudy.datasets.review import revise_review
    from understudy.messages import Outcome

    if outcome is not None and outcome not in get_args(Outcome):
        raise unknown("outcome", outcome, get_args(Outcome))
    if discard is False:
        paths = [folder.discarded_path(path) for path in paths]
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


def _inspect_episodes(paths: Sequence[Path], in_full: bool, json: bool) -> None:
    from understudy.datasets.folder import discarded_episodes, find_episodes, reasons_left_out
    from understudy.datasets.summary import balance, summarise

    episodes = find_episodes(paths)
    summaries = [
        replace(summarise(each), left_out=reason)
        for each, reason in zip(
            progress(episodes, len(episodes), "reading"), reasons_left_out(episodes)
        )
    ]
    used = [each for each in summaries if not each.left_out]
    labels = balance(used if len(summaries) > 1 else summaries)
    outcomes = Counter(each.outcome for each in summaries)
    steps = sum(each.steps for each in summaries)
    discarded = [str(bag) for path in paths for bag in discarded_episodes(path)]
    variants = _distinct_settings(episodes)
    if json:
        print_json(
            {
                "episodes": len(summaries),
                "steps": steps,
                "outcomes": outcomes,
                "actions": labels,
                "left_out": len(summaries) - len(used),
                "discarded": discarded,
                "settings": [each.model_dump(mode="json") for each in variants],
                "details": [asdict(each) for each in summaries],
            }
        )
        return

    columns = ("Episode", "Driver", "Outcome", "Steps", "Interventions", "s/step")
    out.print(table(columns, map(_row, summaries)))
    out.print(
        f"\nEpisodes: {len(summaries)} ({_counted(outcomes)}); steps: {steps}; "
        f"simulated: {sum(each.simulated for each in summaries)}; "
        f"left out of training: {len(summaries) - len(used)}\n"
    )
    _print_balance(labels)
    if len(summaries) == 1:
        out.print(
            table(("Step", "Driver", "Demonstrated", "Executed", "Remark"), _steps(*episodes))
        )
        out.print()
    for summary in summaries:
        for remark in _remarks(summary):
            out.print(f"{Path(summary.path).name}: {remark}")
    if not any(each.gaps or each.repeated_frames for each in summaries):
        out.print("No gaps or repeated frames.")
    for bag in discarded:
        out.print(f"Discarded, until you --restore it: {bag}")
    for variant in variants:
        _print_settings(variant, in_full)
    _warn_if_mixed([each for each, summary in zip(episodes, summaries) if not summary.left_out])


def _row(summary: Summary) -> Sequence[object]:
    pace = "" if summary.seconds_per_step is None else f"{summary.seconds_per_step:.1f}"
    name, driver = Path(summary.path).stem, summary.policy or summary.driver
    return name, driver, summary.outcome, summary.steps, summary.interventions, pace


def _steps(episode: Episode) -> Iterator[Sequence[object]]:
    for step in episode.outline():
        result = step.result
        remark = step.intervention or (result and (result.stop or result.note)) or ""
        yield step.snapshot.id.step, step.driver, step.label, step.action, remark


def _remarks(summary: Summary) -> Iterator[str]:
    if summary.outcome != summary.recorded_outcome:
        yield f"relabelled from {summary.recorded_outcome}"
    if summary.left_out:
        yield f"left out of training ({summary.left_out})"
    if summary.note and summary.note not in summary.left_out:
        yield f"note: {summary.note}"
    if summary.tags:
        yield f"tags: {', '.join(summary.tags)}"
    if summary.stops:
        yield f"stops: {_counted(summary.stops)}"
    if summary.gaps:
        gaps = [
            f"{gap.step} ({gap.seconds:+.1f} s"
            + (f", {gap.missing_steps} missing)" if gap.missing_steps else ")")
            for gap in summary.gaps
        ]
        yield f"gap before step {_first_few(gaps)}"
    for stream, steps in summary.repeated_frames.items():
        yield f"{stream} repeats its last frame at step {_first_few(steps)}"


def _distinct_settings(episodes: Sequence[Episode]) -> list[Settings]:
    every = (episode.header.settings for episode in episodes)
    return list({each.model_dump_json(): each for each in every}.values())


def _warn_if_mixed(episodes: Sequence[Episode]) -> None:
    from understudy.datasets.folder import refuse_mixed

    try:
        refuse_mixed(episodes)
    except UnderstudyError as error:
        out.print(f"Training would refuse these: {error}")


def _inspect_model(path: Path, in_full: bool, json: bool) -> None:
    from understudy.policies.model import load_model
    from understudy.policies.tree import Tree

    model = load_model(path)
    card, training = model.card, model.card.training
    rules = list(model.predictor.rules(card.actions)) if isinstance(model.predictor, Tree) else []
    if json:
        document = card.model_dump(mode="json")
        print_json({"path": str(path), "hash": model.hash, **document, "rules": rules})
        return
    out.print(f"{path}: {card.kind} on {', '.join(model.streams)}; SHA-256 {model.hash}")
    origin = "simulated " * training.simulated + "episode" + "s" * (len(training.episodes) != 1)
    out.print(f"Trained on {len(training.episodes)} {origin} with seed {training.seed}")
    if training.validation:
        held = training.validation
        out.print(
            f"Agrees with the demonstrator on {held.accuracy:.1%} of {held.steps} held-out steps; "
            f"the commonest action alone gets {held.baseline:.1%}"
        )
    for remark in remarks(card):
        out.print(remark)
    for reason in training.left_out:
        out.print(f"Left out: {reason}")
    out.print()
    _print_balance(training.histogram)
    if rules:
        out.print("\n".join(rules) + "\n")
    _print_settings(card.settings, in_full)


def remarks(card: Card) -> Iterator[str]:
    """Yield lines on what a model was not given, on its precision and on its novelty score."""
    from understudy.tasks.stepfield.features import FEATURE_NAMES

    names = card.inputs["terrain"].options["names"] if "terrain" in card.inputs else FEATURE_NAMES
    if missing := [name for name in FEATURE_NAMES if name not in names]:
        yield f"It does without {', '.join(missing)}."
    agreement = card.training.int8_agreement
    if agreement is not None:
        stored = "int8" if card.training.int8 else "fp32"
        yield f"Stored as {stored}: int8 chose as fp32 did on {agreement:.1%} of held-out frames."
    elif card.kind == "resnet18":
        yield "Stored as fp32: int8 was not checked."
    for novelty in card.novelty.values():
        yield f"It pauses for the operator at a novelty score above {novelty.threshold:.0%}."
    if not card.novelty:
        yield "It has no novelty score, so it will not pause at an unfamiliar sight."


def _print_balance(counts: Mapping[str, int]) -> None:
    total = sum(counts.values())
    if not total:
        out.print("No demonstrated steps.\n")
        return
    rows = [(name, count, f"{count / total:.0%}") for name, count in counts.items()]
    out.print(table(("Action", "Demonstrated", "Share"), rows))
    out.print()


def _print_settings(settings: Settings, in_full: bool) -> None:
    from ruamel.yaml import YAML

    task, robot = settings.task, settings.robot
    hint = "" if in_full else "; --settings prints the rest"
    out.print(f"Task {task.name} on {robot.name}, with streams {', '.join(robot.streams)}{hint}")
    if in_full:
        YAML().dump(settings.model_dump(mode="json", exclude_none=True), sys.stdout)


def _counted(counts: Mapping[str, int]) -> str:
    return ", ".join(f"{count} {name}" for name, count in counts.items())


def _first_few(items: Sequence[object]) -> str:
    more = len(items) - MOST_STEPS_LISTED
    return ", ".join(map(str, items[:MOST_STEPS_LISTED])) + (
        f" and {more} more" if more > 0 else ""
    )
