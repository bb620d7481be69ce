"""What every format of recording has in common: messages on topics, in order of arrival."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections import Counter
from pathlib import Path
from typing import Any, Container, Iterable, Iterator, NamedTuple

from understudy.errors import UnderstudyError

RESET = 0.5
"""Seconds. If a topic's next message arrives so much earlier, the recorder's clock was reset."""
RESET_PAUSE = 100.0
"""Seconds that are put between the runs before and after a reset."""


class Topic(NamedTuple):
    """A topic's type, as `sensor_msgs/Image`, and how many messages it has."""

    type: str
    size: int


class Record(NamedTuple):
    """One message, still as bytes."""

    source: Source
    topic: str
    arrival: float
    """Seconds on the recorder's clock, which is made to run on through a reset."""
    raw: bytes

    def decode(self) -> Any:
        """Return the message, as ROS 1 defines its type."""
        try:
            return self.source.decode(self)
        except UnderstudyError:
            raise
        except Exception:  # on damaged bytes, rosbags raises errors of nearly every kind
            raise UnderstudyError(f"{self.source}: a message on {self.topic} is damaged") from None


class Timeline:
    """The span of a file's messages, and the places at which the recorder's clock was reset.

    A simulator's reset sends bag time back to zero, so sorting by time would shuffle two runs
    together. Only the order in the file tells them apart.
    """

    def __init__(self, arrivals: Iterable[tuple[str, float]]) -> None:
        """Take each message's topic and arrival time, in the order of the file."""
        self.sizes: Counter[str] = Counter()
        self.shifts = {0: 0.0}
        """The seconds to add to arrival times, by the place of each run's first message."""
        self.start, self.end = math.inf, -math.inf
        latest: dict[str, float] = {}
        shift, previous, drop = 0.0, -math.inf, (0, 0.0)
        for place, (topic, arrival) in enumerate(arrivals):
            if arrival < previous - RESET or not place:
                drop = place, arrival
            # A drop alone is no reset: a script may write a bag one topic after another.
            if arrival < latest.get(topic, arrival) - RESET and drop[0] not in self.shifts:
                shift = self.shifts[drop[0]] = self.end + RESET_PAUSE - drop[1]
                latest = {}
            self.sizes[topic] += 1
            latest[topic] = previous = arrival
            self.start = min(self.start, arrival + shift) if not shift else self.start
            self.end = max(self.end, arrival + shift)


class Source(ABC):
    """One file of a recording, or one session of a tub."""

    identity = ""
    """What it is known by in later imports, if not by its messages."""

    def __init__(self, path: Path, timeline: Timeline, types: dict[str, str]) -> None:
        self.path, self.timeline = path, timeline
        self.start, self.end = timeline.start, timeline.end
        self.topics = {name: Topic(types[name], size) for name, size in timeline.sizes.items()}
        self.notes: list[str] = []
        """What the user should know of how it was read."""

    def __str__(self) -> str:
        return str(self.path)

    @abstractmethod
    def records(self, topics: Container[str]) -> Iterator[Record]:
        """Yield these topics' messages in order of arrival, loading only a few at a time."""

    @abstractmethod
    def decode(self, record: Record) -> Any:
        """Return the message of one of this source's records."""


def cause_of(error: Exception) -> str:
    """Return a library's complaint as a short phrase."""
    return " ".join(str(error).split())[:200].rstrip(".") or type(error).__name__
