"""A simulated LoCoBot on the in-process loop."""

from dataclasses import replace

from understudy.config import load_settings
from understudy.config.loading import merge
from understudy.control.loop import carry_out, run_episode, run_reset
from understudy.messages import Choice, StepId
from understudy.robots.locobot.options import arm_of
from understudy.sim.in_process import SimEnvironment
from understudy.state import Pose2D
from understudy.tasks.pick.sim.world import LocobotWorld
from understudy.tasks.pick.task import PickTask

NO_OVERHEAD = {
    "robot": {"streams": {"overhead_colour": None, "overhead_depth": None}},
    "task": {"views": {"third": None}},
}


class ClumsyWorld(LocobotWorld):
    """With the hand down over the floor ahead, the waist is `error` radians off, unawares."""

    error = 0.0
    _off = 0.0

    def advance(self, command, seconds):
        if command.arm:
            waist, *pitches, _ = arm_of(self._settings.robot).pose(command.arm)
            self._off = self.error if abs(waist) < 1 and sum(pitches) > 1 else 0.0
            command = replace(command, arm=(command.arm[0] + self._off, *command.arm[1:]))
        super().advance(command, seconds)

    def state(self):
        state = super().state()
        waist, angle = next(iter(state.joints.items()))
        return replace(state, joints={**state.joints, waist: angle - self._off})


class Arena:
    """A world with no overhead camera, its task and its environment."""

    def __init__(self, task, robot="", perturbed=False, **pick):
        changes = merge({} if robot else NO_OVERHEAD, {"task": {"pick": pick}})
        self.settings = load_settings(task, robot, changes)
        self.world, self.task = ClumsyWorld(self.settings, perturbed), PickTask(self.settings)
        self.reset(0)

    def reset(self, seed, block=None, robot=(0, 0, 0), difficult=False, policy=None):
        self.world.reset(seed, difficult)
        self.world.error = 0.0
        if block is not None:
            self.world.place(Pose2D(*robot), Pose2D(*block))
        self.environment = SimEnvironment(
            self.world, self.task, "expert", {"expert": policy or self.task.expert()}
        )

    def observe(self):
        return self.environment.observe(StepId("test"), "")

    def do(self, action):
        """Carry out a named action as the expert, or a reset's choice."""
        driver, choice = (
            ("reset", action) if isinstance(action, Choice) else ("expert", Choice(action))
        )
        return carry_out(self.environment, self.task, self.observe(), driver, choice)

    def episode(self):
        steps = []
        return run_episode(self.environment, self.task, "test", steps.append), steps

    def reset_by_robot(self, seed, first=False):
        run_reset(self.environment, self.task, "test", seed, first)
