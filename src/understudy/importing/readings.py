"""What the robot saw just before a moment: choosing the messages, then fetching them."""

from __future__ import annotations

from typing import Any, Iterator

import numpy as np

from understudy.config import Settings
from understudy.errors import UnderstudyError
from understudy.importing.bags import Recording
from understudy.importing.clock import Span
from understudy.importing.index import Index
from understudy.importing.topics import Streams
from understudy.importing.transforms import Transforms
from understudy.messages import Reading
from understudy.perception.geometry import mount_matrix

MAX_AGE = 0.5
"""Seconds by which a message may precede the action that it is paired with."""


def ordinals_at(times: np.ndarray, span: Span, streams: Streams) -> np.ndarray:
    """Return N×S: each stream's last message before each time, or -1 if it had gone stale."""
    ordinals = np.full((len(times), len(streams.topics)), -1)
    for column, topic in enumerate(streams.topics.values()):
        if len(track := span.tracks[topic]):
            rows = track.latest(times)
            fresh = (rows >= 0) & (times - track.times[rows] <= MAX_AGE)
            ordinals[fresh, column] = track.ordinals[rows[fresh]]
    return ordinals


def drop_unplaced(recording: Recording, settings: Settings, streams: Streams, index: Index) -> None:
    """Leave out the streams that lack a pose and need one, or raise if the task needs them."""
    for stream in list(streams.topics):
        try:
            if settings.robot.streams[stream].mount is None:
                index.transforms.pose(streams.frames[stream], settings.robot.base_frame)
                streams.in_tf.add(stream)
        except UnderstudyError as error:
            if settings.needs_pose(stream):
                streams.leave_out(stream, str(error), recording)
    streams.in_tf.discard("odometry")  # Its messages are already about the base.


def fetch(
    recording: Recording, ordinals: np.ndarray, streams: Streams, settings: Settings, index: Index
) -> Iterator[dict[str, Reading]]:
    """Yield the readings of each row of ordinals, keeping a message only until its last use."""
    robot = settings.robot
    uses = {
        stream: np.bincount(column[column >= 0], minlength=recording.size({topic}))
        for (stream, topic), column in zip(streams.topics.items(), ordinals.T)
    }
    mounts = {name: _mount(settings, name) for name in streams.topics}
    transforms: Transforms = index.transforms.copy()
    infos: dict[str, Any] = recording.firsts(streams.infos.values())
    tf = recording.tf_topics if streams.in_tf else set()
    records = recording.records({*streams.topics.values(), *infos, *tf})
    seen = dict.fromkeys(streams.topics, 0)
    held: dict[tuple[str, int], Reading] = {}
    for row in ordinals:
        wanted = [key for key in zip(streams.topics, row.tolist()) if key[1] >= 0]
        while not all(key in held for key in wanted):
            record = next(records)
            if record.topic in tf:
                transforms.add(record.decode())
            elif record.topic in infos:
                infos[record.topic] = record.decode()
            for stream, topic in streams.topics.items():
                if topic != record.topic:
                    continue
                if uses[stream][seen[stream]]:
                    pose = mounts[stream]
                    if stream in streams.in_tf:
                        pose = transforms.pose(streams.frames[stream], robot.base_frame)
                    info = infos.get(streams.infos.get(stream, ""))
                    held[stream, seen[stream]] = Reading(record.decode(), pose, info)
                seen[stream] += 1
        yield {stream: held[stream, ordinal] for stream, ordinal in wanted}
        for stream, ordinal in wanted:
            uses[stream][ordinal] -= 1
            if not uses[stream][ordinal]:
                del held[stream, ordinal]


def _mount(settings: Settings, stream: str) -> np.ndarray:
    mount = settings.robot.streams[stream].mount
    return np.eye(4) if mount is None else mount_matrix(mount)
