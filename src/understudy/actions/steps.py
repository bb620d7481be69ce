"""Named steps: the robot moves, settles, and is then observed again."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from understudy.actions.motions import Motion, perform
from understudy.actions.space import ActionSpace
from understudy.config import Settings
from understudy.errors import UnderstudyError, unknown
from understudy.messages import Choice
from understudy.state import Command, RobotState

if TYPE_CHECKING:
    import gymnasium


class NamedSteps(ActionSpace):
    """A task's `actions`. A model's outputs are their probabilities."""

    name = "steps"
    continuous = False

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self._actions = settings.task.actions

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(self._actions)

    @property
    def meaning(self) -> dict[str, object]:
        meaning: dict[str, object] = {
            "task": self.settings.task.name,
            "actions": f"[{', '.join(self.names)}]",
            "settle": self.settings.task.settle,
        }
        for name, action in self._actions.items():
            for key, value in action.model_dump(exclude={"key"}).items():
                meaning[f"action {name} with {key}"] = value
        return meaning

    def check(self) -> None:
        base = self.settings.robot.base
        if self.settings.task.action_space:
            raise UnderstudyError("named steps are given as `actions`, with no `action_space`")
        if base.ackermann:
            raise UnderstudyError("an Ackermann base needs an `action_space` of type ackermann")
        if base.max_linear is None or base.max_angular is None:
            raise UnderstudyError("named actions need robot.base.max_linear and max_angular")
        for name, action in self._actions.items():
            if abs(action.linear) > base.max_linear or abs(action.angular) > base.max_angular:
                raise UnderstudyError(
                    f"action {name} is faster than the base's limits of "
                    f"{base.max_linear} m/s and {base.max_angular} rad/s"
                )

    def choice(self, action: Any, reason: str = "") -> Choice:
        """An action is given by its name or its number."""
        if isinstance(action, (int, np.integer)) and 0 <= action < len(self._actions):
            action = self.names[action]
        if not (isinstance(action, str) and action in self._actions):
            raise unknown("action", str(action), self._actions)
        return Choice(str(action), reason=reason)

    def decode(self, outputs: np.ndarray, reason: str = "") -> Choice:
        return Choice(self.names[outputs.argmax()], tuple(outputs.tolist()), reason)

    def describe(self, choice: Choice) -> str:
        return choice.action

    def target(self, choice: Choice) -> np.ndarray:
        return np.array(self.names.index(self.choice(choice.action).action))

    def mirror(self, targets: np.ndarray) -> np.ndarray:
        return np.array(self.settings.task.twins)[targets]

    def metrics(self, targets: np.ndarray, chosen: np.ndarray) -> dict[str, Any]:
        return {"agreement": float(np.mean(targets == chosen))}

    def gym_space(self) -> gymnasium.Space:
        import gymnasium

        return gymnasium.spaces.Discrete(len(self._actions))

    def forward_speed(self, choice: Choice) -> float | None:
        action = self._actions.get(choice.action)
        return None if action is None or action.special else action.linear

    def motion(self, choice: Choice, state: RobotState, last: Command, elapsed: float) -> Motion:
        return perform(state, self._actions[self.choice(choice.action).action])
