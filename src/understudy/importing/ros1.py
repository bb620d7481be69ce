"""A ROS 1 bag."""

from __future__ import annotations

import struct
from bisect import bisect_right
from collections import defaultdict
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any, Container, Iterator

from rosbags.rosbag1.reader import Header, IndexData, Reader, RecordType, read_bytes, read_uint32

from understudy import wire
from understudy.config.topics import rooted
from understudy.errors import UnderstudyError
from understudy.importing import convert
from understudy.importing.source import Record, Source, Timeline, cause_of

INDEX_ENTRY = struct.Struct("<III")
"""A message's seconds, nanoseconds and offset in its chunk."""
FORMAT_1 = (b"#ROSRECORD V1", b"#ROSLOG V1")
MISMATCH = "its index does not match its messages"


class Ros1Bag(Source):
    """One file. `rosbag record cmd_vel` stores a name as it was typed, so names are rooted."""

    def __init__(self, path: Path) -> None:
        with _reading(path) as reader:
            connections = {each.id: each for each in reader.connections}
            names = {key: rooted(each.topic) for key, each in connections.items()}
            entries = sorted(
                (entry.chunk_pos, entry.offset, entry.time, key)
                for key, index in reader.indexes.items()
                for entry in index
            )
        timeline = Timeline((names[key], time / 1e9) for _, _, time, key in entries)
        types = {names[key]: convert.ros1_name(each.msgtype) for key, each in connections.items()}
        super().__init__(path, timeline, types)
        # Later versions of rosbags wrap the text.
        self._definitions = {
            names[key]: getattr(each.msgdef, "data", each.msgdef)
            for key, each in connections.items()
        }
        self._checksums = {names[key]: each.digest for key, each in connections.items()}
        self._resets = [entries[place][:2] for place in timeline.shifts if place]

    def records(self, topics: Container[str]) -> Iterator[Record]:
        with _reading(self.path) as reader:
            names = {each.id: rooted(each.topic) for each in reader.connections}
            wanted = [each for each in reader.connections if names[each.id] in topics]
            # The reader merges its indexes by time, so it is given one run's at a time.
            runs: list[dict[int, list[Any]]] = [defaultdict(list) for _ in self.timeline.shifts]
            for each in wanted:
                for entry in reader.indexes[each.id]:
                    run = bisect_right(self._resets, (entry.chunk_pos, entry.offset))
                    runs[run][each.id].append(entry)
            for reader.indexes, shift in zip(runs, self.timeline.shifts.values()):
                for connection, arrival, raw in reader.messages(wanted):
                    yield Record(self, names[connection.id], arrival / 1e9 + shift, raw)

    def decode(self, record: Record) -> Any:
        topic, name = record.topic, self.topics[record.topic].type
        try:
            return convert.from_ros1(record.raw, name, self._definitions[topic])
        except Exception:  # as in `Record.decode`
            if self._checksums[topic] == wire.definition(name)[1]:
                raise
            raise UnderstudyError(
                f"{self}: {topic} has another version of {name} than the one in use; "
                "migrate it with `rosbag fix`, or leave it out with `rosbag filter`"
            ) from None


class _Reader(Reader):
    """Also reads the bags of 2010, in which ROS before 1.1.15 gave each index a wrong length."""

    @cached_property
    def _counts(self) -> dict[int, dict[int, int]]:
        return {chunk.pos: chunk.connection_counts for chunk in self.chunk_infos}

    def read_index_data(self, pos: int, indexes: dict[int, list[IndexData]]) -> None:
        assert self.bio
        header = Header.read(self.bio, RecordType.IDXDATA)
        version, key, count = map(header.get_uint32, ("ver", "conn", "count"))
        length = count * INDEX_ENTRY.size
        if version != 1 or (read_uint32(self.bio) != length and count != self._counts[pos][key]):
            raise ValueError(MISMATCH)
        for seconds, nanoseconds, offset in INDEX_ENTRY.iter_unpack(read_bytes(self.bio, length)):
            indexes[key].append(IndexData(seconds * 10**9 + nanoseconds, pos, offset))


@contextmanager
def _reading(path: Path) -> Iterator[Any]:
    try:
        with _Reader(path) as reader:
            yield reader
    except PermissionError:
        raise
    except Exception as error:  # as in `Record.decode`
        with path.open("rb") as file:
            start = file.read(16)
        cause = MISMATCH if isinstance(error, AssertionError) else cause_of(error)
        if start.startswith(FORMAT_1):
            cause, advice = "it is in ROS's old format 1", "`rosbag fix OLD NEW` updates it"
        elif cause == MISMATCH:  # `rosbag reindex` keeps each chunk's index as it is.
            advice = "restore a backup"
        elif start.startswith(b"#ROSBAG"):
            advice = "if its recording was cut short, try `rosbag reindex` on a copy"
        else:
            advice = "give ROS 1 bags, ROS 2 bags, Donkeycar tubs or folders of them, unpacked"
        raise UnderstudyError(f"{path}: not a readable bag ({cause}); {advice}") from None
