"""`understudy import`."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any, Dict, List, Optional, cast, get_args

from typer import Argument, Option
from typing_extensions import Annotated

from understudy.cli import options, output
from understudy.errors import UnderstudyError, unknown

if TYPE_CHECKING:
    from understudy.importing.episodes import Written
    from understudy.importing.plan import Plan

GAPS_SHOWN = 5

Topics = Annotated[
    Optional[List[str]],
    Option(
        "--topic",
        metavar="NAME=TOPIC",
        help="The topic of a stream, of STREAM.info or of commands. May be repeated.",
    ),
]
Hold = Annotated[
    Optional[float],
    Option(help="Seconds for which the base obeys a command that is not repeated, or inf.", min=0),
]


def import_(
    bags: Annotated[
        List[Path], Argument(metavar="BAG", help="ROS 1 bags, ROS 2 bags, or folders of them.")
    ],
    task: options.Task,
    out: Annotated[Path, Option(help="The folder for the episodes.")],
    robot: options.Robot = "",
    topic: Topics = None,
    hold: Hold = None,
    outcome: Annotated[
        str, Option(help="success, failure, step_limit or interrupted.")
    ] = "success",
    simulated: Annotated[bool, Option("--simulated", help="A simulator made the bags.")] = False,
    json: options.Json = False,
) -> None:
    """Turn bags of continuous driving, as from `rosbag record`, into episodes."""
    from understudy.config import load_settings
    from understudy.datasets.layout import HEADER
    from understudy.importing.bags import find_recordings
    from understudy.importing.episodes import write_episodes
    from understudy.importing.plan import make_plan
    from understudy.messages import Outcome

    if outcome not in get_args(Outcome):
        raise unknown("outcome", outcome, get_args(Outcome))
    settings, named = load_settings(task, robot), named_topics(topic)
    recordings = find_recordings(bags, out)
    for recording in recordings:
        if HEADER in recording.types:
            raise UnderstudyError(f"{recording}: already an episode, so train on it as it is")
    results = []
    for recording in recordings:
        plan = make_plan(recording, settings, named, hold, output.progress)
        written = write_episodes(plan, out, cast(Outcome, outcome), simulated)
        results.append(_result(plan, written))
        if not json:
            _show(results[-1], outcome)
    if json:
        episodes = sum(len(result["episodes"]) for result in results)
        steps = sum(result["steps"] for result in results)
        output.print_json({"episodes": episodes, "steps": steps, "recordings": results})


def named_topics(words: Optional[List[str]]) -> Dict[str, str]:
    """Return the topics that `--topic` gave, by name."""
    for word in words or ():
        if "=" not in word:
            raise UnderstudyError(f"--topic takes NAME=TOPIC, such as colour=/image, not {word!r}")
    return dict(word.split("=", 1) for word in words or ())


def _result(plan: Plan, written: Written) -> dict[str, Any]:
    import numpy as np

    moves = [step.move for episode in plan.episodes for step in episode if step.move]
    actions = {}
    for name, action in plan.settings.task.actions.items():
        speeds = [move.velocity for move in moves if move.action == name and move.velocity]
        actions[name] = {
            "steps": written.actions[name],
            "driven": np.median(speeds, axis=0).round(3).tolist() if speeds else None,
            "configured": [action.linear, action.angular],
        }
    infos = {f"{stream}.info": topic for stream, topic in plan.sources.infos.items()}
    unread = [f"Unreadable steps left out: {n} ({why})" for why, n in written.unreadable.items()]
    return {
        "bags": [str(bag.path) for bag in plan.recording.bags],
        "topics": {**plan.sources.topics, **infos, "commands": plan.commands},
        "episodes": list(map(str, written.new)),
        "already_imported": list(map(str, written.present)),
        "steps": sum(written.actions.values()),
        "actions": actions,
        "seconds_left_out": {why: round(seconds, 2) for why, seconds in plan.left_out.items()},
        "gaps": [gap._asdict() for gap in plan.gaps],
        "notes": plan.notes + unread,
    }


def _show(result: dict[str, Any], outcome: str) -> None:
    say, new, present = output.out.print, result["episodes"], result["already_imported"]
    say(", ".join(result["bags"]), style="bold")
    if new:
        for name, topic in result["topics"].items():
            say(f"  {name}: {topic}")
        rows = [
            (name, row["steps"], _speeds(row["driven"]), _speeds(row["configured"]))
            for name, row in result["actions"].items()
        ]
        say("", output.table(("Action", "Steps", "Driven m/s, rad/s", "The task's"), rows), "")
        for cause, seconds in result["seconds_left_out"].items():
            say(f"Left out {seconds:.1f} s: {cause}")
        for gap in result["gaps"][:GAPS_SHOWN]:
            say("Gap of {seconds:.1f} s on {topic}, {at:.1f} s in".format(**gap))
        if len(result["gaps"]) > GAPS_SHOWN:
            say(f"Gaps in all: {len(result['gaps'])}; --json lists them")
        for note in result["notes"]:
            say(note)
        folder = Path(new[0]).parent
        say(f"Wrote to {folder}: episodes {len(new)}, steps {result['steps']}, outcome {outcome}")
    if present:
        say(f"Episodes already imported, and left as they are: {len(present)}")


def _speeds(velocity: Optional[List[float]]) -> str:
    return "{:+.2f}, {:+.2f}".format(*velocity) if velocity else "–"
