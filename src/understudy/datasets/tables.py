"""Episodes as tables with a row per step: ARFF for Weka, CSV for the rest."""

from __future__ import annotations

import csv
import json
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from typing import Iterable, Iterator

from understudy.config.task import Task
from understudy.datasets.reader import Episode
from understudy.episode import Step
from understudy.errors import UnderstudyError
from understudy.files import atomic
from understudy.messages import Features
from understudy.perception.encoder import FEATURE_NAMES, TerrainEncoder

COLUMNS = (
    "episode", "step", "stamp", "outcome", "tags", "note", "driver", "executed", "intervention",
)  # fmt: skip


@dataclass
class Tally:
    """How many steps an export wrote, and how many it left out for each reason."""

    steps: int = 0
    left_out: Counter[str] = field(default_factory=Counter)

    def admits(self, step: Step, features: Features) -> bool:
        """Count a step, and return whether it can serve as a training example."""
        reason = features.error if step.label else "no demonstrator chose an action"
        if reason:
            self.left_out[reason] += 1
        else:
            self.steps += 1
        return not reason

    def refuse_none(self, path: Path) -> None:
        """Raise if there is nothing to write."""
        if not self.steps:
            raise UnderstudyError(f"{path}: no step to export ({'; '.join(self.left_out)})")


def encoded_steps(episode: Episode, task: Task) -> Iterator[tuple[Step, Features]]:
    """Yield each step with its terrain features under `task`, which may define none."""
    settings = episode.header.settings.model_copy(update={"task": task})
    encoder = TerrainEncoder(settings) if task.terrain else None
    for step in episode.steps():
        try:
            features = encoder.update(step.snapshot) if encoder else Features(step.snapshot.id)
        except UnderstudyError as error:
            features = Features(step.snapshot.id, error=str(error))
        yield step, features


def provenance(episode: Episode) -> dict[str, object]:
    """Return what an export says of where its steps came from."""
    header = episode.header
    return {
        "name": header.name,
        "driver": header.driver,
        "simulated": header.simulated,
        "outcome": episode.ending.outcome,
        "tags": header.tags,
        "note": episode.review.note,
    }


def write_arff(episodes: Iterable[Episode], task: Task, path: Path) -> Tally:
    """Write the features and the action. J48 takes no strings, so the rest is in comments."""
    import arff

    if task.terrain is None:
        raise UnderstudyError(
            f"{path}: ARFF holds terrain features, and task {task.name} has none; "
            "the other formats are csv and lerobot"
        )
    tally, comments, rows = Tally(), [], []
    for episode in episodes:
        own = [
            [*features.values, step.label]
            for step, features in encoded_steps(episode, task)
            if tally.admits(step, features)
        ]
        # As JSON, no line break in a tag can end the comment.
        comments.append(json.dumps({"rows": len(own), **provenance(episode)}))
        rows += own
    tally.refuse_none(path)
    document = {
        "description": "\n".join(["Episodes, in the order of their rows:", *comments]),
        "relation": "understudy",
        "attributes": [*((name, "NUMERIC") for name in FEATURE_NAMES), ("action", [*task.actions])],
        "data": rows,
    }
    with atomic(path) as scratch, scratch.open("w", encoding="utf-8") as file:
        arff.dump(document, file)
    return tally


def write_csv(episodes: Iterable[Episode], task: Task, path: Path) -> Tally:
    """Write the same rows as ARFF, with the episode and step that each came from."""
    tally = Tally()
    with atomic(path) as scratch, scratch.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, quoting=csv.QUOTE_NONNUMERIC)
        writer.writerow([*COLUMNS, *(FEATURE_NAMES if task.terrain else ()), "action"])
        for episode in episodes:
            name, tags = episode.header.name, ", ".join(episode.header.tags)
            about = (episode.ending.outcome, tags, episode.review.note)
            for step, features in encoded_steps(episode, task):
                if tally.admits(step, features):
                    where = (name, step.snapshot.id.step, step.snapshot.stamp)
                    what = (step.driver, step.action, step.intervention)
                    row = (*where, *about, *what, *features.values, step.label)
                    writer.writerow(map(_inert, row))
        tally.refuse_none(path)
    return tally


def _inert(cell: object) -> object:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    if isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@")):
        return f"'{cell}"
    return cell
