"""The `teacher`: a demonstrator that maps the lane from its range images, and steers by a network.

The network was trained by reinforcement, as docs/stepfield.md describes. It holds only for the
simulated CASTER with the shipped actions.
"""

from __future__ import annotations

from pathlib import Path

from understudy.config import Settings
from understudy.errors import UnderstudyError
from understudy.messages import Choice
from understudy.policies.network import Network
from understudy.policies.policy import Policy
from understudy.sensors.observation import Observation
from understudy.tasks.stepfield.expert import ACTIONS
from understudy.tasks.stepfield.mapping.encoder import MapEncoder

NETWORK = Path(__file__).with_name("teacher.onnx")


class Teacher(Policy):
    """Sees only the range image, the IMU and odometry, as a clone on the robot would."""

    name = "teacher"
    demonstrates = True

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self._actions = self.actions.names
        if set(self._actions) != set(ACTIONS):
            raise UnderstudyError(
                f"the stepfield teacher drives with exactly {', '.join(ACTIONS)}; "
                f"task {settings.task.name} has {', '.join(self._actions)}"
            )
        self._order = [ACTIONS.index(name) for name in self._actions]
        self._encoder, self._network = MapEncoder(settings, actions=ACTIONS), Network(NETWORK)

    def act(self, observation: Observation) -> Choice:
        snapshot = observation.snapshot
        scores = self._network.scores(self._encoder.encode(snapshot))[self._order]
        reason = "what did best in its training"
        if self.settings.blocked_ahead(snapshot):  # The executor would refuse to drive on.
            scores = scores.clip(min=1e-30)  # The others' may have rounded to zero.
            scores[[name.startswith("forward") for name in self._actions]] = 0
            reason = "too little of the ground ahead is seen"
        return Choice(self._actions[scores.argmax()], tuple(scores.tolist()), reason)
