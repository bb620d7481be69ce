"""Whether the last action changed what the range imager sees."""

from __future__ import annotations

import numpy as np

from understudy.config import Settings
from understudy.messages import Features, Snapshot, StepId
from understudy.perception.points import ranges
from understudy.perception.terrain import in_window, level_points, terrain_of

STUCK_NAMES = ("range_change", "stuck_steps")


class StuckDetector:
    """Compares each step's range image with the one before.

    Flat floor looks the same while the robot drives over it, so a high `stuck_steps` is a hint
    for a policy and never proof.
    """

    def __init__(self, settings: Settings) -> None:
        self._settings, self._terrain = settings, terrain_of(settings)
        self._last: Features | None = None
        self._ranges = np.empty((0, 0), np.float32)

    def update(self, snapshot: Snapshot) -> Features:
        """Return `range_change` in metres and `stuck_steps`: 0, 0 with nothing to compare to.

        A step that is given again gets the same answer, and one that raises leaves no trace.
        """
        last = self._last if snapshot.previous_action else None
        if last and last.id == snapshot.id:
            return last
        level = level_points(snapshot, self._settings)
        inside = in_window(level, self._terrain.window)
        now = ranges(snapshot[self._terrain.stream])
        now[np.isnan(level[..., 2])] = np.nan

        values = 0.0, 0.0
        before = StepId(snapshot.id.episode, snapshot.id.step - 1)
        if last and last.id == before and now.shape == self._ranges.shape:
            changes = np.abs(now - self._ranges)[inside & ~np.isnan(self._ranges)]
            if len(changes):
                change = float(changes.mean(dtype=np.float64))
                moved = change > self._terrain.stuck_threshold
                values = change, 0.0 if moved else last.values[1] + 1
        self._last, self._ranges = Features(snapshot.id, STUCK_NAMES, values), now
        return self._last
