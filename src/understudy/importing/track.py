"""A topic as a table, with a few numbers for each message."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Iterator

import numpy as np


@dataclass(frozen=True, eq=False)
class Track:
    """N messages of one topic. Times are in seconds."""

    ordinals: np.ndarray
    """Each one's place among the topic's messages."""
    arrivals: np.ndarray
    times: np.ndarray
    """Header stamps, NaN where there are none, until `clock` has aligned them."""
    repeats: np.ndarray
    """Whether its content is that of the message before it, as from a frozen camera."""
    values: np.ndarray
    """N×M: whatever was measured of each."""

    def __len__(self) -> int:
        return len(self.ordinals)

    def only(self, rows: np.ndarray) -> Track:
        """Return the messages that a mask or a list of places selects."""
        return replace(self, **{name: column[rows] for name, column in vars(self).items()})

    def by_arrival(self) -> Track:
        """Return the messages with their arrivals as their times."""
        return replace(self, times=self.arrivals)

    def latest(self, times: np.ndarray) -> np.ndarray:
        """Return the row of the last message at or before each time, or -1 if there is none."""
        return np.searchsorted(self.times, times, side="right") - 1


def runs(values: np.ndarray, skip_zero: bool = True) -> Iterator[tuple[int, int]]:
    """Yield the start and end of each run of equal values."""
    edges = [0, *(np.flatnonzero(values[1:] != values[:-1]) + 1).tolist(), len(values)]
    return ((a, b) for a, b in zip(edges, edges[1:]) if a < b and (values[a] or not skip_zero))
