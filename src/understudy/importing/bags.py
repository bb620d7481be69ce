"""Finding bags and tubs, and putting together the files that make one recording."""

from __future__ import annotations

import heapq
import itertools
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Collection, Iterable, Iterator

from understudy.config.topics import IMAGES
from understudy.datasets.disk import ACTIVE, BAG
from understudy.errors import UnderstudyError
from understudy.importing import ros2, tubs
from understudy.importing.commands import JOY, VELOCITIES
from understudy.importing.convert import TF_TYPES
from understudy.importing.ros1 import Ros1Bag
from understudy.importing.source import Record, Source

SPLIT_PAUSE = 1.0
"""A bag that begins within this many seconds of another's end continues it."""
METADATA = "metadata.yaml"
SENSING = (*IMAGES, "sensor_msgs/PointCloud2", "sensor_msgs/LaserScan")
DRIVING = (*VELOCITIES, JOY)


@dataclass(frozen=True)
class Recording:
    """What was recorded of one robot at one time."""

    recorders: tuple[tuple[Source, ...], ...]
    """For each recorder that ran, its file or the parts that it was split into."""

    def __str__(self) -> str:
        more = len(self.sources) - 1
        return f"{self.sources[0]}" + (f" (and {more} more)" if more else "")

    @cached_property
    def sources(self) -> list[Source]:
        """Every file."""
        return [source for parts in self.recorders for source in parts]

    @property
    def start(self) -> float:
        """When the first message arrived."""
        return min(source.start for source in self.sources)

    @property
    def end(self) -> float:
        """When the last message arrived."""
        return max(source.end for source in self.sources)

    @property
    def is_tub(self) -> bool:
        """Whether Donkeycar recorded it, so that its commands have no units."""
        return isinstance(self.sources[0], tubs.Session)

    @cached_property
    def types(self) -> dict[str, str]:
        """Each topic's type, such as `sensor_msgs/Image`."""
        return {name: topic.type for each in self.sources for name, topic in each.topics.items()}

    @property
    def tf_topics(self) -> set[str]:
        """The topics that hold transforms."""
        return set(self.of_type(*TF_TYPES))

    @contextmanager
    def named_in_errors(self) -> Iterator[None]:
        """Say which recording an error is about."""
        try:
            yield
        except UnderstudyError as error:
            raise UnderstudyError(f"{self}: {error}") from None

    def of_type(self, *types: str) -> list[str]:
        """Return the topics of these types."""
        return sorted(topic for topic, name in self.types.items() if name in types)

    def size(self, topics: Collection[str]) -> int:
        """Return the number of messages on these topics."""
        every = (each for source in self.sources for each in source.topics.items())
        return sum(topic.size for name, topic in every if name in topics)

    def records(self, topics: Collection[str]) -> Iterator[Record]:
        """Yield these topics' messages in order of arrival."""
        streams = (_records(parts, topics) for parts in self.recorders)
        return iter(heapq.merge(*streams, key=lambda record: record.arrival))

    def firsts(self, topics: Iterable[str]) -> dict[str, Any]:
        """Return the first message of each of these topics."""
        waiting, found = set(topics), {}
        for record in self.records(frozenset(waiting)):
            if record.topic in waiting:
                waiting.remove(record.topic)
                found[record.topic] = record.decode()
            if not waiting:
                break
        return found


def _records(parts: Iterable[Source], topics: Collection[str]) -> Iterator[Record]:
    for source in parts:
        if any(topic in source.topics for topic in topics):
            yield from source.records(topics)


def find_recordings(paths: Iterable[Path], out: Path | None = None) -> list[Recording]:
    """Open these bags and tubs and those in these folders, joining split and simultaneous bags.

    `out`, where the episodes go, is passed over if it lies inside one of the folders.
    """
    files = {file.resolve(): file for path in paths for file in _found_at(path, out)}
    sessions = [each for path in files.values() if path.is_dir() for each in tubs.open_tub(path)]
    bags = [_open(path) for path in files.values() if not path.is_dir()]
    # A ROS 2 recorder that splits its output may end with an empty file.
    used = {bag.path.parent for bag in bags if bag.topics}
    for bag in bags:
        if not bag.topics and (isinstance(bag, Ros1Bag) or bag.path.parent not in used):
            raise UnderstudyError(f"{bag}: the bag holds no messages")
    recordings = _simultaneous(_unsplit(bag for bag in bags if bag.topics))
    recordings += [Recording(((session,),)) for session in sessions]
    return sorted(recordings, key=lambda recording: recording.start)


