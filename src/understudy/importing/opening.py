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
from understudy.importing.looks import Look, drop_unplaced, fetch, ground_view
from understudy.importing.survey import Watch, survey
from understudy.importing.topics import Finder
from understudy.messages import Snapshot, StepId


def opening_snapshots(
    path: Path,
    settings: Settings,
    needed: Sequence[str],
    named: Mapping[str, str],
    moments: np.ndarray,
    watch: Watch,
) -> list[Snapshot]:
    """Return a look for each new frame at `moments`, in seconds from the first frame.

    Of an episode, return as many of its first steps.
    """
    recording = find_recordings([path])[0]
    if HEADER in recording.types:
        steps = open_episode(recording.bags[0].path).steps()
        return [step.snapshot for step in islice(steps, len(moments))]

    sources = Finder(recording, settings, named).streams(needed)
    surveyed = survey(recording, sources.topics.values(), {}, watch)
    drop_unplaced(recording, settings.robot, sources, surveyed)
    camera = needed[0]
    span = next(spans(surveyed.tracks, sources.topics[camera]))
    looks: dict[int, Look] = {}
    for moment in moments + span.tracks[sources.topics[camera]].times[0]:
        look = ground_view(moment, span, sources)
        if all(stream in look.ordinals for stream in needed):
            looks.setdefault(look.ordinals[camera], look)
    if not looks:
        raise UnderstudyError(
            f"{path}: at no time in its first {moments[-1]:g} s are there fresh messages of "
            + " and ".join(needed)
        )
    readings = fetch(recording, list(looks.values()), sources, settings.robot, surveyed)
    pairs = enumerate(zip(looks.values(), readings))
    return [Snapshot(StepId(step=step), look.time, seen) for step, (look, seen) in pairs]
