"""`understudy export`."""

from __future__ import annotations

from pathlib import Path
from typing import List, Optional

from typer import Argument, Option
from typing_extensions import Annotated

from understudy.cli import options, output
from understudy.errors import UnderstudyError, unknown
from understudy.files import refuse_existing

FORMATS = ("arff", "csv", "lerobot")

Paths = Annotated[List[Path], Argument(help="Folders of episodes, or episodes.")]
Format = Annotated[Optional[str], Option(help="arff, csv or lerobot. By default, --out's suffix.")]


def export(
    paths: Paths,
    out: Annotated[Path, Option(help="FILE.arff, FILE.csv, or a folder for LeRobot.")],
    format: Format = None,
    overwrite: options.Overwrite = False,
    json: options.Json = False,
) -> None:
    """Write the steps that training would use as ARFF, CSV or a LeRobot data set."""
    from understudy.datasets import tables
    from understudy.datasets.folder import training_episodes

    format = _format(out, format)
    if format == "lerobot":
        from understudy.datasets import lerobot

        lerobot.refuse_existing_dataset(out, overwrite)
    else:
        refuse_existing(out, overwrite)
    kept, left_out = training_episodes(paths)
    settings, episodes = kept[0].header.settings, output.progress(kept, len(kept), "exporting")
    if format == "lerobot":
        tally = lerobot.write_lerobot(episodes, settings, out)
    else:
        write = tables.write_arff if format == "arff" else tables.write_csv
        tally = write(episodes, settings.task, out)

    if json:
        output.print_json(
            {
                "out": str(out),
                "format": format,
                "episodes": len(kept),
                "steps": tally.steps,
                "episodes_left_out": {str(episode.path): why for episode, why in left_out},
                "steps_left_out": tally.left_out,
            }
        )
        return
    output.out.print(f"Wrote {out}: {tally.steps} steps from {len(kept)} episodes")
    for episode, reason in left_out:
        output.out.print(f"Left out {episode.path}: {reason}")
    for reason, count in tally.left_out.items():
        output.out.print(f"Left out {count} of the steps: {reason}")


def _format(out: Path, chosen: str | None) -> str:
    suffix = out.suffix[1:].lower()
    if suffix in ("bag", "active"):
        raise UnderstudyError(f"{out}: an export may not take the name of an episode")
    if chosen is None and suffix not in FORMATS:
        raise UnderstudyError(f"{out}: end the name in .arff or .csv, or pass --format lerobot")
    if chosen is not None and chosen not in FORMATS:
        raise unknown("format", chosen, FORMATS)
    return chosen or suffix
