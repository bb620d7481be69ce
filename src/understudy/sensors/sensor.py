"""What the nodes, the importer and the viewers need to know of any kind of stream."""

from __future__ import annotations

from abc import ABC, abstractmethod
from typing import Any, ClassVar

import numpy as np

from understudy.config.robot import Stream
from understudy.messages import Reading, Snapshot
from understudy.registry import Plugin


class Sensor(Plugin, ABC):
    """One `kind` of stream. Its messages must have a header."""

    group: ClassVar[str] = "sensor"
    message_types: ClassVar[tuple[str, ...]]
    """Such as "sensor_msgs/Image"."""

    @abstractmethod
    def decode(self, reading: Reading) -> np.ndarray:
        """Return a reading as an array in SI units, or raise UnderstudyError if it is unusable."""

    def describe(self, reading: Reading) -> str:
        """Return a reading in a few words for `doctor`, or raise UnderstudyError if it is amiss."""
        return np.array2string(self.decode(reading).ravel(), precision=2, threshold=8)

    def picture(self, reading: Reading) -> np.ndarray | None:
        """Return a reading as H×W×3 RGB for the viewers, if it can be drawn."""
        return None

    def picture_in(self, snapshot: Snapshot, stream: str) -> np.ndarray | None:
        """Return a stream's `picture`, with whatever the other streams add to it."""
        return self.picture(snapshot[stream])

    def repeats(self, message: Any, previous: Any) -> bool:
        """Whether a message with a new stamp is so like the last that its driver must be frozen."""
        return False

    def compress(self, reading: Reading) -> Reading:
        """Return a reading as a continuous task sends and stores it."""
        return reading


def sensor_of(stream: Stream) -> Sensor:
    """Return the sensor type of a stream."""
    return Sensor.named(stream.kind)()
