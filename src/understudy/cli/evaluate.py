"""`understudy evaluate`."""

from __future__ import annotations

from contextlib import ExitStack
from dataclasses import asdict
from json import dumps
from pathlib import Path
from typing import TYPE_CHECKING, Any, List, Optional

from typer import Argument, Context, Option
from typing_extensions import Annotated

from understudy.cli import options, output
from understudy.cli.scene import given_scene
from understudy.errors import UnderstudyError
from understudy.files import atomic
from understudy.words import counted

if TYPE_CHECKING:
    from understudy.episode import EpisodeResult
    from understudy.sim.simulation import Setup
    from understudy.sim.workers import Workers

EPISODES = 50
VIDEO_RUNS = 3
"""Of each policy. A video of a run takes far longer than scoring it."""
BASELINES = {
    "mean": "the mean command",
    "commonest": "the commonest action",
    "forward": "always forward",
    "last_command": "the last command *",
}


def evaluate(
    context: Context,
    policies: Annotated[
        List[str],
        Argument(
            metavar="POLICY",
            help="A model file, package.module:Class, pretrained, expert, forward or straight.",
        ),
    ],
    on: Annotated[
        Optional[List[Path]],
        Option(metavar="DIR", help="Score on these recordings, and not in the simulator."),
    ] = None,
    outputs: Annotated[
        Optional[Path],
        Option(metavar="FILE", help="With --on: write each step's outputs here, as JSON Lines."),
    ] = None,
    task: options.TaskOfModel = "",
    episodes: options.Episodes = EPISODES,
    seed: options.Seed = 0,
    robot: options.Robot = "",
    difficult: options.Difficult = False,
    perturbed: Annotated[
        bool, Option("--perturbed", help="Change friction, mass, sensor noise and camera pose.")
    ] = False,
    jobs: options.Jobs = 0,
    ray: options.Ray = "",
    video: Annotated[
        Optional[Path],
        Option(metavar="FILE", help=f"An .mp4 of each policy's first {VIDEO_RUNS} runs."),
    ] = None,
    out: Annotated[
        Optional[Path],
        Option(metavar="FILE", help="Also save the results here, for `understudy report`."),
    ] = None,
    overwrite: options.Overwrite = False,
    json: options.Json = False,
) -> None:
    """Score policies on recordings, or in the simulator on seeds that no recording can have."""
    simulator_only = {
        "episodes": episodes != EPISODES, "seed": seed, "robot": robot, **given_scene(context),
        "difficult": difficult, "perturbed": perturbed, "ray": ray, "video": video,
    }  # fmt: skip
    if on and (given := next((name for name, value in simulator_only.items() if value), None)):
        raise UnderstudyError(f"--{given} is for the simulator, so it cannot go with --on")
    if outputs and not on:
        raise UnderstudyError("--outputs needs --on, which names the recordings")
    if video and video.suffix.lower() != ".mp4":
        raise UnderstudyError(f"--video {video}: the name must end in .mp4")
    for path in filter(None, (video, out, outputs)):
        output.refuse_unwritable(path, overwrite)

    if on:
        results = _score_recordings(policies, on, task, outputs)
    else:
        from understudy.config.scene import with_scene
        from understudy.control.drivers import is_model, settings_for
        from understudy.sim.simulation import Setup
        from understudy.sim.workers import Workers

        # A task file's `plugins:` may name a policy, which until then looks like a model's name.
        first_model = "" if task else next(filter(is_model, policies), "")
        settings = with_scene(settings_for(first_model, task, robot), given_scene(context))
        setups = [Setup(settings, policy, difficult, perturbed) for policy in policies]
        results = _score_runs(setups, seed, episodes, Workers(jobs, ray))
    if out:
        with atomic(out) as scratch:
            scratch.write_text(dumps(results, indent=2))
    if json:
        output.print_json(results if len(results) > 1 else results[0])
    else:
        (_print_recordings if on else _print_runs)(results)
    if video:
        _record_video(setups, seed, episodes, video)


def _score_runs(
    setups: list[Setup], seed: int, episodes: int, workers: Workers
) -> list[dict[str, Any]]:
    from understudy.control.drivers import find_policy
    from understudy.evaluation.scores import Score, paired_p_value
    from understudy.evaluation.trials import trials

    stream, names = trials(setups, seed, episodes, workers), [setup.policy for setup in setups]
    everyone = list(output.progress(stream, episodes * len(setups), ", ".join(names)))
    runs = [everyone[first : first + episodes] for first in range(0, len(everyone), episodes)]
    models = [find_policy(setup.policy, setup.settings).model for setup in setups]
    return [
        {
            "policy": setup.policy,
            "kind": model.card.kind if model else None,
            "task": setup.settings.task.name,
            "course": setup.settings.task.scene,
            "difficult": setup.difficult,
            "perturbed": setup.perturbed,
            "seed": seed,
            **asdict(Score.of(own)),
            **_driving(own),
            "p_against_first": paired_p_value(runs[0], own) if index else None,
            "runs": [asdict(result) for result in own],
        }
        for index, (setup, model, own) in enumerate(zip(setups, models, runs))
    ]


def _driving(runs: list[EpisodeResult]) -> dict[str, Any]:
    from understudy.evaluation.driving import Trial, driving_figures

    measured = [run for run in runs if isinstance(run, Trial)]
    return driving_figures(measured) if measured else {}


