"""Any stream as a flat vector, so that a new sensor type needs no encoder of its own."""

from __future__ import annotations

import numpy as np
from pydantic import Field

from understudy.config.section import Section
from understudy.encoders.encoder import Encoder
from understudy.errors import UnderstudyError
from understudy.messages import Snapshot
from understudy.sensors import sensor_of

MAX_SIZE = 10_000


class ReadingOptions(Section):
    """A stream, and how many numbers its sensor type decodes from a message."""

    stream: str
    size: int = Field(ge=1, le=MAX_SIZE)


class ReadingEncoder(Encoder):
    """The numbers of one stream, as its sensor type decodes them."""

    name = "reading"
    Options = ReadingOptions
    options: ReadingOptions

    @property
    def shape(self) -> tuple[int, ...]:
        return (self.options.size,)

    @property
    def streams(self) -> tuple[str, ...]:
        return (self.options.stream,)

    @property
    def names(self) -> tuple[str, ...]:
        stream, size = self.options.stream, self.options.size
        return (stream,) if size == 1 else tuple(f"{stream}_{index}" for index in range(size))

    def encode(self, snapshot: Snapshot) -> np.ndarray:
        stream, size = self.options.stream, self.options.size
        reading = snapshot[stream]
        values = np.ravel(sensor_of(self.settings.robot.streams[stream]).decode(reading))
        if len(values) != size or not np.isfinite(values).all():
            raise UnderstudyError(f"the {stream!r} stream does not give {size} finite numbers")
        return values.astype(self.dtype)
