"""The first pass over a recording: a few numbers for each message, and no images."""

from __future__ import annotations

import hashlib
import math
from array import array
from dataclasses import dataclass, replace
from typing import Any, Callable, Iterable, Mapping, Sequence

import numpy as np

from understudy.importing.bags import Record, Recording
from understudy.importing.transforms import Transforms
from understudy.messages import stamp_of

Measure = Callable[[Any], Sequence[float]]
Watch = Callable[[Iterable[Record], int, str], Iterable[Record]]
"""Passes records through, given their number and a caption, to show progress."""


@dataclass(frozen=True, eq=False)
class Track:
    """N messages of one topic. Times are in seconds."""

    ordinals: np.ndarray
    """Each one's place among the topic's messages."""
    arrivals: np.ndarray
    times: np.ndarray
    """Header stamps, NaN where there are none, until `clock` has aligned them."""
    values: np.ndarray
    """N×M: whatever was measured of each."""

    def __len__(self) -> int:
        return len(self.ordinals)

    def only(self, rows: np.ndarray) -> Track:
        """Return the messages that a mask or a list of places selects."""
        return replace(self, **{name: column[rows] for name, column in vars(self).items()})


@dataclass(frozen=True)
class Survey:
    """What the second pass is planned from."""

    tracks: dict[str, Track]
    transforms: Transforms
    """The first of each, since a latched transform may arrive after the first image."""
    fingerprints: list[str]
    """One for each bag, from its messages: the same however it is named or compressed."""


def survey(
    recording: Recording, topics: Iterable[str], measures: Mapping[str, Measure], watch: Watch
) -> Survey:
    """Note the times of `topics`, and of those in `measures` their values too."""
    rows = {topic: array("d") for topic in (*topics, *measures)}
    widths, tf, transforms = {}, recording.tf_topics, Transforms()
    digests = {bag: hashlib.sha256() for bag in recording.bags}
    total = sum(topic.size for bag in recording.bags for topic in bag.topics.values())
    for record in watch(recording.records(recording.types), total, f"Reading {recording}"):
        digests[record.bag].update(record.arrival.hex().encode())
        digests[record.bag].update(record.raw)
        if record.topic in rows:
            message = record.decode()
            stamp = stamp_of(message) if hasattr(message, "header") else 0
            values = measures[record.topic](message) if record.topic in measures else ()
            rows[record.topic].extend((record.arrival, stamp or math.nan, *values))
            widths[record.topic] = 2 + len(values)
        elif record.topic in tf:
            transforms.add(record.decode(), replace=False)
    tables = {topic: np.frombuffer(row).reshape(-1, widths[topic]) for topic, row in rows.items()}
    tracks = {
        topic: Track(np.arange(len(table)), table[:, 0], table[:, 1], table[:, 2:])
        for topic, table in tables.items()
    }
    return Survey(tracks, transforms, [digest.hexdigest()[:12] for digest in digests.values()])
