"""Episodes as tables with a row per step: ARFF for Weka, CSV for the rest."""

from __future__ import annotations

import csv
import json
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Iterable, Iterator, Mapping, Sequence, Tuple

import numpy as np

from understudy.actions import ActionSpace, action_space
from understudy.config import Settings
from understudy.datasets.reader import Episode
from understudy.episode import Step
from understudy.files import atomic

Chosen = Tuple[Episode, Mapping[int, int]]
"""An episode, and by number the steps of it to export, each with its row of the features."""

COLUMNS = (
    "episode", "step", "stamp", "outcome", "tags", "note", "driver", "executed", "intervention",
)  # fmt: skip
ARFF_ESCAPES = str.maketrans({"\\": r"\\", "'": r"\'", "\n": r"\n", "\r": r"\r", "%": r"\%"})


@dataclass(frozen=True)
class Columns:
    """The features and the labels of an export."""

    settings: Settings
    feature_names: Sequence[str]
    arrays: Sequence[np.ndarray]
    """Each is N×some of the features, in the order of their names."""

    @cached_property
    def space(self) -> ActionSpace:
        """What the labels stand for."""
        return action_space(self.settings)

    @property
    def label_names(self) -> tuple[str, ...]:
        """A column for each axis, or one for the named action."""
        return self.space.names if self.space.continuous else ("action",)

    @property
    def names(self) -> list[str]:
        """The features' columns and then the label's. No feature takes another column's name."""
        taken = (*COLUMNS, *self.label_names)
        features = (f"feature_{name}" if name in taken else name for name in self.feature_names)
        return [*features, *self.label_names]

    def features(self, row: int) -> list[float]:
        """Return one step's features."""
        return [value for array in self.arrays for value in array[row].tolist()]

    def cells(self, chosen: Chosen) -> Iterator[tuple[Step, list[float | str]]]:
        """Yield an episode's chosen steps, each with its value for each of `names`."""
        episode, rows = chosen
        for step in episode.outline():
            if (row := rows.get(step.snapshot.id.step)) is not None:
                label = step.label
                yield step, [*self.features(row), *([label] if isinstance(label, str) else label)]


def provenance(episode: Episode) -> dict[str, object]:
    """Return what an export says of where its steps came from."""
    header = episode.header
    return {
        "name": header.name,
        "driver": header.driver,
        "simulated": header.simulated,
        "outcome": episode.result.shown_outcome,
        "interventions": episode.result.interventions,
        "tags": episode.tags,
        "note": episode.review.note,
        "edits": [str(edit) for edit in episode.review.edits],
    }


def write_arff(chosen: Iterable[Chosen], columns: Columns, path: Path) -> None:
    """Write the features and the label. J48 takes no strings, so the rest is in comments."""
    types = dict.fromkeys(columns.names, "NUMERIC")
    with atomic(path) as scratch, scratch.open("w", encoding="utf-8") as file:
        if columns.space.continuous:
            labels = " and ".join(columns.label_names)
            file.write(f"% {labels} are both labels. To learn one, remove the other.\n")
        else:
            types["action"] = f"{{{','.join(map(_arff_value, columns.space.names))}}}"
        file.write("@RELATION understudy\n\n")
        file.writelines(f"@ATTRIBUTE {_arff_value(name)} {kind}\n" for name, kind in types.items())
        file.write("\n@DATA\n")
        for episode, rows in chosen:
            # As JSON, no line break in a tag can end the comment.
            file.write(f"% {json.dumps({'rows': len(rows), **provenance(episode)})}\n")
            for _, cells in columns.cells((episode, rows)):
                file.write(",".join(map(_arff_value, cells)) + "\n")


def write_csv(chosen: Iterable[Chosen], columns: Columns, path: Path) -> None:
    """Write the same rows as ARFF, with the episode and step that each came from."""
    with atomic(path) as scratch, scratch.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, quoting=csv.QUOTE_NONNUMERIC)
        writer.writerow(map(_inert, [*COLUMNS, *columns.names]))
        for episode, rows in chosen:
            name, tags = episode.header.name, ", ".join(episode.tags)
            about = (episode.result.shown_outcome, tags, episode.review.note)
            for step, cells in columns.cells((episode, rows)):
                where = (name, step.snapshot.id.step, step.snapshot.stamp)
                what = (step.driver, step.action, step.intervention)
                writer.writerow(map(_inert, (*where, *about, *what, *cells)))


def _arff_value(value: float | str) -> str:
    """Quote all text but plain words. Bare, `?` is a missing value and `%` begins a comment."""
    if not isinstance(value, str):
        return repr(value)
    plain = value.isascii() and value.isidentifier()
    return value if plain else f"'{value.translate(ARFF_ESCAPES)}'"


def _inert(cell: object) -> object:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    if isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@")):
        return f"'{cell}"
    return cell
