"""A scripted driver that sees only what the robot senses."""

from __future__ import annotations

from understudy.config import Settings
from understudy.messages import Choice, Snapshot
from understudy.perception.stuck import StuckDetector
from understudy.perception.terrain import terrain_features
from understudy.policies.baselines import Straight


class StepfieldExpert:
    """Holds its heading, and when the view stops changing, backs out on to another line."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._stuck, self._straight = StuckDetector(settings), Straight(settings)

    def choose(self, snapshot: Snapshot) -> Choice:
        _, stuck_steps = self._stuck.update(snapshot).values
        onward = self._straight.choose(snapshot)
        _, slope_left, offset, *_ = terrain_features(snapshot, self._settings).values
        if stuck_steps and abs(offset) > 0.02:
            return Choice("reverse_left" if slope_left < 0 else "reverse_right", reason="stuck")
        return onward
