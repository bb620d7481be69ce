"""`understudy collect`."""

from __future__ import annotations

from dataclasses import asdict
from pathlib import Path
from typing import List, Optional

from typer import Context, Option
from typing_extensions import Annotated

from understudy.cli import options, output
from understudy.cli.scene import given_scene
from understudy.errors import UnderstudyError
from understudy.words import counted


def collect(
    context: Context,
    out: Annotated[Path, Option(metavar="DIR", help="The folder that gets one bag per episode.")],
    task: options.Task = "stepfield",
    policy: Annotated[
        str,
        Option(
            metavar="POLICY",
            help="Who drives, as for `evaluate`. Only expert and teacher give labels.",
        ),
    ] = "expert",
    episodes: options.Episodes = 10,
    seed: options.Seed = 0,
    robot: options.Robot = "",
    difficult: options.Difficult = False,
    vary: options.Vary = True,
    tag: Annotated[
        Optional[List[str]], Option(metavar="NAME", help="A tag for every episode. Repeatable.")
    ] = None,
    continuous: Annotated[
        bool, Option("--continuous", help="Let the robot do its own resets, as on hardware.")
    ] = False,
    jobs: options.Jobs = 0,
    ray: options.Ray = "",
    json: options.Json = False,
) -> None:
    """Record the scripted expert, or a policy, in the simulator. Run it again to resume."""
    if continuous and ray:
        raise UnderstudyError("--continuous records in a single world, so it cannot use --ray")
    if continuous and difficult:
        raise UnderstudyError("--continuous has the robot set up episodes, so none is --difficult")

    from understudy.config import load_settings
    from understudy.config.scene import with_scene
    from understudy.control.drivers import find_policy
    from understudy.datasets.folder import recorded_seeds
    from understudy.episode import UNVARIED
    from understudy.sim.seeds import training_seeds
    from understudy.sim.simulation import Setup
    from understudy.sim.workers import Workers
    from understudy.workflows import collect as workflow

    settings = with_scene(load_settings(task, robot), given_scene(context))
    setup = Setup(settings, policy, difficult, varied=vary)
    tags = (*(tag or ()), *(() if vary else (UNVARIED,)))
    try:
        named = find_policy(policy, settings)
    except UnderstudyError as error:
        hint = "; --policy can name another driver" if policy == "expert" else ""
        raise UnderstudyError(f"{error}{hint}") from None
    scripted = policy == "expert"
    driver = "" if scripted else named.model_hash or policy
    done = recorded_seeds(out, settings, difficult, driver, vary)
    seeds = [each for each in training_seeds(seed, episodes) if each not in done]
    if continuous:
        runs = workflow.collect_continuously(setup, seeds, out, tags)
    else:
        runs = workflow.collect(setup, seeds, out, tags, Workers(jobs, ray))
    results = list(output.progress(runs, len(seeds), "recording"))

    already = episodes - len(seeds)
    if json:
        from understudy.evaluation.scores import Score

        score = asdict(Score.of(results)) if results else {"episodes": 0}
        output.print_json({**score, "already_recorded": already, "out": str(out)})
        return
    successes = sum(result.success for result in results)
    steps = sum(result.steps for result in results)
    episodes_of = f"{counted(len(results), 'episode')} of {named.name}"
    recorded = counted(len(results), "scripted episode") if scripted else episodes_of
    output.out.print(
        f"Recorded {recorded} ({counted(successes, 'success', 'es')}, {counted(steps, 'step')}) "
        f"in {out}"
        + (f"; {already} {'was' if already == 1 else 'were'} already there" if already else "")
    )
