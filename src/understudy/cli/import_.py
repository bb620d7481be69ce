"""`understudy import`."""

from __future__ import annotations

import math
import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Any, Dict, List, Optional, cast, get_args

from typer import Argument, Option
from typing_extensions import Annotated

from understudy.cli import options, output
from understudy.errors import UnderstudyError, unknown

if TYPE_CHECKING:
    from understudy.importing.episodes import Written
    from understudy.importing.importer import Importer
    from understudy.importing.plan import Plan

GAPS_SHOWN = 5

Sources = Annotated[
    List[Path],
    Argument(metavar="SOURCE", help="ROS 1 or ROS 2 bags, Donkeycar tubs, or folders of them."),
]
Task = Annotated[
    str,
    Option(
        metavar="TASK",
        help="A task's name or YAML file. By default OUT/task.yaml, which is worked out.",
    ),
]
Topics = Annotated[
    Optional[List[str]],
    Option(
        "--topic",
        metavar="NAME=TOPIC",
        help="The topic of a stream, of STREAM.info or of commands. Repeatable.",
    ),
]
Hold = Annotated[
    Optional[float],
    Option(
        metavar="SECONDS",
        help="Seconds for which the base obeys a command that is not repeated, or inf.",
        min=0,
    ),
]
Result = Annotated[
    Optional[str],
    Option(
        metavar="OUTCOME",
        help="How every run ended: success, failure, step_limit, interrupted or unknown.",
    ),
]


def import_(
    sources: Sources,
    out: Annotated[Path, Option(metavar="DIR", help="The folder for the episodes.")],
    task: Task = "",
    robot: options.Robot = "",
    topic: Topics = None,
    hold: Hold = None,
    outcome: Result = None,
    simulated: Annotated[bool, Option("--simulated", help="A simulator made the bags.")] = False,
    json: options.Json = False,
) -> None:
    """Turn plain bags or Donkeycar tubs into episodes, working out a task if none is given."""
    from understudy.importing.importer import Importer
    from understudy.importing.planning import Options
    from understudy.messages import Outcome

    if outcome not in (None, *get_args(Outcome)):
        raise unknown("outcome", str(outcome), get_args(Outcome))
    if hold is not None and math.isnan(hold):
        raise UnderstudyError("--hold takes seconds, or inf")
    said = Options(named_topics(topic), hold, simulated)
    importer = Importer(sources, out, task, robot, said, output.progress)
    results = []
    for plan, written in importer.run(cast(Optional[Outcome], outcome)):
        results.append(_result(plan, written))
        if not json:
            _show(results[-1], outcome or "unknown")
    episodes = sum(len(result["episodes"]) for result in results)
    notes = _advice(importer, out, is_unjudged=bool(episodes) and not outcome)
    if json:
        steps = sum(result["steps"] for result in results)
        totals = {"episodes": episodes, "steps": steps, "task": importer.task}
        output.print_json({**totals, "recordings": results, "notes": notes})
    else:
        for note in notes:
            output.out.print(note)


def named_topics(words: Optional[List[str]]) -> Dict[str, str]:
    """Return the topics that `--topic` gave, by name."""
    for word in words or ():
        if "=" not in word:
            raise UnderstudyError(f"--topic takes NAME=TOPIC, such as colour=/image, not {word!r}")
    return dict(word.split("=", 1) for word in words or ())


def _advice(importer: Importer, out: Path, is_unjudged: bool) -> list[str]:
    task, folder, notes = importer.settings.task, shlex.quote(str(out)), []
    if is_unjudged and task.train_on == "successes":
        notes.append(
            f"{task.name} trains only on successes, and nothing says how these runs ended. Mark "
            "each one that succeeded with `understudy inspect EPISODE --relabel success`"
        )
    if importer.is_new_task and task.action_space:
        notes.append(f"Wrote the task and its robot to {importer.task}; read it before you drive")
        if task.action_space.unitless:
            notes.append("The commands have no units, so give each axis its `scale` there to drive")
        scan = importer.settings.robot.streams.get("scan")
        if scan and scan.mount:
            notes.append("No tf places the lidar, so its `mount` there is an estimate; check it")
        kind = "resnet18" if task.views else "lidar"
        notes.append(f"Next: understudy train {folder} --model {kind} --out model.onnx")
    return notes


