"""Putting every topic on one clock: that of the main camera's header stamps.

A bag's own times say when a message reached the recorder, perhaps on another machine. They place
the messages that have no stamp, such as Twist, and they show when a topic's stamps are wrong.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Iterator, Mapping

import numpy as np

from understudy.importing.track import Track

MAX_SKEW = 0.2
"""Seconds. If two topics' latencies seem to differ by more, their clocks are taken to differ."""
EARLY = 0.03
"""Seconds. A topic that arrives so long before its stamps is not on the recorder's clock."""
MAX_STEP = 0.1
"""Seconds. A sudden and lasting change of latency by more than this is a step of the clock."""
WINDOW = 1.0
"""Seconds within which some message is taken to have arrived without queueing."""
LONG_BREAK = 30.0
"""Seconds without a frame, across which no command is taken to carry on."""


@dataclass(frozen=True)
class Span:
    """A part of a recording in which the clock runs on unbroken."""

    tracks: dict[str, Track]
    """Each in order of time, with no time repeated."""
    restamped: list[str]
    """Topics whose stamps were of no use."""
    ignored: dict[str, int]
    """How many of each topic's messages were stamped no later than one before them."""

    @property
    def end(self) -> float:
        """The time of the last message."""
        return max((track.times[-1] for track in self.tracks.values() if len(track)), default=0.0)


def spans(tracks: Mapping[str, Track], camera: str) -> Iterator[Span]:
    """Divide the tracks wherever the camera's clock steps or it breaks off, and align each part."""
    frames = tracks[camera]
    broken = np.flatnonzero(np.diff(frames.arrivals) > LONG_BREAK) + 1
    stepped = _steps(frames) if _is_stamped(frames) else []
    # A run's first command may come just before its first frame.
    breaks = set((frames.arrivals[broken] - WINDOW).tolist())
    steps = set(frames.arrivals[np.setdiff1d(stepped, broken).astype(int)].tolist())
    edges = [-np.inf, *sorted(breaks | steps), np.inf]
    for start, end in zip(edges, edges[1:]):
        within = {
            topic: _between(track, start, end, start in steps) for topic, track in tracks.items()
        }
        if len(within[camera]):
            yield _align(within, camera)


def _between(track: Track, start: float, end: float, carry: bool) -> Track:
    """With `carry`, the command that stood at the start comes too, without its stamp."""
    first, last = np.searchsorted(track.arrivals, (start, end))
    carried = int(carry and first > 0 and track.values.shape[1] > 0)
    part = track.only(np.arange(first - carried, last))
    part.times[:carried] = np.nan
    return part


def _align(tracks: dict[str, Track], camera: str) -> Span:
    frames = tracks[camera]
    restamped = []
    if not _is_stamped(frames):
        restamped += [camera] if np.isfinite(frames.times).any() else []
        frames = frames.by_arrival()
    trusted = {t: each for t, each in tracks.items() if t != camera and _agrees(each, frames)}
    trusted[camera] = frames

    aligned, ignored = {}, {}
    for topic, track in tracks.items():
        times = track.arrivals - _delay(list(trusted.values()), track.arrivals)
        if topic in trusted:
            times = np.where(np.isfinite(trusted[topic].times), trusted[topic].times, times)
        elif np.isfinite(track.times).any():
            restamped.append(topic)
        track = replace(track, times=times)
        if track.values.shape[1]:  # Of commands given at one moment, the last stands.
            track = track.only(np.arange(len(track))[::-1])
            aligned[topic] = track.only(np.unique(track.times, return_index=True)[1])
        else:
            aligned[topic] = track.only(np.diff(np.maximum.accumulate(times), prepend=-np.inf) > 0)
        ignored[topic] = len(track) - len(aligned[topic])
    return Span(aligned, restamped, ignored)


def _is_stamped(track: Track) -> bool:
    """Whether most messages have a stamp, and the stamps mostly advance."""
    stamps = track.times[np.isfinite(track.times)]
    advances = np.sign(np.diff(stamps)).sum() > 0
    return len(stamps) > len(track) / 2 and bool(len(stamps) == 1 or advances)


def _agrees(track: Track, frames: Track) -> bool:
    """Whether a topic's stamps can be from the clock that stamped the frames."""
    if not _is_stamped(track) or _steps(track):
        return False
    own, cameras = track.arrivals - track.times, _delay([frames], track.arrivals)
    skew = abs(np.nanmedian(own - cameras))
    one_is_early = (np.nanmedian(own) < -EARLY) != (np.median(cameras) < -EARLY)
    return skew <= (EARLY if one_is_early else MAX_SKEW)


def _steps(track: Track) -> list[int]:
    """Return the rows at which a topic's clock steps. Queueing differs in that it passes."""
    rows = np.flatnonzero(np.isfinite(track.times))
    arrivals = track.arrivals[rows]
    delays = arrivals - track.times[rows]
    changes = np.diff(delays)
    drift = np.median(changes) if len(changes) else 0.0  # as of a simulator that runs slowly
    found = []
    for row in np.flatnonzero(np.abs(changes - drift) > MAX_STEP) + 1:
        first, last = np.searchsorted(
            arrivals, (arrivals[row - 1] - WINDOW, arrivals[row] + WINDOW)
        )
        shift = delays[row:last].min() - delays[first:row].min()
        if abs(shift) > MAX_STEP + abs(drift) * (last - first):
            found.append(int(rows[row]))
    return found


def _delay(tracks: list[Track], at: np.ndarray) -> np.ndarray:
    """Return the recorder's clock less the header clock, at these times of the recorder's.

    The promptest message of each second gives it, which follows drift and ignores queueing. With
    only a camera to go by, its latency is included, so a command follows the frames that had
    reached the operator.
    """
    arrivals = np.concatenate([track.arrivals for track in tracks])
    delays = arrivals - np.concatenate([track.times for track in tracks])
    order = np.lexsort((delays, arrivals // WINDOW))
    order = order[np.isfinite(delays[order])]
    promptest = order[np.unique(arrivals[order] // WINDOW, return_index=True)[1]]
    return np.interp(at, arrivals[promptest], delays[promptest])
