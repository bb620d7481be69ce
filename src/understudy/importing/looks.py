"""What the robot saw just before a moment: choosing the messages, then fetching them."""

from __future__ import annotations

from collections import Counter
from typing import Any, Iterator, NamedTuple, Sequence

import numpy as np

from understudy.config.robot import Robot
from understudy.errors import UnderstudyError
from understudy.importing.bags import Recording
from understudy.importing.clock import Span
from understudy.importing.survey import Survey
from understudy.importing.topics import Sources
from understudy.importing.transforms import Transforms
from understudy.messages import Reading
from understudy.perception.geometry import mount_matrix

MAX_AGE = 0.5
"""Seconds by which a message may precede the action that it is paired with."""


class Look(NamedTuple):
    """A moment, and for each stream the ordinal of its last message before it."""

    time: float
    ordinals: dict[str, int]


def ground_view(time: float, span: Span, sources: Sources) -> Look:
    """Return the look at `time`, without any stream that had gone stale by then."""
    ordinals = {}
    for stream, topic in sources.topics.items():
        track = span.tracks[topic]
        row = np.searchsorted(track.times, time, side="right") - 1
        if row >= 0 and time - track.times[row] <= MAX_AGE:
            ordinals[stream] = int(track.ordinals[row])
    return Look(float(time), ordinals)


def drop_unplaced(recording: Recording, robot: Robot, sources: Sources, surveyed: Survey) -> None:
    """Leave out the streams whose pose is unknown, or raise if one of them is needed."""
    for stream in list(sources.topics):
        try:
            _pose(stream, robot, sources, surveyed.transforms)
        except UnderstudyError as error:
            sources.leave_out(stream, str(error), recording)


def fetch(
    recording: Recording, looks: Sequence[Look], sources: Sources, robot: Robot, surveyed: Survey
) -> Iterator[dict[str, Reading]]:
    """Yield each look's readings, keeping a message only until its last look is complete."""
    uses = Counter(key for look in looks for key in look.ordinals.items())
    transforms, infos = surveyed.transforms.copy(), recording.firsts(sources.infos.values())
    tf = recording.tf_topics
    records = recording.records({*sources.topics.values(), *infos, *tf})
    seen: Counter[str] = Counter()
    held: dict[tuple[str, int], Reading] = {}
    for look in looks:
        while not all(key in held for key in look.ordinals.items()):
            record = next(records)
            if record.topic in tf:
                transforms.add(record.decode())
            elif record.topic in infos:
                infos[record.topic] = record.decode()
            for stream, topic in sources.topics.items():
                if topic == record.topic and uses[stream, seen[topic]]:
                    info: Any = infos.get(sources.infos.get(stream, ""))
                    pose = _pose(stream, robot, sources, transforms)
                    held[stream, seen[topic]] = Reading(record.decode(), pose, info)
            seen[record.topic] += 1
        yield {stream: held[stream, ordinal] for stream, ordinal in look.ordinals.items()}
        for key in look.ordinals.items():
            uses[key] -= 1
            if not uses[key]:
                del held[key]


def _pose(stream: str, robot: Robot, sources: Sources, transforms: Transforms) -> np.ndarray:
    """Return the 4×4 transform from a stream's frame to the base frame."""
    own = robot.streams[stream]
    if own.mount is not None:
        return mount_matrix(own.mount)
    if own.kind == "odometry":
        return np.eye(4)
    return transforms.pose(sources.frames[stream], robot.base_frame)
