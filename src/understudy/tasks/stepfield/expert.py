"""A scripted driver that maps the lane from its range images, and steers by a network.

Its network comes from scripts/stepfield_expert/fit.py, and holds only for the simulated CASTER
with the shipped actions.
"""

from __future__ import annotations

from pathlib import Path

from understudy.config import Settings
from understudy.errors import UnderstudyError
from understudy.messages import Choice, Snapshot
from understudy.perception.lane.outlook import Outlook
from understudy.perception.terrain import unseen_ground
from understudy.policies.network import Network

NETWORK = Path(__file__).with_name("expert.onnx")
ACTIONS = (
    "forward", "forward_left", "forward_right", "spin_left", "spin_right",
    "reverse", "reverse_left", "reverse_right",
)  # fmt: skip


class StepfieldExpert:
    """Sees only the range image, the IMU and odometry, as a clone on the robot would."""

    def __init__(self, settings: Settings) -> None:
        self._settings, self._actions = settings, tuple(settings.task.actions)
        if set(self._actions) != set(ACTIONS):
            raise UnderstudyError(
                f"the stepfield expert drives with exactly {', '.join(ACTIONS)}; "
                f"task {settings.task.name} has {', '.join(self._actions)}"
            )
        self._order = [ACTIONS.index(name) for name in self._actions]
        self._outlook, self._network = Outlook(settings, ACTIONS), Network(NETWORK)

    def choose(self, snapshot: Snapshot) -> Choice:
        scores = self._network.scores(self._outlook.update(snapshot))[self._order]
        reason = "what did best in practice"
        if unseen_ground(snapshot, self._settings):  # The executor would refuse to drive on.
            scores = scores.clip(min=1e-30)  # The others' may have rounded to zero.
            scores[[name.startswith("forward") for name in self._actions]] = 0
            reason = "too little of the ground ahead is seen"
        return Choice(self._actions[scores.argmax()], tuple(scores.tolist()), reason)