def _result(plan: Plan, written: Written) -> dict[str, Any]:
    infos = {f"{stream}.info": topic for stream, topic in plan.streams.infos.items()}
    unread = [f"Unusable steps left out: {n} ({why})" for why, n in written.unreadable.items()]
    is_tub = plan.recording.is_tub
    return {
        "bags": [str(source) for source in plan.recording.sources],
        "topics": {} if is_tub else {**plan.streams.topics, **infos, "commands": plan.commands},
        "episodes": list(map(str, written.new)),
        "already_imported": list(map(str, written.present)),
        "steps": sum(written.actions.values()),
        **({"axes": _axes(plan)} if plan.settings.task.action_space else _actions(plan, written)),
        "seconds_left_out": {why: round(seconds, 2) for why, seconds in plan.left_out.items()},
        "gaps": [] if is_tub else [gap._asdict() for gap in plan.gaps],
        "notes": plan.notes + unread,
    }


def _axes(plan: Plan) -> dict[str, Any]:
    import numpy as np

    from understudy.actions import action_space

    if not plan.episodes:
        return {}
    labels = np.vstack([episode.velocities for episode in plan.episodes])
    return {
        name: dict(
            zip(("min", "median", "max"), np.percentile(own, (0, 50, 100)).round(4).tolist())
        )
        for name, own in zip(action_space(plan.settings).names, labels.T)
    }


def _actions(plan: Plan, written: Written) -> dict[str, Any]:
    import numpy as np

    steps = [step for each in plan.episodes for step in zip(each.actions, each.velocities)]
    actions = {}
    for name, action in plan.settings.task.actions.items():
        speeds = [velocity for did, velocity in steps if did == name and not np.isnan(velocity[0])]
        actions[name] = {
            "steps": written.actions[name],
            "driven": np.median(speeds, axis=0).round(3).tolist() if speeds else None,
            "configured": [action.linear, action.angular],
        }
    return {"actions": actions}


def _show(result: dict[str, Any], outcome: str) -> None:
    say, new, present = output.out.print, result["episodes"], result["already_imported"]
    say(", ".join(result["bags"]), style="bold")
    if new:
        for name, topic in result["topics"].items():
            say(f"  {name}: {topic}")
        say("", _table(result), "")
        for cause, seconds in result["seconds_left_out"].items():
            if seconds >= 0.05:
                say(f"Left out {seconds:.1f} s: {cause}")
        for gap in result["gaps"][:GAPS_SHOWN]:
            say("Gap of {seconds:.1f} s on {topic}, {at:.1f} s in".format(**gap))
        if len(result["gaps"]) > GAPS_SHOWN:
            say(f"Gaps in all: {len(result['gaps'])}; --json lists them")
    for note in result["notes"] if new or not present else ():
        say(note)
    if new:
        folder = Path(new[0]).parent
        say(f"Wrote to {folder}: episodes {len(new)}, steps {result['steps']}, outcome {outcome}")
    if present:
        say(f"Episodes already imported, and left as they are: {len(present)}")


def _table(result: dict[str, Any]) -> Any:
    if "axes" in result:
        axes = result["axes"].items()
        ranges = [(name, *(f"{value:+.2f}" for value in row.values())) for name, row in axes]
        return output.table(("Axis", "Least", "Median", "Greatest"), ranges)
    rows = [
        (name, row["steps"], _speeds(row["driven"]), _speeds(row["configured"]))
        for name, row in result["actions"].items()
    ]
    return output.table(("Action", "Steps", "Driven m/s, rad/s", "The task's"), rows)


def _speeds(velocity: Optional[List[float]]) -> str:
    return "{:+.2f}, {:+.2f}".format(*velocity) if velocity else "–"
