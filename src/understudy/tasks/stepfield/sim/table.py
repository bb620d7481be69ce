"""A user's course: a table of post heights in cm, as spreadsheets and editors save it."""

from __future__ import annotations

import csv
import re
from pathlib import Path

import numpy as np

from understudy.errors import UnderstudyError
from understudy.files import refuse_oversized
from understudy.tasks.stepfield.sim.model import TALLEST_POST

MAX_BYTES = 1_000_000
MAX_ROWS = 110
MIN_COLUMNS, MAX_COLUMNS = 6, 33
"""Six posts is the narrowest lane that the robot fits."""
NUMBER = re.compile(r"[+-]?(\d+([.,]\d*)?|[.,]\d+)(e[+-]?\d+)?", re.ASCII | re.IGNORECASE)


def read_heights(path: Path) -> np.ndarray:
    """Return heights in metres, laid out as `fields` has them.

    The table is a map seen from above. The robot enters at the bottom line and drives up it.
    """
    refuse_oversized(path, MAX_BYTES, "height table")
    try:
        rows = _rows(path.read_text(encoding="utf-8-sig").splitlines())
        return _heights(rows)[::-1, ::-1] / 100
    except UnicodeDecodeError:
        raise UnderstudyError(f"{path}: not UTF-8 text; save it as CSV UTF-8") from None
    except (OSError, ValueError, csv.Error) as error:
        raise UnderstudyError(f"{path}: {error}") from None


def _rows(lines: list[str]) -> dict[int, list[str]]:
    """Return the cells of each line of the table proper, by line number."""
    # A tie goes to tabs and semicolons, since beside those a comma is a decimal mark.
    delimiter = max("\t;, ", key=lambda each: sum(_is_row(_cells(line, each)) for line in lines))
    rows: dict[int, list[str]] = {}
    for number, line in enumerate(lines, start=1):
        cells = _cells(line, delimiter)
        # A spreadsheet's #N/A starts like a comment, so a comment must also read like a title.
        remark = _is_title(cells) and (not rows or line.lstrip().startswith("#"))
        if cells and not remark:
            rows[number] = cells
    return rows


def _cells(line: str, delimiter: str) -> list[str]:
    fields = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
    cells = [field.strip() for field in fields]
    while cells and not cells[-1]:
        cells.pop()
    return cells


def _is_number(cell: str) -> bool:
    return NUMBER.fullmatch(cell) is not None


def _is_row(cells: list[str]) -> bool:
    return sum(map(_is_number, cells)) >= MIN_COLUMNS // 2


def _is_title(cells: list[str]) -> bool:
    """Tell a title or a heading from a first row with mistakes in it, which must be reported."""
    return sum(NUMBER.match(cell) is not None for cell in cells) < 2


def _heights(rows: dict[int, list[str]]) -> np.ndarray:
    if not rows:
        raise ValueError("no heights found; give one line of numbers in cm for each row of posts")
    first, columns = next((number, len(cells)) for number, cells in rows.items())
    if len(rows) > MAX_ROWS or not MIN_COLUMNS <= columns <= MAX_COLUMNS:
        raise ValueError(
            f"{len(rows)} rows of {columns} from line {first}; a course has up to {MAX_ROWS} rows "
            f"of {MIN_COLUMNS} to {MAX_COLUMNS} posts"
        )
    table = np.array([_row(number, cells, first, columns) for number, cells in rows.items()])
    if _counts(table[0]):
        raise ValueError(f"line {first} looks like column numbers; leave only the heights")
    if _counts(table[:, 0]):
        raise ValueError("the first column looks like row numbers; leave only the heights")
    if 0 < table.max() <= TALLEST_POST:
        raise ValueError(f"the tallest post is {table.max():g}; give heights in cm, not metres")
    return table


def _row(number: int, cells: list[str], first: int, columns: int) -> list[float]:
    heights = []
    for column, cell in enumerate(cells, start=1):
        height = float(cell.replace(",", ".")) if _is_number(cell) else np.nan
        if not 0 <= height <= 100 * TALLEST_POST:
            raise ValueError(
                f"line {number}, column {column}: {cell[:20]!r} is not a height "
                f"from 0 to {100 * TALLEST_POST:g} cm"
            )
        heights.append(height)
    if len(cells) != columns:
        raise ValueError(
            f"line {number} has {len(cells)} heights, but line {first} has {columns}; "
            "if there are decimal commas, separate the heights with semicolons"
        )
    return heights


def _counts(values: np.ndarray) -> bool:
    return len(values) > 2 and values.min() <= 1 and set(np.diff(values)) in ({1}, {-1})
