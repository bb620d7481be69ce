"""Running a policy on seeds that no recording can have."""

from __future__ import annotations

from typing import Iterator, Sequence

from understudy.episode import EpisodeResult
from understudy.evaluation.driving import Trial
from understudy.sim.seeds import evaluation_seeds
from understudy.sim.simulation import Setup, Simulation
from understudy.sim.workers import Workers


def trials(
    setups: Sequence[Setup], seed: int, episodes: int, workers: Workers
) -> Iterator[EpisodeResult]:
    """Yield the result of each simulated run: each setup's in turn, in the order of the seeds."""
    return workers.run(_trial, setups, evaluation_seeds(seed, episodes))


def _trial(simulation: Simulation, seed: int) -> EpisodeResult:
    simulation.reset(seed, lazy=True)
    result = simulation.run(f"trial-{seed}")
    if simulation.setup.settings.task.action_space:
        return Trial(result.outcome, result.steps, result.interventions, simulation.measures())
    return result
