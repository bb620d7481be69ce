"""`understudy dagger`. It takes every option of `understudy train` as well as its own."""

from __future__ import annotations

import filecmp
import hashlib
import os
import shutil
import threading
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from typing import List, Optional, Sequence

from typer import Argument, Context, Option
from typing_extensions import Annotated

from understudy.cli import options, output
from understudy.cli.model_flags import ModelFlags, with_model_flags
from understudy.cli.scene import given_scene
from understudy.cli.train import train_model
from understudy.errors import UnderstudyError
from understudy.files import atomic, refuse_existing
from understudy.registry import register_path, registered_paths

MAX_ROUNDS = 100


@with_model_flags
def dagger(
    context: Context,
    folders: Annotated[
        List[Path], Argument(metavar="PATH", help="Folders of earlier demonstrations.")
    ],
    flags: ModelFlags,
    into: Annotated[
        Path, Option(metavar="DIR", help="The folder for each round's episodes and model.")
    ],
    out: Annotated[Path, Option(metavar="FILE", help="The last round's model is copied here.")],
    start: Annotated[
        Optional[Path],
        Option(metavar="MODEL", help="The model that drives first. By default, one is trained."),
    ] = None,
    rounds: Annotated[int, Option(metavar="N", help="How many rounds.", min=1, max=MAX_ROUNDS)] = 3,
    episodes: Annotated[int, Option(metavar="N", help="Episodes in each round.")] = 20,
    seed: Annotated[
        int,
        Option(
            metavar="N", help="Episodes take the unused seeds from here on. It also seeds training."
        ),
    ] = 0,
    task: Annotated[
        str,
        Option(
            metavar="TASK", help="A task's name or YAML file. By default, the demonstrations' own."
        ),
    ] = "",
    difficult: options.Difficult = False,
    expert: Annotated[
        str, Option(metavar="NAME", help="Who labels: expert or, on stepfields, teacher.")
    ] = "expert",
    vary: options.Vary = True,
    jobs: options.Jobs = 0,
    ray: options.Ray = "",
    overwrite: options.Overwrite = False,
    json: options.Json = False,
) -> None:
    """Let a clone drive in the simulator while the expert labels, and retrain. Resumes if rerun."""
    from understudy.config import load_settings
    from understudy.config.loading import revise
    from understudy.config.scene import with_scene
    from understudy.control.drivers import PRETRAINED, find_demonstrator, find_policy
    from understudy.datasets.folder import find_episodes, refuse_mixed
    from understudy.sim.seeds import training_seeds
    from understudy.sim.simulation import Setup
    from understudy.sim.workers import Workers
    from understudy.training.settings import common_settings
    from understudy.workflows.dagger import SETTINGS, Dagger, claim

    training_seeds(seed, episodes)
    flags.learner(out)  # Now, and not after a round of driving.
    if out.suffix not in (".json", ".onnx"):
        raise UnderstudyError(f"--out {out}: the name must end in .json for a tree, else .onnx")
    # A copy of the last round's model is what an earlier, finished run of this command left.
    last = into / f"round-{rounds}{out.suffix}"
    finished = out.is_file() and last.is_file() and filecmp.cmp(out, last, shallow=False)
    output.refuse_unwritable(out, overwrite or finished)
    for folder in folders:
        if folder.resolve() in (into.resolve(), *into.resolve().parents):
            raise UnderstudyError(f"--into {into} must lie outside the demonstrations in {folder}")

    shown = find_episodes(folders)
    used = [episode for episode in shown if not episode.excluded] or shown
    refuse_mixed(used)
    usual, _ = common_settings(sorted(used, key=lambda episode: episode.header.name))
    settings = with_scene(load_settings(task) if task else revise(usual), given_scene(context))
    header = replace(used[0].header, settings=settings)
    refuse_mixed([used[0], replace(used[0], path=Path(f"--task {task}"), header=header)])
    find_demonstrator(expert, settings)
    if start and not (str(start) == PRETRAINED or start.is_file()):
        raise UnderstudyError(f"--start {start}: neither a model file nor pretrained")
    first = str(start if str(start) == PRETRAINED else start.absolute()) if start else ""
    driving = {
        "the demonstrations": sorted(str(folder.resolve()) for folder in folders),
        "--start": first and find_policy(first, settings).model_hash,
        "--episodes": episodes,
        "--seed": seed,
        "--difficult": difficult,
        "--expert": expert,
        "--vary": vary,
        SETTINGS: settings.comparable(),
    }
    recipe = {f"--{name.replace('_', '-')}": value for name, value in flags.given().items()}
    contents = sorted((each.digest, each.excluded, each.result.outcome) for each in shown)
    recipe["the demonstrations' content"] = hashlib.sha256(repr(contents).encode()).hexdigest()
    run = Dagger(
        folders,
        into,
        out.suffix,
        Setup(settings, first, difficult, coach=expert, varied=vary),
        episodes,
        seed,
        Workers(jobs, ray),
        partial(_train_apart, flags, seed),
        output.progress,
    )
    with claim(into, driving, recipe):
        done = list(run.rounds(rounds, (episode.header.seed for episode in shown)))
        if not finished:
            refuse_existing(out, overwrite)
            with atomic(out) as scratch:
                shutil.copyfile(done[-1].model, scratch)

    if json:
        output.print_json({"model": str(out), "rounds": [asdict(each) for each in done]})
        return
    columns = ["round", "episodes", "unaided successes", "steps", "corrections"]
    rows = [(r.number, r.episodes, r.successes, r.steps, r.corrections) for r in done]
    output.out.print(output.table(columns, rows))
    output.out.print(f"Wrote {out}. Each round shows the simulated driving of the clone before it.")


def _train_apart(flags: ModelFlags, seed: int, folders: Sequence[Path], out: Path) -> None:
    """Train in a fresh process, since torch crashes in one that has rendered."""
    from concurrent.futures.process import BrokenProcessPool, ProcessPoolExecutor
    from multiprocessing import get_context

    output.err.print(f"Training {out}")
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        try:
            pool.submit(_train, list(folders), out, flags, seed, registered_paths()).result()
        except BrokenProcessPool:
            raise UnderstudyError(
                f"training {out} was killed, perhaps for want of memory; run this again to resume"
            ) from None


def _train(
    folders: list[Path], out: Path, flags: ModelFlags, seed: int, plugins: Sequence[str]
) -> None:
    threading.Thread(target=_end_with_parent, daemon=True).start()
    for path in plugins:
        register_path(path)
    # There is no model of that name yet, so only a checkpoint or curves can be replaced.
    train_model(folders, out, flags, seed, overwrite=True)


def _end_with_parent() -> None:
    """Training that outlived a killed run would race with the run that resumes it."""
    from multiprocessing import parent_process

    parent = parent_process()
    assert parent is not None
    parent.join()
    os._exit(1)
