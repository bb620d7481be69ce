"""Results go to standard output and progress to standard error. Users' text is never markup."""

from __future__ import annotations

import json
import os
import sys
from pathlib import Path
from typing import Any, Iterable, Iterator, Sequence, TypeVar

from rich import box
from rich.console import Console
from rich.markup import escape
from rich.progress import track
from rich.table import Table

from understudy.errors import UnderstudyError
from understudy.files import refuse_existing

T = TypeVar("T")

out = Console(markup=False, emoji=False, highlight=False, soft_wrap=True)
err = Console(markup=False, emoji=False, highlight=False, soft_wrap=True, stderr=True)


def refuse_unwritable(path: Path, overwrite: bool) -> None:
    """Raise now, and not after an hour's work, if a result cannot or may not go to `path`."""
    refuse_existing(path, overwrite)
    folder = next(parent for parent in path.absolute().parents if parent.exists())
    if not (folder.is_dir() and os.access(folder, os.W_OK)):
        raise UnderstudyError(f"cannot write {path}: {folder} is not a writable folder")


def print_json(result: Any) -> None:
    """Print a result for programs to read."""
    print(json.dumps(result, indent=2, allow_nan=False))


def table(columns: Sequence[str], rows: Iterable[Sequence[object]]) -> Table:
    """Return a table with its first column to the left and the others, figures, to the right."""
    result = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for index, column in enumerate(columns):
        result.add_column(column, justify="right" if index else "left", overflow="fold")
    for row in rows:
        result.add_row(*map(str, row))
    return result


def print_unfolded(shown: Table) -> None:
    """Print a table at its full width, so that every name in it can be copied."""
    shown.width = out.measure(shown, options=out.options.update(width=sys.maxsize)).maximum
    out.print(shown, crop=False)


def progress(items: Iterable[T], total: int, description: str) -> Iterator[T]:
    """Yield `items`, showing a bar on a terminal and a line for each fifth in a log."""
    if err.is_terminal:
        yield from track(items, escape(description), total=total, console=err)
        return
    for done, item in enumerate(items, start=1):
        yield item
        if done * 5 // total > (done - 1) * 5 // total:
            err.print(f"{description}: {done}/{total}")


class Terminal:
    """The `Reporter` of every command."""

    say = staticmethod(err.print)
    track = staticmethod(progress)
