"""Recording episodes in the simulator."""

from __future__ import annotations

import tempfile
from functools import partial
from pathlib import Path
from typing import Iterator, Sequence

from understudy.control.task import task_for
from understudy.datasets.disk import BAG, explained
from understudy.datasets.writer import EpisodeWriter
from understudy.episode import EpisodeResult, new_episode_name
from understudy.errors import UnderstudyError
from understudy.files import atomic
from understudy.sim.simulation import Setup, Simulation
from understudy.sim.workers import Workers


def collect(
    setup: Setup, seeds: Sequence[int], folder: Path, tags: tuple[str, ...], workers: Workers
) -> Iterator[EpisodeResult]:
    """Record one episode per seed, each set up by the simulator."""
    # Training goes by the order of the names, which must not depend on which worker came first.
    pattern = f"{new_episode_name()}-{{:0{len(str(max(seeds, default=0)))}}}"
    if not workers.ray:
        yield from workers.run(partial(_reset_and_record, pattern, tags, folder), [setup], seeds)
        return
    with explained(f"cannot record in {folder}"):
        folder.mkdir(parents=True, exist_ok=True)
    for name, bag, result in workers.run(partial(_record_remotely, pattern, tags), [setup], seeds):
        with explained(f"cannot record in {folder}"), atomic(folder / name) as scratch:
            scratch.write_bytes(bag)
        yield result


def collect_continuously(
    setup: Setup, seeds: Sequence[int], folder: Path, tags: tuple[str, ...] = ()
) -> Iterator[EpisodeResult]:
    """Record one episode per seed in a single world, the robot setting each one up itself."""
    if not task_for(setup.settings).resets_itself:
        raise UnderstudyError(f"the robot cannot reset task {setup.settings.task.name} by itself")
    simulation = Simulation(setup)
    for index, seed in enumerate(seeds):
        if index == 0:
            simulation.reset(seed)
        simulation.reset_by_robot(seed, first=index == 0)
        yield _record(new_episode_name(), tags, folder, simulation, seed)


def _record_remotely(
    pattern: str, tags: tuple[str, ...], simulation: Simulation, seed: int
) -> tuple[str, bytes, EpisodeResult]:
    """Return a bag's name and content, for a worker that shares no disk with its caller."""
    name = pattern.format(seed) + BAG
    with tempfile.TemporaryDirectory() as folder:
        result = _reset_and_record(pattern, tags, Path(folder), simulation, seed)
        return name, Path(folder, name).read_bytes(), result


def _reset_and_record(
    pattern: str, tags: tuple[str, ...], folder: Path, simulation: Simulation, seed: int
) -> EpisodeResult:
    simulation.reset(seed, recoveries=True)
    return _record(pattern.format(seed), tags, folder, simulation, seed)


def _record(
    name: str, tags: tuple[str, ...], folder: Path, simulation: Simulation, seed: int
) -> EpisodeResult:
    writer = EpisodeWriter(folder, simulation.header(name, seed, tags))
    try:
        result = simulation.run(name, writer.append)
    except BaseException:
        writer.abandon()
        raise
    writer.finish(result)
    return result
