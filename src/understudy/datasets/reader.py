"""Reading an episode from its bag."""

from __future__ import annotations

from collections import Counter, defaultdict
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Iterator

from rosbags.rosbag1 import Reader
from rosbags.rosbag1.reader import IndexData

from understudy.datasets import layout
from understudy.datasets.disk import ACTIVE, explained, is_live
from understudy.datasets.layout import (
    Closing,
    ContentError,
    Digest,
    Message,
    StepRecord,
    VersionError,
)
from understudy.datasets.review import Review, read_review
from understudy.episode import EpisodeHeader, EpisodeResult, Step
from understudy.errors import UnderstudyError

MAGIC = b"#ROSBAG V2.0\n"
TRY_REPAIR = "`understudy repair` on its folder recovers the finished steps"


class ForeignBagError(UnderstudyError):
    """A sound bag that holds no episode."""


class DamagedError(UnderstudyError):
    """A file that repair should look at."""


@dataclass(frozen=True)
class Episode:
    """A finished episode. It holds no open file, so it can be sent to a worker process."""

    path: Path
    header: EpisodeHeader
    recorded_result: EpisodeResult
    review: Review
    length: int
    """How many steps `steps` yields, those without an action among them."""
    digest: str
    """Names the content: copies of an episode share it."""
    stale_index: bool = False
    """Whether the index has stale entries, which mislead other tools until repair rebuilds it."""

    @property
    def result(self) -> EpisodeResult:
        """How the episode turned out, after any relabel."""
        recorded = self.recorded_result
        return replace(recorded, outcome=self.review.outcome or recorded.outcome)

    @property
    def excluded(self) -> bool:
        """Whether the user has kept this episode out of training."""
        return self.review.excluded

    def steps(self) -> Iterator[Step]:
        """Yield the steps as they were written, loading one at a time."""
        with _reading(self.path) as bag:
            yield from layout.unpack(_messages(bag))

    def records(self) -> Iterator[StepRecord]:
        """Yield each step's record, without loading any sensor message."""
        with _reading(self.path) as bag:
            yield from map(StepRecord.parse, _messages(bag, layout.STEP))

    def outline(self) -> Iterator[Step]:
        """Yield the steps with no readings: a cheap way to labels, actions and proposals."""
        return (record.step({}) for record in self.records())


def open_episode(path: Path | str) -> Episode:
    """Read an episode's header and ending, and check all of it but the sensor messages."""
    path = Path(path)
    _refuse_other_files(path)
    with _reading(path) as bag:
        if not bag.connections:
            raise ContentError("it lists no messages")
        opening = next(_messages(bag, layout.HEADER), None)
        if opening is None:
            raise ForeignBagError(
                f"{path}: a ROS bag, but not an episode; `understudy import` makes episodes of it"
            )
        header = layout.read_header(opening)
        if not bag.stale_index:
            _check_index(bag)
        last = next(_messages(bag, layout.ENDING), None)
        if last is None:
            raise ContentError("it has no ending")
        closing = Closing.parse(last)
        digest, length = Digest(), 0
        digest.add(opening)
        for record in _messages(bag, layout.STEP):
            digest.add(record)
            length += 1
        if closing != digest.closing(closing.ending):
            raise ContentError("its records fail their checksum")
    review = read_review(path)
    return Episode(path, header, closing.ending, review, length, closing.digest, bag.stale_index)


def starts_as_bag(start: bytes) -> bool:
    """Whether a file's first bytes are a bag's, allowing for a cut or zeros from any point on."""
    return MAGIC.startswith(start.rstrip(b"\0"))


def _refuse_other_files(path: Path) -> None:
    with explained(path):
        if not path.is_file():
            cause = "a folder, not an episode" if path.is_dir() else "no such episode"
            raise UnderstudyError(f"{path}: {cause}")
        if path.name.endswith(ACTIVE):
            if is_live(path):
                raise UnderstudyError(f"{path}: still being recorded")
            raise DamagedError(f"{path}: the recording was interrupted; {TRY_REPAIR}")
        with path.open("rb") as file:
            start = file.read(len(MAGIC))
    if not start:
        raise DamagedError(f"{path}: the file is empty; `understudy repair` sets it aside")
    if not starts_as_bag(start):
        raise UnderstudyError(f"{path}: not a ROS 1 bag")


class _Bag(Reader):
    """A reader that leaves out stale index entries: those older than the chunk they point into.

    Where a step's sensor messages passed 1 MiB, version 0.1.0 listed earlier steps' records again
    in the index of that step's record. The messages themselves are whole.
    """

    stale_index = False

    def read_index_data(self, pos: int, indexes: dict[int, list[IndexData]]) -> None:
        """Add one index record of the chunk at byte `pos` to `indexes`."""
        listed: dict[int, list[IndexData]] = defaultdict(list)
        super().read_index_data(pos, listed)
        for connection, entries in listed.items():
            own = [entry for entry in entries if entry.time >= self._chunk_starts[pos]]
            self.stale_index |= len(own) < len(entries)
            indexes[connection] += own

    @cached_property
    def _chunk_starts(self) -> dict[int, int]:
        return {chunk.pos: chunk.start_time for chunk in self.chunk_infos}


@contextmanager
def _reading(path: Path) -> Iterator[_Bag]:
    try:
        with _Bag(path) as bag:
            yield bag
    except ForeignBagError:
        raise
    except VersionError as error:
        raise VersionError(f"{path}: {error}") from None
    except ContentError as error:
        raise DamagedError(f"{path}: damaged ({error}); {TRY_REPAIR}") from None
    except Exception as error:  # on damaged bytes, rosbags raises errors of nearly every kind
        if not path.is_file():
            raise UnderstudyError(f"{path}: no such episode") from None
        raise DamagedError(f"{path}: the bag is cut short or damaged; {TRY_REPAIR}") from error


def _check_index(bag: Reader) -> None:
    """rosbags ignores the counts at the very end of a bag, but stock rosbag relies on them."""
    listed: Counter[int] = Counter()
    for chunk in bag.chunk_infos:
        listed.update(chunk.connection_counts)
    if listed != {each.id: each.msgcount for each in bag.connections}:
        raise ContentError("its index does not match its messages")


def _messages(bag: Reader, topic: str = "") -> Iterator[Message]:
    """Yield one topic's messages, or all of them."""
    connections = [each for each in bag.connections if topic in ("", each.topic)]
    if connections:  # rosbags takes none to mean all
        for connection, _, data in bag.messages(connections):
            yield Message(connection.topic, connection.msgtype, data)
