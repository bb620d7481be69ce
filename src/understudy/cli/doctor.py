"""`understudy doctor`."""

from __future__ import annotations

from dataclasses import asdict
from pathlib import Path
from typing import Optional

from typer import Exit, Option
from typing_extensions import Annotated

from understudy.cli import options, output


def doctor(
    task: options.TaskOfModel = "",
    robot: options.Robot = "",
    model: Annotated[Optional[Path], Option(help="A model that should fit the robot.")] = None,
    out: Annotated[Path, Option(help="The folder that you will record in.")] = Path(),
    seconds: Annotated[float, Option(help="How long to listen.", min=1, max=600)] = 3,
    json: options.Json = False,
) -> None:
    """Check a robot's topics, tf, clocks, pad and disk, and say what to fix. Moves nothing."""
    from understudy.control.drivers import model_path, settings_for
    from understudy.policies.model import load_model
    from understudy.ros.doctor import examine

    settings = settings_for(str(model or ""), task, robot, hardware=True)
    clone = load_model(model_path(model, settings)) if model else None
    findings = examine(settings, clone, out, seconds)
    if json:
        output.print_json([asdict(finding) for finding in findings])
    else:
        for finding in findings:
            mark, style = ("ok ", "") if finding.ok else ("FIX", "bold red")
            output.out.print(f"{mark}  {finding.check:16}{finding.detail}", style=style)
    if not all(finding.ok for finding in findings):
        raise Exit(1)
