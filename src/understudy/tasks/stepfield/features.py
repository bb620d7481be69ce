"""Snapshots as the 34 features, the same from a bag, the simulator and live topics."""

from __future__ import annotations

from functools import partial
from typing import Any

import numpy as np
from pydantic import Field

from understudy.config import Settings
from understudy.config.section import Section
from understudy.encoders.features import FeatureEncoder
from understudy.encoders.landmarks import Landmark
from understudy.messages import Snapshot
from understudy.tasks.stepfield.landmark import range_landmark
from understudy.tasks.stepfield.options import Terrain
from understudy.tasks.stepfield.stuck import STUCK_NAMES, StuckDetector
from understudy.tasks.stepfield.terrain import SUBCELLS, TERRAIN_NAMES, terrain_features

FEATURE_NAMES = (*TERRAIN_NAMES, *STUCK_NAMES)
TERRAIN_TOPIC, STUCK_TOPIC = "features/terrain", "features/stuck"


class TerrainOptions(Section):
    """The features that a model takes."""

    names: tuple[str, ...] = Field(default=FEATURE_NAMES, min_length=1)


class TerrainEncoder(FeatureEncoder):
    """The features under the task's own terrain settings and body mask."""

    name = "terrain"
    Options = TerrainOptions

    def __init__(self, settings: Settings, **options: Any) -> None:
        super().__init__(settings, **options)
        self._terrain = Terrain.required(settings)
        self.extractors = {
            # First, so that it also sees frames that fit no plane, as it does in a node of its own.
            STUCK_TOPIC: StuckDetector(settings).update,
            TERRAIN_TOPIC: partial(terrain_features, settings=settings),
        }

    @property
    def names(self) -> tuple[str, ...]:
        return self.options.names

    @property
    def streams(self) -> tuple[str, ...]:
        return self._terrain.stream, "imu"

    def mirror(self, samples: np.ndarray) -> np.ndarray:
        """This needs all 34, since the twin of a feature that is kept may be left out."""
        return mirror_features(samples) if self.names == FEATURE_NAMES else super().mirror(samples)

    def landmark(self, snapshot: Snapshot, sample: np.ndarray) -> Landmark | None:
        return range_landmark(snapshot, self.settings)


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
