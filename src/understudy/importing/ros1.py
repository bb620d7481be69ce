"""A ROS 1 bag."""

from __future__ import annotations

from bisect import bisect_right
from collections import defaultdict
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Container, Iterator

from rosbags.rosbag1 import Reader

from understudy.config.topics import rooted
from understudy.errors import UnderstudyError
from understudy.importing import convert
from understudy.importing.source import Record, Source, Timeline, cause_of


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
        topic = record.topic
        return convert.from_ros1(record.raw, self.topics[topic].type, self._definitions[topic])


@contextmanager
def _reading(path: Path) -> Iterator[Any]:
    try:
        with Reader(path) as reader:
            yield reader
    except PermissionError:
        raise
    except Exception as error:  # as in `Record.decode`
        with path.open("rb") as file:
            is_bag = file.read(7) == b"#ROSBAG"
        advice = (
            "if its recording was cut short, try `rosbag reindex` on a copy"
            if is_bag
            else "give ROS 1 bags, ROS 2 bags, Donkeycar tubs or folders of them, unpacked"
        )
        raise UnderstudyError(f"{path}: not a readable bag ({cause_of(error)}); {advice}") from None
