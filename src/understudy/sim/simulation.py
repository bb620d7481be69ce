"""Whole episodes in the simulator, one after another."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Callable

from understudy.config import Settings
from understudy.control.drivers import find_demonstrator, find_policy
from understudy.control.loop import run_episode, run_reset
from understudy.control.task import Task, task_for
from understudy.episode import DIFFICULT, EpisodeHeader, EpisodeResult, Step
from understudy.sim.in_process import SimEnvironment
from understudy.sim.measures import Measures
from understudy.sim.noise import CommandNoise
from understudy.sim.world import Variable, World

LONGEST_RUN = 300
"""Seconds after which a simulated run of a continuous task with no `step_limit` ends."""


@dataclass(frozen=True)
class Setup:
    """All that a worker needs to build a simulation."""

    settings: Settings
    policy: str
    difficult: bool = False
    perturbed: bool = False
    """Whether friction, mass, noise and camera pose differ from those of every recording."""
    coach: str = ""
    """A demonstrator that also proposes at every step, and drives when the policy will not."""
    varied: bool = False
    """Whether a `Variable` world draws each episode's robot, short of the perturbed one."""


def bounded_task(settings: Settings) -> Task:
    """Return the settings' task with a limit on its steps, since no operator can end the run."""
    task = settings.task
    if task.step_limit is None and task.action_space:
        task = task.model_copy(update={"step_limit": round(LONGEST_RUN * task.action_space.rate)})
    return task_for(settings.model_copy(update={"task": task}))


class Simulation:
    """One world, and one policy that drives in it."""

    def __init__(
        self,
        setup: Setup,
        on_tick: Callable[[], None] = lambda: None,
        world: World | None = None,
        recorded: Settings | None = None,
    ) -> None:
        """Build the world and the policy.

        Args:
            world: That of an earlier simulation with the same settings and perturbation.
            recorded: The settings that episodes store, if `setup` names copies of their files.
        """
        self.setup, self._recorded, self._on_tick = setup, recorded or setup.settings, on_tick
        self._task = bounded_task(setup.settings)
        self._named = find_policy(setup.policy, setup.settings)
        self._policies = {self._named.driver: self._named.policy}
        if setup.coach:
            self._policies["expert"] = find_demonstrator(setup.coach, setup.settings)
        self.world = world or self._task.world(setup.perturbed)
        self._environment = self._new_environment(lazy=False)

    def reset(self, seed: int, lazy: bool = False, recoveries: bool = False) -> None:
        """Have the simulator set up an episode.

        Args:
            lazy: Whether to sense only what is read, which is quicker but cannot be recorded.
            recoveries: Whether to disturb the expert by the task's `recovery_noise`, if it drives.
        """
        if isinstance(self.world, Variable):
            self.world.varied = self.setup.varied
        self.world.rewind()
        self.world.reset(seed, self.setup.difficult)
        # Someone else's policy may keep an observation, and first read it a step later.
        ours = all(each.__module__.startswith("understudy.") for each in self._policies.values())
        noise = self._noise(seed) if recoveries else None
        self._environment = self._new_environment(lazy and ours, noise)

    def reset_by_robot(self, seed: int, first: bool) -> None:
        """Have the robot set up an episode by its own motions, as it must on hardware."""
        run_reset(self._environment, self._task, str(seed), seed, first)

    def header(self, name: str, seed: int, tags: tuple[str, ...] = ()) -> EpisodeHeader:
        """Return the header of a new episode."""
        return EpisodeHeader(
            name,
            self._recorded,
            self._named.driver,
            simulated=True,
            seed=seed,
            tags=(*tags, DIFFICULT) if self.setup.difficult else tags,
            policy=self._named.name,
            model_hash=self._named.model_hash,
        )

    def run(self, name: str, commit: Callable[[Step], None] = lambda step: None) -> EpisodeResult:
        """Drive the episode that has been set up to its end."""
        return run_episode(self._environment, self._task, name, commit)

    def measures(self) -> Measures:
        """Return how the last episode was driven."""
        return self._environment.meter.measures()

    def _noise(self, seed: int) -> CommandNoise | None:
        noise, space = self._task.recovery_noise, self.setup.settings.task.action_space
        if noise and space and self._named.driver == "expert":
            return CommandNoise(noise, space.rate, seed)
        return None

    def _new_environment(self, lazy: bool, noise: CommandNoise | None = None) -> SimEnvironment:
        driver, policies = self._named.driver, self._policies
        return SimEnvironment(self.world, self._task, driver, policies, self._on_tick, lazy, noise)
