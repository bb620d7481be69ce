"""Any simulated task as a Gymnasium environment. Importing this registers the shipped ones."""

from __future__ import annotations

from typing import Any, Mapping, Sequence

import gymnasium
import numpy as np

from understudy.config import load_settings
from understudy.control.loop import carry_out, observe_and_judge
from understudy.encoders import Encoder, encoders_for
from understudy.encoders.image import ImageEncoder
from understudy.errors import UnderstudyError, unknown
from understudy.messages import ActionResult, Choice, Snapshot, StepId
from understudy.sensors.observation import Observation
from understudy.sim.in_process import SimEnvironment
from understudy.sim.seeds import EVALUATION
from understudy.sim.simulation import bounded_task
from understudy.sim.world import Variable

SHIPPED = {"Stepfield": "stepfield", "Pick": "pick", "PickForward": "pick_forward"}
PICTURE_SIZE = (640, 360)
UNBOUNDED = float(np.finfo(np.float32).max) / 2
"""Gymnasium's checks warn of a space that reaches infinity."""


class Environment(gymnasium.Env):
    """One call of `step` is one step of the loop, under the same executor and the same judge.

    The reward is 1 for finishing the task and -1 for each intervention, so only an unaided success
    returns 1. After an intervention the run goes on from where the robot was put.
    """

    metadata = {"render_modes": ["rgb_array"], "render_fps": 1}  # noqa: RUF012

    def __init__(
        self,
        task: str,
        robot: str = "",
        changes: Mapping[str, Any] | None = None,
        render_mode: str | None = None,
        inputs: str | Sequence[str] | None = None,
        vary: bool = False,
    ) -> None:
        """`task`, `robot` and `changes` are as for `load_settings`.

        `inputs` names one of the task's inputs to observe, or several for a dict of them. By
        default it is the task's named features, or with none, its first input. With `vary`, each
        seed also draws a slightly different robot, in a simulator that can do so.
        """
        if render_mode not in (None, "rgb_array"):
            raise unknown("render mode", str(render_mode), ["rgb_array"])
        self.render_mode = render_mode
        self.settings = load_settings(task, robot, changes)
        self._task = bounded_task(self.settings)
        self.actions = self._task.actions.names
        """The name of each action by its number, or of each axis."""
        self.action_space = self._task.actions.gym_space()
        if continuous := self.settings.task.action_space:
            self.metadata = {**self.metadata, "render_fps": continuous.rate}
        self.snapshot: Snapshot
        """The messages behind the latest observation, which any `Policy` can choose from."""
        self._encoders = self._chosen_encoders(inputs)
        self._as_dict = not (inputs is None or isinstance(inputs, str))
        self.world = self._task.world()
        """The simulator, whose true state may serve for a reward of your own."""
        if isinstance(self.world, Variable):
            self.world.varied = vary
        self._begin(0, difficult=False)  # Only a frame tells how large a camera's frames are.
        spaces = {name: self._space(encoder) for name, encoder in self._encoders.items()}
        self.observation_space = (
            gymnasium.spaces.Dict(spaces) if self._as_dict else next(iter(spaces.values()))
        )

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        """Set up the world of `seed`, or a training one. `options` may set `difficult`."""
        super().reset(seed=seed)
        seed = int(self.np_random.integers(EVALUATION)) if seed is None else seed
        self._begin(seed, bool((options or {}).get("difficult")))
        return self._observation, self._info("")

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        """Carry out an action, and whatever interventions it leads to."""
        before = self._interventions
        result = carry_out(self._loop, self._task, self.snapshot, "policy", self._choice(action))
        outcome = self._observe(result)
        reward = (outcome == "success") - (self._interventions - before)
        truncated = outcome == "step_limit"
        terminated = bool(outcome) and not truncated
        return self._observation, float(reward), terminated, truncated, self._info(outcome)

    def render(self) -> Any:
        """Return an onlooker's view, as H×W×3 RGB."""
        return self.world.picture(*PICTURE_SIZE) if self.render_mode else None

    def close(self) -> None:
        """Free the renderers."""
        self.world.close()

    def _chosen_encoders(self, inputs: str | Sequence[str] | None) -> dict[str, Encoder]:
        offered = encoders_for(self.settings.inputs, self.settings)
        if not offered:
            raise UnderstudyError(f"task {self.settings.task.name} has no input to observe")
        if inputs is None:
            inputs = next((name for name in offered if offered[name].names), next(iter(offered)))
        names = [inputs] if isinstance(inputs, str) else inputs
        for name in names:
            if name not in offered:
                raise unknown("input", name, offered)
        return {name: offered[name] for name in names}

    def _begin(self, seed: int, difficult: bool) -> None:
        self.world.reset(seed, difficult)
        self._loop = SimEnvironment(self.world, self._task, "policy", {})
        self._name, self._steps, self._interventions = str(seed), 0, 0
        for encoder in self._encoders.values():
            encoder.reset()
        self._observation: Any = None
        self._observe(None)

    def _choice(self, action: Any) -> Choice:
        """A set-point beyond the limits is clipped by the executor, as on a robot."""
        if self._task.actions.continuous:
            return self._task.actions.choice(action)
        if not self.action_space.contains(action):
            raise unknown("action", str(action), map(str, range(len(self.actions))))
        return self._task.actions.choice(int(action))

    def _observe(self, result: ActionResult | None) -> str:
        """Observe, through any interventions, until the agent may act. Return any outcome."""
        pending = self._loop.recover(result.stop) if result and result.stop else ""
        while True:
            step, self._steps = StepId(self._name, self._steps), self._steps + 1
            self.snapshot, termination = observe_and_judge(
                self._loop, self._task, step, result, pending
            )
            self._interventions += bool(termination.intervention)
            if termination.outcome:
                self._encode()
                return termination.outcome
            if termination.intervention:
                if not pending:
                    self._loop.intervene(termination.intervention)
                pending = ""
            elif pending := self._encode():  # A clone, too, would ask for help.
                self._loop.intervene(pending)
            else:
                return ""
            result = None

    def _encode(self) -> str:
        """Make the observation. If the readings give none, keep the last one and return why."""
        try:
            samples = {name: self._sample(encoder) for name, encoder in self._encoders.items()}
        except UnderstudyError as error:
            if self._observation is None:
                raise
            return str(error)
        self._observation = samples if self._as_dict else next(iter(samples.values()))
        return ""

    def _sample(self, encoder: Encoder) -> np.ndarray:
        if _is_plain_view(encoder):  # At the camera's own size, which a wrapper can reduce.
            return Observation(self.snapshot, self.settings.robot)[encoder.options.colour]
        sample = encoder.encode(self.snapshot)
        return sample if sample.dtype == np.uint8 else sample.astype(np.float32)

    def _space(self, encoder: Encoder) -> gymnasium.Space:
        if encoder.dtype != np.uint8:
            return gymnasium.spaces.Box(-UNBOUNDED, UNBOUNDED, encoder.shape)
        shape = self._sample(encoder).shape if _is_plain_view(encoder) else encoder.shape
        return gymnasium.spaces.Box(0, 255, shape, np.uint8)

    def _info(self, outcome: str) -> dict[str, Any]:
        unaided = outcome == "success" and not self._interventions
        return {"outcome": outcome, "interventions": self._interventions, "is_success": unaided}


def _is_plain_view(encoder: Encoder) -> bool:
    return encoder.name == ImageEncoder.name and len(encoder.streams) == 1


for name, shipped in SHIPPED.items():
    gymnasium.register(f"understudy/{name}-v0", f"{__name__}:Environment", kwargs={"task": shipped})
