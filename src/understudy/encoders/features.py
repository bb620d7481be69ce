"""Named features that nodes of their own work out, such as the terrain's."""

from __future__ import annotations

from typing import Any, Callable

import numpy as np

from understudy.config import Settings
from understudy.encoders.encoder import Encoder
from understudy.errors import UnderstudyError
from understudy.messages import Features, Snapshot

Extractor = Callable[[Snapshot], Features]


class FeatureEncoder(Encoder):
    """Joins the features of several extractors into one vector, in the order of `names`."""

    dtype = np.float64

    def __init__(self, settings: Settings, **options: Any) -> None:
        super().__init__(settings, **options)
        self.extractors: dict[str, Extractor] = {}
        """By the topic on which each one's node publishes. On ROS, the policy's node replaces each
        with a function that reads that topic."""

    @property
    def shape(self) -> tuple[int, ...]:
        return (len(self.names),)

    def update(self, snapshot: Snapshot) -> Features:
        """Return the next step's features."""
        values: dict[str, float] = {}
        coverage: tuple[float, ...] = ()
        for extract in self.extractors.values():
            part = extract(snapshot)
            if part.error:
                raise UnderstudyError(part.error)
            values.update(zip(part.names, part.values))
            coverage += part.coverage
        for name in self.names:
            if not np.isfinite(values.get(name, np.nan)):
                raise UnderstudyError(f"the feature {name} has no finite value")
        ordered = tuple(values[name] for name in self.names)
        return Features(snapshot.id, self.names, ordered, coverage)

    def encode(self, snapshot: Snapshot) -> np.ndarray:
        return np.array(self.update(snapshot).values)
