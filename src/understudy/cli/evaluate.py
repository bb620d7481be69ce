"""`understudy evaluate`."""

from __future__ import annotations

from dataclasses import asdict
from json import dumps
from pathlib import Path
from typing import Any, List, Optional

from typer import Argument, Option
from typing_extensions import Annotated

from understudy.cli import options, output
from understudy.errors import UnderstudyError
from understudy.files import atomic

VIDEO_RUNS = 3
"""Of each policy. Filming a run takes far longer than scoring it."""


def evaluate(
    policies: Annotated[
        List[str],
        Argument(
            metavar="POLICY",
            help="A model file, pretrained, expert, forward or straight. Several share the seeds.",
        ),
    ],
    task: options.TaskOfModel = "",
    episodes: options.Episodes = 50,
    seed: options.Seed = 0,
    robot: options.Robot = "",
    difficulty: options.Difficulty = None,
    field: options.Field = None,
    difficult: options.Difficult = False,
    perturbed: Annotated[
        bool, Option("--perturbed", help="Change friction, mass, sensor noise and camera pose.")
    ] = False,
    jobs: options.Jobs = 0,
    ray: options.Ray = "",
    video: Annotated[
        Optional[Path], Option(help=f"Film each policy's first {VIDEO_RUNS} runs in this .mp4.")
    ] = None,
    out: Annotated[
        Optional[Path], Option(help="Also save the results here, for `understudy report`.")
    ] = None,
    overwrite: options.Overwrite = False,
    json: options.Json = False,
) -> None:
    """Score policies in the simulator, on seeds that no recording can have."""
    if video:
        if video.suffix.lower() != ".mp4":
            raise UnderstudyError(f"--video {video}: the name must end in .mp4")
        output.refuse_unwritable(video, overwrite)
    if out:
        output.refuse_unwritable(out, overwrite)

    from understudy.config.course import course_changes
    from understudy.control.drivers import is_model, settings_for
    from understudy.evaluation.scores import Score, paired_p_value
    from understudy.evaluation.trials import trials
    from understudy.evaluation.video import write_video
    from understudy.sim.simulation import Setup
    from understudy.sim.workers import Workers

    first_model = next((policy for policy in policies if is_model(policy)), "")
    settings = settings_for(first_model, task, robot, course_changes(difficulty, field))
    setups = [Setup(settings, policy, difficult, perturbed) for policy in policies]
    stream = trials(setups, seed, episodes, Workers(jobs, ray))
    everyone = list(output.progress(stream, episodes * len(setups), ", ".join(policies)))
    runs = [everyone[first : first + episodes] for first in range(0, len(everyone), episodes)]
    results = [
        {
            "policy": policy,
            "task": settings.task.name,
            "course": settings.task.scene,
            "difficult": difficult,
            "perturbed": perturbed,
            "seed": seed,
            **asdict(Score.of(endings)),
            "p_against_first": paired_p_value(runs[0], endings) if index else None,
            "runs": [asdict(ending) for ending in endings],
        }
        for index, (policy, endings) in enumerate(zip(policies, runs))
    ]
    if out:
        with atomic(out) as scratch:
            scratch.write_text(dumps(results, indent=2))
    if json:
        output.print_json(results if len(results) > 1 else results[0])
    else:
        _print(results)

    if video:
        filmed = min(episodes, VIDEO_RUNS)
        list(
            output.progress(
                write_video(setups, seed, filmed, video), filmed * len(setups), "filming"
            )
        )
        output.err.print(f"Wrote {video}: the first {filmed} of each policy's {episodes} runs.")


def _print(results: list[dict[str, Any]]) -> None:
    from understudy.evaluation.scores import percent

    first = results[0]
    notes = ", ".join(filter(None, [first["course"], first["perturbed"] and "perturbed"]))
    where = f"{first['task']} ({notes})" if notes else first["task"]
    output.out.print(f"Simulated {where}, {first['episodes']} unseen seeds each")
    columns = ["policy", "success", "95% interval", "steps", "interventions", "p"]
    distinct = len({Path(result["policy"]).name for result in results}) == len(results)
    rows = [
        (
            Path(result["policy"]).name if distinct else result["policy"],
            f"{result['successes']} ({percent(result['success_rate'])})",
            "–".join(map(percent, result["interval"])),
            f"{result['mean_steps']:.1f}",
            f"{result['interventions_per_run']:.2f}",
            "" if result is first else f"{result['p_against_first']:.2g}",
        )
        for result in results
    ]
    shown = len(columns) if len(results) > 1 else -1
    output.out.print(output.table(columns[:shown], (row[:shown] for row in rows)))
    if len(results) > 1:
        output.out.print("p: how likely chance alone is to give this gap to the first policy.")
