"""`understudy report`."""

from __future__ import annotations

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, List, Optional

from typer import Option
from typing_extensions import Annotated

from understudy.cli import options, output
from understudy.files import atomic

if TYPE_CHECKING:
    from understudy.workflows.report.results import Row, Table

COLUMNS = ("driver", "runs", "steps", "interventions", "success", "95% interval")


def report(
    folders: options.Folders,
    out: Annotated[Path, Option(metavar="FILE", help="The HTML file to write.")],
    model: Annotated[
        Optional[Path], Option(metavar="MODEL", help="A clone to describe and to question.")
    ] = None,
    results: Annotated[
        Optional[List[Path]],
        Option(metavar="FILE", help="What `understudy evaluate` saved as JSON. Repeatable."),
    ] = None,
    tag: options.Tags = None,
    skip_tag: options.SkippedTags = None,
    overwrite: options.Overwrite = False,
    json: options.Json = False,
) -> None:
    """Write one page on the data, the clone and its results, and print each driver's score."""
    output.refuse_unwritable(out, overwrite)

    from understudy.control.drivers import model_path
    from understudy.datasets.folder import find_episodes, refuse_mixed
    from understudy.datasets.hindsight import with_goals
    from understudy.datasets.tags import TagFilter
    from understudy.policies.model import load_model
    from understudy.workflows.report.page import render
    from understudy.workflows.report.results import read_results, recorded_tables

    files = [read_results(path) for path in results or ()]
    evaluated = [table for tables, _ in files for table in tables]
    scored = [each for _, scores in files for each in scores]
    episodes = find_episodes(folders, TagFilter.of(tag, skip_tag))
    refuse_mixed(episodes)
    clone = load_model(model_path(model, episodes[0].header.settings)) if model else None
    if clone and "goal" in clone.streams:
        episodes = [with_goals(episode, every_step=True) for episode in episodes]
    for episode in episodes:
        if clone:
            clone.check_settings(episode.header.settings)
    tables = sorted(
        [*evaluated, *recorded_tables(episodes, clone)], key=lambda table: table.simulated
    )

    page = render(episodes, clone, tables, scored, output.Terminal())
    with atomic(out) as scratch:
        scratch.write_text(page, "utf-8", errors="replace")

    if json:
        output.print_json({"report": str(out), "tables": [asdict(table) for table in tables]})
    else:
        for table in tables:
            _print(table)
    output.err.print(f"Wrote {out} ({out.stat().st_size / 1e6:.1f} MB).")


def _print(table: Table) -> None:
    output.out.print(f"{table.title} ({table.source})")
    if any(row.score for row in table.rows):
        output.out.print(output.table(COLUMNS, map(_cells, table.rows)))
    for row in table.rows:
        if row.interrupted:
            output.out.print(f"With no outcome, and not counted: {row.interrupted} of {row.driver}")
    output.out.print()


def _cells(row: Row) -> tuple[object, ...]:
    from understudy.evaluation.scores import percent

    if row.score is None:
        return row.driver, 0
    return (
        row.driver,
        row.score.episodes,
        f"{row.score.mean_steps:.1f}",
        f"{row.score.interventions_per_run:.2f}",
        f"{row.score.successes} ({percent(row.score.success_rate)})",
        "–".join(map(percent, row.score.interval)),
    )
