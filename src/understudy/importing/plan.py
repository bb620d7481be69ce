"""What an import will write, and an account of all that it leaves out."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from understudy.config import Settings
from understudy.importing.bags import Recording
from understudy.importing.index import Index
from understudy.importing.readings import MAX_AGE
from understudy.importing.source import RESET_PAUSE
from understudy.importing.topics import Streams

EPISODE_PAUSE = 10.0
"""Seconds without a step, after which a new episode begins."""


@dataclass(frozen=True, eq=False)
class PlannedEpisode:
    """N steps. One with no action is the last observation of a task with named actions."""

    times: np.ndarray
    ordinals: np.ndarray
    """N×S: the message of each stream, in the order of `Streams.topics`, or -1 for none."""
    actions: list[str]
    velocities: np.ndarray
    """N×2: the speed and turn that were really driven, NaN for a button."""
    follows: np.ndarray
    """Whether the step before accounts for all that has happened since."""


class Gap(NamedTuple):
    """A silence on a topic, `at` so many seconds into the recording."""

    topic: str
    at: float
    seconds: float


@dataclass
class Plan:
    """All that will be written, but for the messages themselves."""

    recording: Recording
    settings: Settings
    streams: Streams
    commands: str
    index: Index
    episodes: list[PlannedEpisode] = field(default_factory=list)
    left_out: dict[str, float] = field(default_factory=dict)
    """Seconds, by cause."""
    notes: list[str] = field(default_factory=list)

    def leave_out(self, cause: str, seconds: float) -> None:
        """Account for time that gives no step."""
        if seconds:
            self.left_out[cause] = self.left_out.get(cause, 0.0) + float(seconds)

    @property
    def gaps(self) -> list[Gap]:
        """The streams' silences that are too long to pair an action across."""
        found, start, end = [], self.recording.start, self.recording.end
        is_reset = any(len(source.timeline.shifts) > 1 for source in self.recording.sources)
        longest = RESET_PAUSE - 1 if is_reset else np.inf  # That pause is ours, and no silence.
        for topic in self.streams.topics.values():
            times = np.hstack([start, self.index.tracks[topic].arrivals, end]) - start
            for row in np.flatnonzero((np.diff(times) > MAX_AGE) & (np.diff(times) < longest)):
                found.append(Gap(topic, float(times[row]), float(times[row + 1] - times[row])))
        return sorted(found, key=lambda gap: gap.at)
