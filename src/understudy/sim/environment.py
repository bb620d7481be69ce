"""Any simulated task as a Gymnasium environment. Importing this registers the shipped ones."""

from __future__ import annotations

from typing import Any, Mapping

import gymnasium
import numpy as np

from understudy.config import load_settings
from understudy.control.loop import observe_and_judge
from understudy.control.task import task_for
from understudy.errors import UnderstudyError, unknown
from understudy.messages import ActionResult, Choice, Snapshot, StepId
from understudy.perception.decode import colour
from understudy.sim.in_process import SimEnvironment
from understudy.sim.registry import world_for
from understudy.sim.seeds import EVALUATION
from understudy.tasks.stepfield.features import FEATURE_NAMES, TerrainEncoder

SHIPPED = {"Stepfield": "stepfield", "Pick": "pick", "PickForward": "pick_forward"}
PICTURE_SIZE = (640, 360)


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
    ) -> None:
        """`task`, `robot` and `changes` are as for `load_settings`."""
        if render_mode not in (None, "rgb_array"):
            raise unknown("render mode", str(render_mode), ["rgb_array"])
        self.render_mode = render_mode
        self.settings = load_settings(task, robot, changes)
        if not (self.settings.task.terrain or self.settings.task.views):
            raise UnderstudyError(f"task {task} has neither `terrain` nor `views` to observe")
        self.actions = tuple(self.settings.task.actions)
        """The name of each action, by its number."""
        self.snapshot: Snapshot
        """The look behind the latest observation, which any `Policy` can choose from."""
        self._skill, self._world = task_for(self.settings), world_for(self.settings)
        self._encoder = TerrainEncoder(self.settings) if self.settings.task.terrain else None
        self.action_space = gymnasium.spaces.Discrete(len(self.actions))
        if self._encoder:
            limit = float(np.finfo(np.float32).max) / 2
            self.observation_space = gymnasium.spaces.Box(-limit, limit, (len(FEATURE_NAMES),))
        else:
            self.observation_space = gymnasium.spaces.Box(0, 255, self.reset()[0].shape, np.uint8)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[np.ndarray, dict[str, Any]]:
        """Stage the world of `seed`, or a training one. `options` may set `difficult`."""
        super().reset(seed=seed)
        seed = int(self.np_random.integers(EVALUATION)) if seed is None else seed
        self._world.reset(seed, bool((options or {}).get("difficult")))
        self._rig = SimEnvironment(self._world, self._skill, "policy", {})
        self._name, self._looks, self._interventions = str(seed), 0, 0
        self._look(None)
        return self._observe(), self._info("")

    def step(self, action: Any) -> tuple[np.ndarray, float, bool, bool, dict[str, Any]]:
        """Carry out an action, and whatever interventions it leads to."""
        if not self.action_space.contains(action):
            raise unknown("action", str(action), map(str, range(len(self.actions))))
        before = self._interventions
        result = self._rig.act(self.snapshot, "policy", Choice(self.actions[action]))
        outcome = self._look(result)
        reward = (outcome == "success") - (self._interventions - before)
        truncated = outcome == "step_limit"
        terminated = bool(outcome) and not truncated
        return self._observe(), float(reward), terminated, truncated, self._info(outcome)

    def render(self) -> Any:
        """Return an onlooker's view, as H×W×3 RGB."""
        return self._world.picture(*PICTURE_SIZE) if self.render_mode else None

    def close(self) -> None:
        """Free the renderers."""
        self._world.close()

    def _look(self, result: ActionResult | None) -> str:
        """Look, and see any interventions through, until the agent may act. Return any outcome."""
        pending = self._rig.recover(result.stop) if result and result.stop else ""
        while True:
            step, self._looks = StepId(self._name, self._looks), self._looks + 1
            self.snapshot, verdict = observe_and_judge(
                self._rig, self._skill, step, result, pending
            )
            self._interventions += bool(verdict.intervention)
            if verdict.outcome or not verdict.intervention:
                return verdict.outcome
            if not pending:
                self._rig.intervene(verdict.intervention)
            result, pending = None, ""

    def _observe(self) -> np.ndarray:
        if self._encoder:
            return np.array(self._encoder.update(self.snapshot).values, np.float32)
        view = next(iter(self.settings.task.views.values()))
        return colour(self.snapshot[view.colour].message)

    def _info(self, outcome: str) -> dict[str, Any]:
        unaided = outcome == "success" and not self._interventions
        return {"outcome": outcome, "interventions": self._interventions, "is_success": unaided}


for name, shipped in SHIPPED.items():
    gymnasium.register(f"understudy/{name}-v0", f"{__name__}:Environment", kwargs={"task": shipped})
