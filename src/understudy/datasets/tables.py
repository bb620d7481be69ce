"""Episodes as tables with a row per step: ARFF for Weka, CSV for the rest."""

from __future__ import annotations

import csv
import json
from pathlib import Path
from typing import Iterable, Mapping, Sequence, Tuple

from understudy.config.task import TaskSettings
from understudy.datasets.reader import Episode
from understudy.errors import UnderstudyError
from understudy.files import atomic
from understudy.tasks.stepfield.features import FEATURE_NAMES

Chosen = Tuple[Episode, Mapping[int, Sequence[float]]]
"""An episode, and by number the steps of it to export, each with its terrain features if any."""

COLUMNS = (
    "episode", "step", "stamp", "outcome", "tags", "note", "driver", "executed", "intervention",
)  # fmt: skip


def provenance(episode: Episode) -> dict[str, object]:
    """Return what an export says of where its steps came from."""
    header = episode.header
    return {
        "name": header.name,
        "driver": header.driver,
        "simulated": header.simulated,
        "outcome": episode.result.outcome,
        "tags": header.tags,
        "note": episode.review.note,
    }


def write_arff(chosen: Iterable[Chosen], task: TaskSettings, path: Path) -> None:
    """Write the features and the action. J48 takes no strings, so the rest is in comments."""
    import arff

    if task.terrain is None:
        raise UnderstudyError(
            f"{path}: ARFF holds terrain features, and task {task.name} has none; "
            "the other formats are csv and lerobot"
        )
    comments, rows = [], []
    for episode, features in chosen:
        labels = {step.snapshot.id.step: step.label for step in episode.outline()}
        own = [[*values, labels[number]] for number, values in features.items()]
        # As JSON, no line break in a tag can end the comment.
        comments.append(json.dumps({"rows": len(own), **provenance(episode)}))
        rows += own
    document = {
        "description": "\n".join(["Episodes, in the order of their rows:", *comments]),
        "relation": "understudy",
        "attributes": [*((name, "NUMERIC") for name in FEATURE_NAMES), ("action", [*task.actions])],
        "data": rows,
    }
    with atomic(path) as scratch, scratch.open("w", encoding="utf-8") as file:
        arff.dump(document, file)


def write_csv(chosen: Iterable[Chosen], task: TaskSettings, path: Path) -> None:
    """Write the same rows as ARFF, with the episode and step that each came from."""
    with atomic(path) as scratch, scratch.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, quoting=csv.QUOTE_NONNUMERIC)
        writer.writerow([*COLUMNS, *(FEATURE_NAMES if task.terrain else ()), "action"])
        for episode, features in chosen:
            name, tags = episode.header.name, ", ".join(episode.header.tags)
            about = (episode.result.outcome, tags, episode.review.note)
            for step in episode.outline():
                if (number := step.snapshot.id.step) in features:
                    where = (name, number, step.snapshot.stamp)
                    what = (step.driver, step.action, step.intervention)
                    row = (*where, *about, *what, *features[number], step.label)
                    writer.writerow(map(_inert, row))


def _inert(cell: object) -> object:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    if isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@")):
        return f"'{cell}"
    return cell
