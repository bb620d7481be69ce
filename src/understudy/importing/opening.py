"""The first moments of any bag, episode or not, as snapshots."""

from __future__ import annotations

from itertools import islice
from pathlib import Path
from typing import Mapping, Sequence

import numpy as np

from understudy.config import Settings
from understudy.datasets.layout import HEADER
from understudy.datasets.reader import open_episode
from understudy.errors import UnderstudyError
from understudy.importing.bags import find_recordings
from understudy.importing.clock import spans
from understudy.importing.index import Progress, build_index
from understudy.importing.readings import drop_unplaced, fetch, ordinals_at
from understudy.importing.topics import Finder
from understudy.messages import Snapshot, StepId
from understudy.sensors import sensor_of


def opening_snapshots(
    path: Path,
    settings: Settings,
    needed: Sequence[str],
    named: Mapping[str, str],
    moments: np.ndarray,
    progress: Progress,
) -> list[Snapshot]:
    """Return a snapshot for each new frame at `moments`, in seconds from the first frame.

    Of an episode, return as many of its first steps.
    """
    recording = find_recordings([path])[0]
    if HEADER in recording.types:
        steps = open_episode(recording.sources[0].path).steps()
        return [step.snapshot for step in islice(steps, len(moments))]

    streams = Finder(recording, settings, named).streams(needed)
    sensors = {t: sensor_of(settings.robot.streams[name]) for name, t in streams.topics.items()}
    index = build_index(recording, sensors, {}, progress)
    drop_unplaced(recording, settings, streams, index)
    span = next(spans(index.tracks, streams.main_topic))
    times = moments + span.tracks[streams.main_topic].times[0]
    ordinals = ordinals_at(times, span, streams)
    rows = np.flatnonzero(ordinals[:, : len(needed)].min(axis=1) >= 0)
    rows = rows[np.unique(ordinals[rows, 0], return_index=True)[1]]
    if not len(rows):
        raise UnderstudyError(
            f"{path}: at no time in its first {moments[-1]:g} s are there fresh messages of "
            + " and ".join(needed)
        )
    readings = fetch(recording, ordinals[rows], streams, settings, index)
    pairs = enumerate(zip(times[rows].tolist(), readings))
    return [Snapshot(StepId(step=step), time, seen) for step, (time, seen) in pairs]
