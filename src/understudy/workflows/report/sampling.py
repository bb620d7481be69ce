"""Which episodes and steps the page has room for."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass
from itertools import chain, zip_longest
from typing import Callable, Sequence

import numpy as np

from understudy.datasets.reader import Episode
from understudy.evaluation.scores import outcome_name
from understudy.workflows.report.results import driver_name

MAX_EPISODES = 12
MAX_FRAMES, MAX_EPISODE_FRAMES = 600, 250
"""Steps with pictures. With two pictures a step, that is about 8 MB in all."""
MAX_POINTS, MAX_EPISODE_POINTS = 8_000, 2_000
"""Steps on the charts of continuous episodes. The model is run on each."""


@dataclass(frozen=True)
class Sample:
    """Some of an episode's steps, by their places in it."""

    episode: Episode
    points: frozenset[int]
    """Those that are shown to the model."""
    frames: frozenset[int]
    """Those of the points that are shown with their pictures."""


def choose_samples(episodes: Sequence[Episode], is_seen: Callable[[Episode], bool]) -> list[Sample]:
    """Return as many as fit, taking turns among drivers and outcomes, with unseen ones first.

    Named steps are shown from the start with none left out. Continuous driving is sampled evenly.
    """
    kinds = defaultdict(list)
    for episode in sorted((each for each in episodes if each.length), key=is_seen):
        header = episode.header
        kinds[header.simulated, driver_name(header), outcome_name(episode.result)].append(episode)
    in_turn = list(filter(None, chain.from_iterable(zip_longest(*kinds.values()))))
    if episodes[0].header.settings.task.action_space:
        return _spread(in_turn[:MAX_EPISODES])
    samples: list[Sample] = []
    room = MAX_FRAMES
    for episode in in_turn:
        steps = frozenset(range(min(episode.length, MAX_EPISODE_FRAMES)))
        if len(steps) <= room and len(samples) < MAX_EPISODES:
            samples.append(Sample(episode, steps, steps))
            room -= len(steps)
    return samples


def _spread(episodes: Sequence[Episode]) -> list[Sample]:
    point_counts = _share([min(each.length, MAX_EPISODE_POINTS) for each in episodes], MAX_POINTS)
    frame_counts = _share([min(count, MAX_EPISODE_FRAMES) for count in point_counts], MAX_FRAMES)
    samples = []
    for episode, point_count, frame_count in zip(episodes, point_counts, frame_counts):
        points = _evenly(episode.length, point_count)
        frames = points[_evenly(point_count, frame_count)]
        samples.append(Sample(episode, frozenset(points.tolist()), frozenset(frames.tolist())))
    return samples


def _share(wanted: Sequence[int], room: int) -> list[int]:
    """Divide room equally, and pass on what the small ones do not need."""
    given = list(wanted)
    for done, index in enumerate(np.argsort(wanted, kind="stable")):
        given[index] = min(wanted[index], room // (len(wanted) - done))
        room -= given[index]
    return given


def _evenly(length: int, count: int) -> np.ndarray:
    return np.linspace(0, length - 1, count).round().astype(int)
