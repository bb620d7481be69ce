"""Whether the last action changed what the range imager sees."""

from __future__ import annotations

import numpy as np

from understudy.config import Settings
from understudy.messages import Features, Snapshot, StepId
from understudy.tasks.stepfield.options import Terrain
from understudy.tasks.stepfield.terrain import GroundView, ground_view

STUCK_NAMES = ("range_change", "stuck_steps")


class StuckDetector:
    """Compares each step's range image with the one before.

    Flat floor looks the same while the robot drives over it, so a high `stuck_steps` is a hint
    for a policy and never proof.
    """

    def __init__(self, settings: Settings) -> None:
        self._settings, self._terrain = settings, Terrain.required(settings)
        self._last: Features | None = None
        self._view: GroundView | None = None

    def update(self, snapshot: Snapshot) -> Features:
        """Return `range_change` in metres and `stuck_steps`: 0, 0 with nothing to compare to.

        A step that is given again gets the same answer, and one that raises leaves no trace.
        """
        last = self._last if snapshot.previous_action else None
        if last and last.id == snapshot.id:
            return last
        view = ground_view(snapshot, self._settings)
        follows = last and last.id == StepId(snapshot.id.episode, snapshot.id.step - 1)
        changes = view.range_changes(self._view if follows else None)

        values = 0.0, 0.0
        if last and len(changes):
            change = float(np.abs(changes).mean(dtype=np.float64))
            moved = change > self._terrain.stuck_threshold
            values = change, 0.0 if moved else last.values[1] + 1
        self._last, self._view = Features(snapshot.id, STUCK_NAMES, values), view
        return self._last
