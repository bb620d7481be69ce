"""`understudy evaluate`."""

from __future__ import annotations

from dataclasses import asdict
from typing import Any, List

from typer import Argument
from typing_extensions import Annotated

from understudy.cli import options, output


def evaluate(
    policies: Annotated[
        List[str],
        Argument(
            metavar="POLICY...",
            help="A model file, expert, forward or straight. Several share the same seeds.",
        ),
    ],
    task: options.TaskOfModel = "",
    episodes: options.Episodes = 50,
    seed: options.Seed = 0,
    robot: options.Robot = "",
    difficulty: options.Difficulty = None,
    field: options.Field = None,
    difficult: options.Difficult = False,
    jobs: options.Jobs = 0,
    json: options.Json = False,
) -> None:
    """Score policies in the simulator, on seeds that no recording can have."""
    from understudy.config.course import course_changes
    from understudy.evaluation.scores import Score, paired_p_value
    from understudy.evaluation.trials import trials
    from understudy.sim.simulation import Setup
    from understudy.tasks.drivers import SCRIPTED, find_pilot, settings_for

    first_model = next((policy for policy in policies if policy not in SCRIPTED), "")
    settings = settings_for(first_model, task, robot, course_changes(difficulty, field))
    for policy in policies:
        find_pilot(policy, settings)  # A misspelt last policy should not cost the others' runs.

    runs = []
    for policy in policies:
        endings = trials(Setup(settings, policy, difficult), seed, episodes, jobs)
        runs.append(list(output.progress(endings, episodes, policy)))
    course = settings.task.course
    results = [
        {
            "policy": policy,
            "task": settings.task.name,
            "course": course and (course.field or course.difficulty),
            "difficult": difficult,
            "seed": seed,
            **asdict(Score.of(endings)),
            "p_against_first": paired_p_value(runs[0], endings) if index else None,
            "runs": [asdict(ending) for ending in endings],
        }
        for index, (policy, endings) in enumerate(zip(policies, runs))
    ]
    if json:
        output.print_json(results if len(results) > 1 else results[0])
    else:
        _print(results)


def _print(results: list[dict[str, Any]]) -> None:
    first = results[0]
    course = f" ({first['course']})" if first["course"] else ""
    output.out.print(f"Simulated {first['task']}{course}, {first['episodes']} unseen seeds each")
    columns = ["policy", "success", "95% interval", "steps", "interventions", "p vs first"]
    rows = [
        (
            result["policy"],
            f"{result['successes']} ({result['success_rate']:.0%})",
            "{:.0%}–{:.0%}".format(*result["interval"]),
            f"{result['mean_steps']:.1f}",
            f"{result['interventions_per_run']:.2f}",
            "" if result is first else f"{result['p_against_first']:.2g}",
        )
        for result in results
    ]
    shown = len(columns) if len(results) > 1 else -1
    output.out.print(output.table(columns[:shown], (row[:shown] for row in rows)))
