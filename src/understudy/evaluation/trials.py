"""Running a policy on seeds that no recording can have."""

from __future__ import annotations

from typing import Iterator

from understudy.episode import Ending
from understudy.sim.seeds import evaluation_seeds
from understudy.sim.simulation import Setup, Simulation, for_each_seed


def trials(setup: Setup, seed: int, episodes: int, jobs: int = 0) -> Iterator[Ending]:
    """Yield the ending of each simulated run, in the order of the seeds."""
    return for_each_seed(_trial, setup, evaluation_seeds(seed, episodes), jobs)


def _trial(simulation: Simulation, seed: int) -> Ending:
    simulation.stage(seed, lazy=True)
    return simulation.run(f"trial-{seed}")
