"""Which steps of each episode the page has room for."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass
from itertools import chain, zip_longest
from typing import Callable, Iterator, NamedTuple, Sequence

import numpy as np

from understudy.control.summary import outcome_name
from understudy.datasets.reader import Episode
from understudy.workflows.report.results import driver_name

MAX_FEATURED = 12
MAX_EPISODE_FRAMES, MAX_EPISODE_POINTS = 250, 2_000
LEAST_FRAMES, LEAST_POINTS = 3, 20
"""Every episode gets these, however many there are."""


class Room(NamedTuple):
    """What some episodes share."""

    frames: int
    """Steps with pictures."""
    points: int
    """Steps on the charts of continuous driving."""


FEATURED, OTHERS = Room(600, 8_000), Room(1_200, 16_000)
"""With two pictures a step, that is about 8 MB and 6 MB."""


@dataclass(frozen=True)
class Sample:
    """Some of an episode's steps, by their places in it."""

    episode: Episode
    points: frozenset[int]
    """Those that are shown, and that the model is run on."""
    frames: frozenset[int]
    """Those of the points that have their pictures."""
    featured: bool
    """Whether the pictures are large, and come with drawings and Grad-CAM."""

    @property
    def is_crowded(self) -> bool:
        """Whether a page of this episode alone would show more of it."""
        return not self.featured or len(self.frames) < min(self.episode.length, MAX_EPISODE_FRAMES)


def choose_samples(episodes: Sequence[Episode], is_seen: Callable[[Episode], bool]) -> list[Sample]:
    """Return a sample of each episode, the featured first.

    Drivers and outcomes take turns to be featured, and episodes that the model never saw lead.
    """
    kinds = defaultdict(list)
    for episode in sorted(episodes, key=lambda each: (not each.length, is_seen(each))):
        header = episode.header
        kinds[header.simulated, driver_name(header), outcome_name(episode.result)].append(episode)
    featured: list[Episode] = []
    others: list[Episode] = []
    room = FEATURED.frames
    for episode in filter(None, chain.from_iterable(zip_longest(*kinds.values()))):
        # Named steps are featured only with none left out. Driving is sampled to fit.
        needed = 0 if _is_continuous(episode) else min(episode.length, MAX_EPISODE_FRAMES)
        if episode.length and needed <= room and len(featured) < MAX_FEATURED:
            featured.append(episode)
            room -= needed
        else:
            others.append(episode)
    return [*_spread(featured, featured=True), *_spread(others, featured=False)]


def _spread(episodes: Sequence[Episode], featured: bool) -> Iterator[Sample]:
    room = FEATURED if featured else OTHERS
    point_counts = [min(each.length, MAX_EPISODE_POINTS) for each in episodes]
    if any(map(_is_continuous, episodes)):
        point_counts = _share(point_counts, max(room.points, LEAST_POINTS * len(episodes)))
    frame_counts = _share(
        [min(count, MAX_EPISODE_FRAMES) for count in point_counts],
        max(room.frames, LEAST_FRAMES * len(episodes)),
    )
    for episode, point_count, frame_count in zip(episodes, point_counts, frame_counts):
        continuous = _is_continuous(episode)
        points = _evenly(episode.length if continuous else point_count, point_count)
        span = frame_count if featured and not continuous else point_count
        frames = points[_evenly(span, frame_count)]
        yield Sample(episode, frozenset(points.tolist()), frozenset(frames.tolist()), featured)


def _is_continuous(episode: Episode) -> bool:
    return episode.header.settings.task.action_space is not None


def _share(wanted: Sequence[int], room: int) -> list[int]:
    """Divide room equally, and pass on what the small ones do not need."""
    given = list(wanted)
    for done, index in enumerate(np.argsort(wanted, kind="stable")):
        given[index] = min(wanted[index], room // (len(wanted) - done))
        room -= given[index]
    return given


def _evenly(length: int, count: int) -> np.ndarray:
    return np.linspace(0, length - 1, count).round().astype(int)
