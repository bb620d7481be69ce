"""Recording the scripted expert in the simulator."""

from __future__ import annotations

from functools import partial
from pathlib import Path
from typing import Iterator, Sequence

from understudy.datasets.writer import EpisodeWriter
from understudy.episode import Ending
from understudy.errors import UnderstudyError
from understudy.sim.simulation import Setup, Simulation, for_each_seed
from understudy.tasks.registry import skill_for


def collect(
    setup: Setup, seeds: Sequence[int], folder: Path, tags: tuple[str, ...] = (), jobs: int = 0
) -> Iterator[Ending]:
    """Record one episode per seed, each staged by the simulator."""
    return for_each_seed(partial(_stage_and_record, folder, tags), setup, seeds, jobs)


def collect_continuously(
    setup: Setup, seeds: Sequence[int], folder: Path, tags: tuple[str, ...] = ()
) -> Iterator[Ending]:
    """Record one episode per seed in a single world, the robot staging each one itself."""
    if not skill_for(setup.settings).resets_itself:
        raise UnderstudyError(f"the robot cannot reset task {setup.settings.task.name} by itself")
    simulation = Simulation(setup)
    for index, seed in enumerate(seeds):
        if index == 0:
            simulation.stage(seed)
        simulation.let_robot_stage(seed, first=index == 0)
        yield _record(folder, tags, simulation, seed)


def _stage_and_record(
    folder: Path, tags: tuple[str, ...], simulation: Simulation, seed: int
) -> Ending:
    simulation.stage(seed)
    return _record(folder, tags, simulation, seed)


def _record(folder: Path, tags: tuple[str, ...], simulation: Simulation, seed: int) -> Ending:
    header = simulation.header(seed, tags)
    writer = EpisodeWriter(folder, header)
    try:
        ending = simulation.run(header.name, writer.append)
    except BaseException:
        writer.abandon()
        raise
    writer.finish(ending)
    return ending
