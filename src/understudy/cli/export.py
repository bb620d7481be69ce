"""`understudy export`."""

from __future__ import annotations

from pathlib import Path
from typing import Optional

from typer import Option
from typing_extensions import Annotated

from understudy.cli import options, output
from understudy.errors import UnderstudyError, unknown
from understudy.words import counted

FORMATS = ("arff", "csv", "lerobot")

Format = Annotated[
    Optional[str],
    Option(metavar="FORMAT", help="arff, csv or lerobot. By default, --out's suffix."),
]


def export(
    paths: options.Folders,
    out: Annotated[
        Path, Option(metavar="PATH", help="FILE.arff, FILE.csv, or a folder for LeRobot.")
    ],
    format: Format = None,
    tag: options.Tags = None,
    skip_tag: options.SkippedTags = None,
    overwrite: options.Overwrite = False,
    json: options.Json = False,
) -> None:
    """Write the steps that training would use as ARFF, CSV or a LeRobot data set."""
    from understudy.datasets import tables
    from understudy.datasets.tags import TagFilter
    from understudy.training.examples import Demonstrations, read_examples
    from understudy.training.inputs import feature_inputs

    format = _format(out, format)
    if format == "lerobot":
        from understudy.datasets import lerobot

        lerobot.refuse_existing_dataset(out, overwrite)
    else:
        output.refuse_unwritable(out, overwrite)
    terminal = output.Terminal()
    source = Demonstrations.find(paths, terminal, tags=TagFilter.of(tag, skip_tag))
    settings, features = source.settings, feature_inputs(source)
    if format == "arff" and not features:
        raise UnderstudyError(
            f"{out}: ARFF holds features, and task {settings.task.name} has none; "
            "the other formats are csv and lerobot"
        )
    first_input = dict(list(settings.inputs.items())[:1])
    examples = read_examples(source, features or first_input, terminal)
    vectors = [name for name in features if examples.encoders[name].names]
    names = [each for name in vectors for each in examples.encoders[name].names]
    columns = tables.Columns(settings, names, [examples.inputs[name] for name in vectors])
    chosen, left_out = examples.by_episode(), list(examples.left_out)
    tracked = output.progress(chosen, len(chosen), "exporting")
    if format == "lerobot":
        streams = lerobot.common_streams(chosen, settings)
        for name in (name for name in settings.robot.streams if name not in streams):
            left_out.append(f"the {name} stream: not every step has it")
            terminal.say(f"Left out {left_out[-1]}")
        lerobot.write_lerobot(tracked, columns, streams, lerobot.frame_rate(chosen), out)
    else:
        write = tables.write_arff if format == "arff" else tables.write_csv
        write(tracked, columns, out)

    counts = {"episodes": len(chosen), "steps": len(examples.labels)}
    if json:
        output.print_json({"out": str(out), "format": format, **counts, "left_out": left_out})
    else:
        steps, episodes = counted(counts["steps"], "step"), counted(len(chosen), "episode")
        output.out.print(f"Wrote {out}: {steps} from {episodes}")


def _format(out: Path, chosen: str | None) -> str:
    suffix = out.suffix[1:].lower()
    if chosen is None and suffix not in FORMATS:
        raise UnderstudyError(f"{out}: end the name in .arff or .csv, or pass --format lerobot")
    if chosen is not None and chosen not in FORMATS:
        raise unknown("format", chosen, FORMATS)
    return chosen or suffix
