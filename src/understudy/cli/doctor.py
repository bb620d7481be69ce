"""`understudy doctor`."""

from __future__ import annotations

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Optional

from typer import Exit, Option
from typing_extensions import Annotated

from understudy.cli import options, output
from understudy.errors import UnderstudyError

if TYPE_CHECKING:
    from understudy.ros.doctor import Finding


def doctor(
    task: options.TaskOfModel = "",
    robot: options.Robot = "",
    model: Annotated[
        Optional[Path], Option(metavar="MODEL", help="A model that should fit the robot.")
    ] = None,
    write: Annotated[
        Optional[Path],
        Option(metavar="FILE", help="Write a first robot file from the live topics, and check it."),
    ] = None,
    overwrite: options.Overwrite = False,
    out: Annotated[
        Path, Option(metavar="DIR", help="The folder that you will record in.")
    ] = Path(),
    seconds: Annotated[
        float, Option(metavar="SECONDS", help="How long to listen.", min=1, max=600)
    ] = 3,
    json: options.Json = False,
) -> None:
    """Check a robot's topics, tf, clocks, pad and disk, and say what to fix. Moves nothing.

    With no robot, task or model, it looks for a shipped robot among the live topics.
    """
    from understudy.control.drivers import model_path, settings_for
    from understudy.policies.model import load_model
    from understudy.ros.doctor import examine, prepare, recognise, settings_of

    if write:
        _check_writable(write, overwrite, others=bool(task or robot or model))
    settings = clone = None
    if task or model:
        settings = settings_for(str(model or ""), task, robot, hardware=True)
        clone = load_model(model_path(model, settings)) if model else None
    elif robot:
        settings = settings_of(robot)
    findings = prepare(out)
    if findings[-1].ok:
        if settings is None:
            found, finding = (str(write), _write(write, seconds)) if write else recognise()
            settings = settings_of(found) if found else None
            findings.append(finding)
        findings += examine(settings, clone, seconds) if settings else []
    if json:
        output.print_json([asdict(finding) for finding in findings])
    else:
        for finding in findings:
            mark, style = ("ok ", "") if finding.ok else ("FIX", "bold red")
            output.out.print(f"{mark}  {finding.check:16}{finding.detail}", style=style)
    if not all(finding.ok for finding in findings):
        raise Exit(1)


def _check_writable(path: Path, overwrite: bool, others: bool) -> None:
    from understudy.config.loading import is_file_name
    from understudy.files import refuse_existing

    if others:
        raise UnderstudyError("--write starts from nothing; leave out --task, --robot and --model")
    if not is_file_name(path.name):
        raise UnderstudyError(f"{path}: a robot file's name ends in .yaml")
    refuse_existing(path, overwrite)


def _write(path: Path, seconds: float) -> Finding:
    from understudy.files import atomic
    from understudy.importing.task_file import robot_text
    from understudy.robots.mobile.discovery import discover
    from understudy.ros.doctor import Finding

    text = robot_text(discover(seconds), path.stem)
    with atomic(path) as scratch:
        scratch.write_text(text, encoding="utf-8")
    return Finding("robot", True, f"wrote {path}; read it through before the robot first moves")
