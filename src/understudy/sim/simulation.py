"""Whole episodes in the simulator, one after another."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Callable

from understudy.config import Settings
from understudy.control.drivers import find_policy
from understudy.control.loop import run_episode, run_reset
from understudy.control.task import task_for
from understudy.episode import DIFFICULT, EpisodeHeader, EpisodeResult, Step
from understudy.sim.in_process import SimEnvironment
from understudy.sim.registry import world_for
from understudy.sim.world import World


@dataclass(frozen=True)
class Setup:
    """All that a worker needs to build a simulation."""

    settings: Settings
    policy: str
    difficult: bool = False
    perturbed: bool = False
    """Whether friction, mass, noise and camera pose are changed, as in `sim/perturbation.py`."""
    coached: bool = False
    """Whether the expert also proposes at every step, and drives when the policy will not."""


class Simulation:
    """One world, and one policy that drives in it."""

    def __init__(
        self, setup: Setup, on_tick: Callable[[], None] = lambda: None, world: World | None = None
    ) -> None:
        """`world` may be that of an earlier simulation with the same settings and perturbation."""
        self.setup = setup
        self._pilot = find_policy(setup.policy, setup.settings)
        self._skill = task_for(setup.settings)
        self._policies = {self._pilot.driver: self._pilot.policy}
        if setup.coached:
            self._policies["expert"] = self._skill.expert()
        self._on_tick = on_tick
        self.world = world or world_for(setup.settings, setup.perturbed)
        self._rig = self._new_rig(lazy=False)

    def stage(self, seed: int, lazy: bool = False) -> None:
        """Have the simulator set up an episode. A `lazy` one is quicker, but cannot be recorded."""
        self.world.rewind()
        self.world.reset(seed, self.setup.difficult)
        self._rig = self._new_rig(lazy)

    def let_robot_stage(self, seed: int, first: bool) -> None:
        """Have the robot set up an episode by its own motions, as it must on hardware."""
        run_reset(self._rig, self._skill, str(seed), seed, first)

    def header(self, name: str, seed: int, tags: tuple[str, ...] = ()) -> EpisodeHeader:
        """Return the header of a new episode."""
        pilot = self._pilot
        return EpisodeHeader(
            name,
            self.setup.settings,
            pilot.driver,
            simulated=True,
            seed=seed,
            tags=(*tags, DIFFICULT) if self.setup.difficult else tags,
            policy=pilot.name,
            model_hash=pilot.model_hash,
        )

    def run(self, name: str, commit: Callable[[Step], None] = lambda step: None) -> EpisodeResult:
        """Drive the staged episode to its end."""
        return run_episode(self._rig, self._skill, name, commit)

    def _new_rig(self, lazy: bool) -> SimEnvironment:
        driver = self._pilot.driver
        return SimEnvironment(self.world, self._skill, driver, self._policies, self._on_tick, lazy)
