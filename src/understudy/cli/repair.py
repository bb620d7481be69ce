"""`understudy repair`."""

from __future__ import annotations

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

from typer import Argument, Exit
from typing_extensions import Annotated

from understudy.cli.options import Json
from understudy.cli.output import err, out, print_json, progress

if TYPE_CHECKING:
    from understudy.datasets.repair import Finding


def repair(
    folder: Annotated[Path, Argument(metavar="PATH", help="A folder of episodes, or one bag.")],
    json: Json = False,
) -> None:
    """Recover interrupted and damaged episodes. Originals move to discarded/."""
    from understudy.datasets.repair import files_to_check, repair_file

    files = files_to_check(folder)
    findings = [repair_file(path) for path in progress(files, len(files), "checking")]
    statuses = [finding.status for finding in findings]
    counts = {name: statuses.count(name) for name in ("repaired", "intact", "failed")}
    for finding in findings:
        if finding.status == "failed":
            err.print(f"Left as it is: {finding.problem}")
        elif finding.status != "intact" and not json:
            out.print(f"{finding.file}: {_describe(finding)}")
    if json:
        rows = [
            {key: str(value) if isinstance(value, Path) else value for key, value in row.items()}
            for row in map(asdict, findings)
        ]
        print_json({**counts, "files": rows})
    else:
        out.print(f"{folder}: " + ", ".join(f"{count} {name}" for name, count in counts.items()))
    if counts["failed"]:
        raise Exit(1)


def _describe(finding: Finding) -> str:
    if finding.status == "in_use":
        return "still being written, so left alone"
    if finding.status == "no_steps":
        return f"no finished step could be read; moved to {finding.original}"
    damaged = f", {finding.damaged_steps} damaged and left out" if finding.damaged_steps else ""
    return (
        f"steps recovered: {finding.steps}{damaged}; outcome: {finding.outcome}\n"
        f"  now {finding.episode}; the original is {finding.original}"
    )
