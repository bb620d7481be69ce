"""Snapshots as the 34 features, the same from a bag, the simulator and live topics."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from understudy.config import Settings
from understudy.messages import Features, Snapshot
from understudy.perception.stuck import STUCK_NAMES, StuckDetector
from understudy.perception.terrain import SUBCELLS, TERRAIN_NAMES, terrain_features

FEATURE_NAMES = (*TERRAIN_NAMES, *STUCK_NAMES)


class TerrainEncoder:
    """Give it every step in order. It starts afresh by itself at each episode."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._stuck = StuckDetector(settings)

    def update(self, snapshot: Snapshot) -> Features:
        """Return the features in the order of `FEATURE_NAMES`, with each cell's coverage."""
        # First, so that it also sees frames that fit no plane, as it does in a node of its own.
        stuck = self._stuck.update(snapshot)
        terrain = terrain_features(snapshot, self._settings)
        return replace(terrain, names=FEATURE_NAMES, values=terrain.values + stuck.values)


def mirror_features(values: np.ndarray) -> np.ndarray:
    """Return …×34 features as they would be with left and right exchanged in the scene.

    The window must be centred on y = 0, or it would hold other ground in the mirror.
    """
    mirrored = np.asarray(values)[..., [FEATURE_NAMES.index(_twin(n)) for n in FEATURE_NAMES]]
    for index, name in enumerate(FEATURE_NAMES):
        if name in ("slope_left", "roll"):
            mirrored[..., index] *= -1
        elif name.endswith("_col"):
            mirrored[..., index] = SUBCELLS - 1 - mirrored[..., index]
    return mirrored


def _twin(name: str) -> str:
    if "_left_" in name:
        return name.replace("_left_", "_right_")
    return name.replace("_right_", "_left_")
