"""Putting every topic on one clock: that of the main camera's header stamps.

A bag's own times say when a message reached the recorder, perhaps on another machine. They serve
only for messages that have no stamp, such as Twist, or whose stamps come from some other clock.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Iterator, Mapping

import numpy as np

from understudy.importing.survey import Track

MAX_SKEW = 1.0
"""Topics whose stamps are further apart, in seconds, are taken to use different clocks."""
LONG_BREAK = 30.0
"""Seconds without a frame, or of a clock's leap, across which nothing is assumed to carry on."""


@dataclass(frozen=True)
class Span:
    """A part of a recording in which the clock runs on unbroken."""

    tracks: dict[str, Track]
    """Each in order of time, with no time repeated."""
    restamped: list[str]
    """Topics whose stamps were of no use."""
    repeats: dict[str, int]
    """How many of each topic's messages repeated a stamp."""


def spans(tracks: Mapping[str, Track], camera: str) -> Iterator[Span]:
    """Divide the tracks wherever the camera's clock jumps, and align each part."""
    frames = tracks[camera]
    advance = np.diff(frames.times if _is_stamped(frames) else frames.arrivals)
    breaks = frames.arrivals[1:][(advance < -MAX_SKEW) | (advance > LONG_BREAK)]
    edges = [-np.inf, *np.unique(breaks), np.inf]
    for start, end in zip(edges, edges[1:]):
        within = {
            topic: track.only((track.arrivals >= start) & (track.arrivals < end))
            for topic, track in tracks.items()
        }
        if len(within[camera]):
            yield _align(within, camera)


def _align(tracks: dict[str, Track], camera: str) -> Span:
    frames = tracks[camera]
    if not _is_stamped(frames):
        frames = replace(frames, times=frames.arrivals)
    trusted = {camera: frames}
    for topic, track in tracks.items():
        if _is_stamped(track):
            skew = track.arrivals - track.times - _delay([frames], track.arrivals)
            if abs(np.nanmedian(skew)) <= MAX_SKEW:
                trusted[topic] = track

    aligned, restamped, repeats = {}, [], {}
    for topic, track in tracks.items():
        if topic in trusted:
            track = trusted[topic].only(np.isfinite(trusted[topic].times))
        else:
            restamped += [topic] if np.isfinite(track.times).any() else []
            delay = _delay(list(trusted.values()), track.arrivals)
            track = replace(track, times=track.arrivals - delay)
        if track.values.shape[1]:  # Of commands given at one moment, the last stands.
            track = track.only(np.arange(len(track))[::-1])
        aligned[topic] = track.only(np.unique(track.times, return_index=True)[1])
        repeats[topic] = len(track) - len(aligned[topic])
    return Span(aligned, restamped, repeats)


def _is_stamped(track: Track) -> bool:
    stamps = track.times[np.isfinite(track.times)]
    return len(stamps) > len(track) / 2 and (len(stamps) == 1 or np.ptp(stamps) > 0)


def _delay(tracks: list[Track], at: np.ndarray) -> np.ndarray:
    """Return the recorder's clock less the header clock, at these times of the recorder's.

    The promptest message of each second gives it, which follows drift and ignores queueing. With
    only a camera to go by, its latency is included, so a command follows the frames that had
    reached the operator.
    """
    arrivals = np.concatenate([track.arrivals for track in tracks])
    delays = arrivals - np.concatenate([track.times for track in tracks])
    order = np.lexsort((delays, np.floor(arrivals)))
    order = order[np.isfinite(delays[order])]
    promptest = order[np.unique(np.floor(arrivals[order]), return_index=True)[1]]
    return np.interp(at, arrivals[promptest], delays[promptest])