def _open(path: Path) -> Source:
    return ros2.open_storage(path) if path.name.lower().endswith(ros2.SUFFIXES) else Ros1Bag(path)


def _unsplit(bags: Iterable[Source]) -> list[Recording]:
    """Put each bag after the one that it continues: of several, the one most like it."""
    chains: list[list[Source]] = []
    for bag in sorted(bags, key=lambda bag: (bag.start, bag.path)):
        shared = [
            len(bag.topics.keys() & last.topics.keys())
            if bag.start > last.start and abs(bag.start - last.end) <= SPLIT_PAUSE
            else 0
            for *_, last in chains
        ]
        if any(shared):
            chains[shared.index(max(shared))].append(bag)
        else:
            chains.append([bag])
    return [Recording((tuple(chain),)) for chain in chains]


def _simultaneous(recordings: list[Recording]) -> list[Recording]:
    """Join a bag that lacks sensors or commands to those that were recorded beside it."""
    groups = {recording: [recording] for recording in recordings}
    for recording in recordings:
        if recording.of_type(*SENSING) and recording.of_type(*DRIVING):
            continue
        partners = [e for e in recordings if _overlap(recording, e) and not _rivals(recording, e)]
        if _any_rivals(partners):  # Simulated runs all begin at time zero.
            folder = recording.sources[0].path.parent
            nearby = [each for each in partners if each.sources[0].path.parent == folder]
            if not nearby or _any_rivals(nearby):
                raise UnderstudyError(
                    f"{recording} may belong with {' or '.join(map(str, partners))}; "
                    "import the bags of one run at a time"
                )
            partners = nearby
        joined = list(dict.fromkeys(e for each in (recording, *partners) for e in groups[each]))
        groups.update(dict.fromkeys(joined, joined))
    distinct = {id(group): sorted(group, key=recordings.index) for group in groups.values()}
    return [Recording(tuple(each.recorders[0] for each in group)) for group in distinct.values()]


def _overlap(one: Recording, other: Recording) -> bool:
    return one is not other and max(one.start, other.start) <= min(one.end, other.end)


def _rivals(one: Recording, other: Recording) -> bool:
    """Whether two recordings give the same sensor or commands at the same time."""
    shared = set(one.of_type(*SENSING, *DRIVING)) & set(other.types)
    return bool(shared) and _overlap(one, other)


def _any_rivals(recordings: list[Recording]) -> bool:
    return any(_rivals(*pair) for pair in itertools.combinations(recordings, 2))


def _found_at(path: Path, out: Path | None) -> list[Path]:
    if not path.exists():
        raise UnderstudyError(f"{path}: no such bag, tub or folder")
    if path.name in (METADATA, tubs.MANIFEST):
        path = path.parent
    found = list(_found_under(path, {out.resolve()} if out else set())) if path.is_dir() else [path]
    if not found:
        raise UnderstudyError(f"{path}: the folder holds no bags or tubs")
    for bag in found:
        if bag.name.lower().endswith(ACTIVE):
            raise UnderstudyError(
                f"{bag}: an unfinished recording; once its recorder has stopped, "
                f"run `rosbag reindex` on it and rename it to end in {BAG}"
            )
    return found


def _found_under(folder: Path, passed: set[Path]) -> Iterator[Path]:
    """Yield the bags and tubs at any depth, entering no folder that is hidden or in `passed`."""
    passed.add(folder.resolve())
    if tubs.is_tub(folder):
        yield folder
    paths = sorted(each for each in folder.iterdir() if not each.name.startswith("."))
    names = {path.name for path in paths}
    files = [
        path
        for path in paths
        if path.name.lower().endswith((BAG, ACTIVE, *ros2.SUFFIXES))
        and not path.is_dir()
        # Playing a compressed bag leaves the plain file beside it.
        and not (path.suffix == ros2.PACKED and path.stem in names)
    ]
    if METADATA in names and not files and b"rosbag2" in (folder / METADATA).read_bytes():
        raise UnderstudyError(f"{folder}: a ROS 2 bag whose .db3 or .mcap files are missing")
    yield from files
    for path in paths:
        if path.is_dir() and path.resolve() not in passed:
            yield from _found_under(path, passed)
