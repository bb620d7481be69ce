"""The first pass over a recording: a few numbers for each message, and no images."""

from __future__ import annotations

import hashlib
import math
from array import array
from dataclasses import dataclass
from typing import Any, Callable, Iterable, Mapping, Sequence

import numpy as np

from understudy.importing.bags import Recording
from understudy.importing.source import Record
from understudy.importing.track import Track
from understudy.importing.transforms import Transforms
from understudy.messages import stamp_of
from understudy.sensors import Sensor

Measure = Callable[[Any], Sequence[float]]
Progress = Callable[[Iterable[Record], int, str], Iterable[Record]]
"""Passes records through, given their number and a caption."""


@dataclass(frozen=True)
class Index:
    """What the second pass is planned from."""

    tracks: dict[str, Track]
    transforms: Transforms
    """The first of each, since a latched transform may arrive after the first image."""
    fingerprints: list[str]
    """One for each file, from its messages: the same however it is named or compressed."""


def build_index(
    recording: Recording,
    sensors: Mapping[str, Sensor],
    measures: Mapping[str, Measure],
    progress: Progress,
    fingerprint: bool = False,
) -> Index:
    """Note the times of the topics in `sensors`, and of those in `measures` their values too.

    Only to `fingerprint` the files must every topic be read.
    """
    rows = {topic: array("d") for topic in (*sensors, *measures)}
    widths, tf, transforms = {}, recording.tf_topics, Transforms()
    digests = {source: hashlib.sha256() for source in recording.sources if fingerprint}
    previous: dict[str, Any] = {}
    read = recording.types if fingerprint else {*rows, *tf}
    for record in progress(recording.records(read), recording.size(read), f"Reading {recording}"):
        topic = record.topic
        if fingerprint:
            digests[record.source].update(record.arrival.hex().encode())
            digests[record.source].update(record.raw)
        if topic in rows:
            message = record.decode()
            stamp = stamp_of(message) if hasattr(message, "header") else 0
            repeats = topic in previous and sensors[topic].repeats(message, previous[topic])
            values = measures[topic](message) if topic in measures else ()
            rows[topic].extend((record.arrival, stamp or math.nan, bool(repeats), *values))
            widths[topic] = 3 + len(values)
            if topic in sensors:
                previous[topic] = message
        elif topic in tf:
            transforms.add(record.decode(), replace=False)
    tracks = {
        topic: _track(np.frombuffer(rows[topic]).reshape(-1, widths[topic])) for topic in rows
    }
    names = [source.identity or digest.hexdigest() for source, digest in digests.items()]
    return Index(tracks, transforms, [name[:12] for name in names])


def _track(table: np.ndarray) -> Track:
    track = Track(np.arange(len(table)), table[:, 0], table[:, 1], table[:, 2] > 0, table[:, 3:])
    return track.only(np.argsort(track.arrivals, kind="stable"))