def _score_recordings(
    policies: list[str], folders: list[Path], task: str, outputs: Path | None
) -> list[dict[str, Any]]:
    from understudy.config import load_settings
    from understudy.config.loading import with_goal
    from understudy.control.drivers import is_model, model_path
    from understudy.datasets.folder import training_episodes
    from understudy.datasets.hindsight import with_goals
    from understudy.evaluation.recordings import Comparison
    from understudy.policies.model import read_model

    named = load_settings(task) if task else None  # First, since it may register plug-ins.
    for path in map(Path, filter(is_model, policies)):
        if path.is_dir() or path.suffix == ".bag":
            raise UnderstudyError(f"{path} is no policy; put --on before each folder or episode")
    episodes, left_out = training_episodes(folders)
    episodes.sort(key=lambda episode: episode.header.name)
    for episode, reason in left_out:
        output.err.print(f"Left out {episode.path.name}: {reason}")
    models = (
        read_model(model_path(each, named or episodes[-1].header.settings))
        for each in filter(is_model, policies)
    )
    if any("goal" in model.streams for model in models):
        episodes = list(map(with_goals, episodes))
        named = named and with_goal(named)
    comparison = Comparison(policies, episodes, named or episodes[-1].header.settings)
    with ExitStack() as stack:
        scratch = stack.enter_context(atomic(outputs)) if outputs else None
        file = stack.enter_context(scratch.open("w")) if scratch else None
        total = sum(episode.length for episode in episodes)
        for _ in output.progress(comparison.run(file), total, "scoring"):
            pass
    return comparison.results()


def _record_video(setups: list[Setup], seed: int, episodes: int, path: Path) -> None:
    from understudy.evaluation.video import write_video

    count = min(episodes, VIDEO_RUNS)
    list(output.progress(write_video(setups, seed, count, path), count * len(setups), "video"))
    runs = counted(episodes, "run")
    output.err.print(f"Wrote {path}: the first {count} of each policy's {runs}.")


def _short_names(results: list[dict[str, Any]]) -> list[str]:
    """Return the policies' names, without their folders if that leaves them distinct."""
    names = [result["policy"] for result in results]
    short = [Path(name).name for name in names]
    return short if len(set(short)) == len(names) else names


def _print_runs(results: list[dict[str, Any]]) -> None:
    from understudy.evaluation.scores import percent

    first = results[0]
    notes = ", ".join(filter(None, [first["course"], first["perturbed"] and "perturbed"]))
    where = f"{first['task']} ({notes})" if notes else first["task"]
    output.out.print(f"Simulated {where}, {counted(first['episodes'], 'unseen seed')} each")
    columns = ["policy", "success", "95% interval", "steps", "interventions", "p"]
    rows = [
        (
            name,
            f"{result['successes']} ({percent(result['success_rate'])})",
            "–".join(map(percent, result["interval"])),
            f"{result['mean_steps']:.1f}",
            f"{result['interventions_per_run']:.2f}",
            "" if result is first else f"{result['p_against_first']:.2g}",
        )
        for name, result in zip(_short_names(results), results)
    ]
    shown = len(columns) if len(results) > 1 else -1
    output.out.print(output.table(columns[:shown], (row[:shown] for row in rows)))
    if len(results) > 1:
        output.out.print("p: how likely chance alone is to give this gap to the first policy.")
    if "intervals" in first:
        _print_driving(results)


def _print_driving(results: list[dict[str, Any]]) -> None:
    from understudy.evaluation.driving import DrivingFigures

    columns = [DrivingFigures.model_validate(result).cells for result in results]
    rows = [(heading, *(cells[heading] for cells in columns)) for heading in columns[0]]
    output.out.print()
    output.out.print(output.table(["with 95% intervals", *_short_names(results)], rows))
    scenes = [run["measures"]["scene"] for run in results[0]["runs"]]
    if all(scenes):
        worlds = counted(len(set(scenes)), "fixed world")
        output.out.print(f"These runs are in {worlds}, which a model may have been trained in.")
        if len(set(scenes)) < len(scenes):
            output.out.print("Runs in one world are alike, so success is less certain than shown.")


def _print_recordings(results: list[dict[str, Any]]) -> None:
    first, names = results[0], _short_names(results)
    kind = "simulated episode" if first["simulated"] else "episode"
    steps = counted(first["steps"], "demonstrated step")
    output.out.print(f"{steps} of {first['task']}, in {counted(first['episodes'], kind)}")
    baselines = [(BASELINES[name], scores) for name, scores in first["baselines"].items()]
    rows = [
        (name, *_figures(scores).values()) for name, scores in [*zip(names, results), *baselines]
    ]
    output.out.print(output.table(["policy", *_figures(first)], rows))
    output.out.print("* It cannot drive: it copies the demonstrator, whom a robot does not have.")
    for name, result in zip(names, results):
        for remark in _remarks(result):
            output.out.print(f"{name} {remark}")


def _figures(scores: dict[str, Any]) -> dict[str, str]:
    """Return a row of the table, by the heading of each column."""
    if "agreement" in scores:
        return {"agreement": f"{scores['agreement']:.1%}"}
    r2, errors = scores["r2"].items(), scores["mean_error"].items()
    return {
        **{f"{axis} R²": "–" if each is None else f"{round(each, 2) + 0:.2f}" for axis, each in r2},
        **{f"{axis} error": f"{each:.3f}" for axis, each in errors},
    }


def _remarks(result: dict[str, Any]) -> list[str]:
    remarks = []
    if result["novel"] is not None:
        remarks.append(f"would have paused for novelty on {result['novel']:.1%} of the steps.")
    if count := result["no_action"]:
        remarks.append(
            f"gave no action on {count:,} of the steps, which are scored as stops. "
            f"The first reason: {result['no_action_reason']}"
        )
    if count := len(result["trained_on"]):
        remarks.append(f"was trained on {count} of these episodes, which flatters it.")
    if count := len(result["validated_on"]):
        remarks.append(f"was validated on {count} of these episodes, and never learnt from those.")
    return remarks
