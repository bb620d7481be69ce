"""Other tools' bags: ROS 1 files, whole or split, and ROS 2 folders."""

from __future__ import annotations

from collections import Counter
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Container, Iterable, Iterator, NamedTuple

from rosbags import rosbag1, rosbag2

from understudy.config.topics import rooted
from understudy.datasets.disk import ACTIVE, BAG
from understudy.errors import UnderstudyError
from understudy.importing import convert

SPLIT_PAUSE = 1.0
"""A bag that begins within this many seconds of another's end continues it."""
METADATA = "metadata.yaml"


class Topic(NamedTuple):
    """A topic's type, as `sensor_msgs/msg/Image`, and how many messages it has."""

    type: str
    size: int


class Record(NamedTuple):
    """One message, still as bytes."""

    bag: Bag
    topic: str
    arrival: float
    """Seconds on the recorder's clock."""
    raw: bytes

    def decode(self) -> Any:
        """Return the message, which must be of a standard type."""
        decode = convert.from_ros2 if self.bag.path.is_dir() else convert.from_ros1
        try:
            return decode(self.raw, self.bag.topics[self.topic].type)
        except Exception:  # on damaged bytes, rosbags raises errors of nearly every kind
            raise UnderstudyError(
                f"{self.bag.path}: a message on {self.topic} is damaged"
            ) from None


@dataclass(frozen=True, eq=False)
class Bag:
    """What a bag's index says of it."""

    path: Path
    start: float
    end: float
    topics: dict[str, Topic]

    @classmethod
    def open(cls, path: Path) -> Bag:
        """Read the index."""
        with _reading(path) as reader:
            # `rosbag record cmd_vel` stores the name as it was typed.
            sizes: Counter[str] = Counter()
            for connection in reader.connections:
                sizes[rooted(connection.topic)] += connection.msgcount
            types = {rooted(each.topic): each.msgtype for each in reader.connections}
            topics = {name: Topic(types[name], size) for name, size in sizes.items() if size}
            start, end = reader.start_time / 1e9, reader.end_time / 1e9
        if not topics:
            raise UnderstudyError(f"{path}: the bag holds no messages")
        return cls(path, start, end, topics)

    def records(self, topics: Container[str]) -> Iterator[Record]:
        """Yield these topics' messages in order of arrival, loading one chunk at a time."""
        if any(topic in topics for topic in self.topics):
            with _reading(self.path) as reader:
                wanted = [each for each in reader.connections if rooted(each.topic) in topics]
                for connection, arrival, raw in reader.messages(wanted):
                    yield Record(self, rooted(connection.topic), arrival / 1e9, raw)


@dataclass(frozen=True)
class Recording:
    """One run of a recorder: a bag, or the parts that it was split into."""

    bags: tuple[Bag, ...]

    def __str__(self) -> str:
        more = len(self.bags) - 1
        return f"{self.bags[0].path}" + (f" (and {more} more)" if more else "")

    @property
    def start(self) -> float:
        """When the first message arrived."""
        return self.bags[0].start

    @property
    def types(self) -> dict[str, str]:
        """Each topic's type, by its ROS 1 name: `sensor_msgs/Image`."""
        topics = (each for bag in self.bags for each in bag.topics.items())
        return {name: topic.type.replace("/msg/", "/") for name, topic in topics}

    @property
    def tf_topics(self) -> set[str]:
        """The topics that hold transforms."""
        topics = (each for bag in self.bags for each in bag.topics.items())
        return {name for name, topic in topics if topic.type in convert.TF_TYPES}

    def records(self, topics: Container[str]) -> Iterator[Record]:
        """Yield these topics' messages in order of arrival."""
        for bag in self.bags:
            yield from bag.records(topics)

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


def find_recordings(paths: Iterable[Path], out: Path | None = None) -> list[Recording]:
    """Open these bags, and those in these folders, and put split ones back together.

    `out`, where the episodes go, is passed over if it lies inside one of the folders.
    """
    files = {file.resolve(): file for path in paths for file in _bags_at(path, out)}
    groups: list[list[Bag]] = []
    for bag in sorted(map(Bag.open, files.values()), key=lambda bag: (bag.start, bag.path)):
        before = next((group for group in groups if _continues(bag, group[-1])), None)
        if before:
            before.append(bag)
        else:
            groups.append([bag])
    return [Recording(tuple(group)) for group in groups]


def _continues(bag: Bag, before: Bag) -> bool:
    return bag.start > before.start and abs(bag.start - before.end) <= SPLIT_PAUSE


def _bags_at(path: Path, out: Path | None) -> list[Path]:
    if not path.exists():
        raise UnderstudyError(f"{path}: no such bag")
    if path.name == METADATA or path.suffix in (".db3", ".mcap"):
        if not (path.parent / METADATA).is_file():
            raise UnderstudyError(f"{path}: no {METADATA} beside it; `ros2 bag reindex` makes one")
        return [path.parent]
    found = list(_bags_under(path, {out.resolve()} if out else set())) if path.is_dir() else [path]
    if not found:
        raise UnderstudyError(f"{path}: the folder holds no bags")
    for bag in found:
        if bag.name.endswith(ACTIVE):
            raise UnderstudyError(
                f"{bag}: an unfinished recording; once its recorder has stopped, "
                f"run `rosbag reindex` on it and rename it to end in {BAG}"
            )
    return found


def _bags_under(folder: Path, passed: set[Path]) -> Iterator[Path]:
    """Yield the bags at any depth, entering no folder that is hidden or in `passed`."""
    passed.add(folder.resolve())
    if (folder / METADATA).is_file():
        yield folder
        return
    for path in sorted(each for each in folder.iterdir() if not each.name.startswith(".")):
        if not path.is_dir():
            yield from [path] if path.name.endswith((BAG, ACTIVE)) else []
        elif path.resolve() not in passed:
            yield from _bags_under(path, passed)


@contextmanager
def _reading(path: Path) -> Iterator[Any]:
    try:
        with rosbag2.Reader(path) if path.is_dir() else rosbag1.Reader(path) as reader:
            yield reader
    except PermissionError:
        raise
    except Exception as error:  # as in `Record.decode`
        cause = " ".join(str(error).split())[:200].rstrip(".")
        mend = "`ros2 bag reindex`" if path.is_dir() else "`rosbag reindex` on a copy"
        raise UnderstudyError(
            f"{path}: not a readable bag ({cause}); if its recording was cut short, try {mend}"
        ) from None
