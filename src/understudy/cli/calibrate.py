"""`understudy calibrate`."""

from __future__ import annotations

from pathlib import Path
from typing import Optional

from typer import Argument, Option
from typing_extensions import Annotated

from understudy.cli import options, output
from understudy.cli.import_ import Topics, named_topics
from understudy.errors import UnderstudyError

FRAMES = 20


def calibrate(
    task: options.Task,
    out: Annotated[
        Path, Option(metavar="FILE", help="The task file to write. Its picture goes beside it.")
    ],
    bag: Annotated[
        Optional[Path],
        Argument(metavar="BAG", help="A bag or an episode. With none, the live topics."),
    ] = None,
    robot: options.Robot = "",
    topic: Topics = None,
    seconds: Annotated[
        float, Option(metavar="SECONDS", help="How long the robot stands still.", min=0.1, max=60)
    ] = 3,
    overwrite: options.Overwrite = False,
    json: options.Json = False,
) -> None:
    """Measure mounts, body, stuck threshold and block colour on a flat floor. Moves nothing."""
    import numpy as np

    from understudy.calibration import measure, saving
    from understudy.config import load_settings

    settings = load_settings(task, robot)
    streams = measure.calibrated_streams(settings)
    saving.refuse_unfit(out, task, robot, overwrite)
    if bag:
        from understudy.importing.opening import opening_snapshots

        moments, named = np.linspace(0, seconds, FRAMES), named_topics(topic)
        snapshots = opening_snapshots(bag, settings, streams, named, moments, output.progress)
    elif topic:
        raise UnderstudyError("--topic is for a bag; the live topics are those of the robot's file")
    else:
        from understudy.ros.listening import live_snapshots

        output.err.print("Listening. Keep the robot still.")
        snapshots = live_snapshots(settings.robot, streams, FRAMES, seconds / FRAMES)
    try:
        result = measure.calibrate(settings, snapshots)
    except UnderstudyError as error:
        raise UnderstudyError(f"{bag or 'the live topics'}: {error}") from None
    saving.save(result, out, task, robot)

    picture = saving.picture_path(out)
    if json:
        files = {"task": str(out), "picture": str(picture)}
        output.print_json({**files, "findings": result.findings, "changes": result.changes})
        return
    for name, text in result.findings.items():
        output.out.print(f"{name:8}{text}")
    output.out.print(f"Wrote {out}. Check {picture}, then use it as the task.")
