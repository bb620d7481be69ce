"""Reading an episode from its bag."""

from __future__ import annotations

import hashlib
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Iterator

from understudy.datasets import layout
from understudy.datasets.bag_format import MAGIC, ContentError, starts_as_bag
from understudy.datasets.bag_reader import BagReader, FramingError
from understudy.datasets.disk import explained, is_live, is_unfinished
from understudy.datasets.edits import EditedStep
from understudy.datasets.layout import Closing, Digest, StepRecord
from understudy.datasets.message_types import VersionError
from understudy.datasets.review import Review, ReviewFile, find_review, identity_of
from understudy.episode import EpisodeHeader, EpisodeResult, Step
from understudy.errors import UnderstudyError

TRY_REPAIR = "`understudy repair` on its folder recovers the finished steps"
MARKED = "marked"
"""The tag of an episode in which a difficult moment is marked."""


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
    recorded_digest: str
    """Names the bag's content: copies of an episode share it."""
    identity: str
    """Names the run: copies share it, and so does what repair makes of one."""
    format: int
    review_file: Path | None = None
    corrections_only: bool = False
    """Whether the steps of its usual driver are read without their labels."""

    @property
    def digest(self) -> str:
        """Names the steps as they are read, so it changes with every edit of a label."""
        if not (self.review.edits or self.corrections_only):
            return self.recorded_digest
        edits = self.review.model_dump_json(include={"edits"})
        content = f"{self.recorded_digest} {edits} {self.corrections_only}"
        return hashlib.sha256(content.encode()).hexdigest()

    @property
    def tags(self) -> tuple[str, ...]:
        """The recorded tags, after any that the user added or removed."""
        review = self.review
        tags = (*self.header.tags, *review.tags, *([MARKED] if review.marks else []))
        return tuple(dict.fromkeys(tag for tag in tags if tag not in review.removed_tags))

    @property
    def result(self) -> EpisodeResult:
        """How the episode turned out, after any relabel."""
        recorded = self.recorded_result
        return replace(recorded, outcome=self.review.outcome or recorded.outcome)

    @property
    def excluded(self) -> bool:
        """Whether the user has kept this episode out of training."""
        return self.review.excluded

    def with_review(self, file: ReviewFile) -> Episode:
        """Return this episode under a review."""
        return replace(self, review=file.review, review_file=file.path)

    def steps(self) -> Iterator[Step]:
        """Yield the steps, with their labels as edited, loading one at a time."""
        with _reading(self.path) as bag:
            yield from map(self._edited, layout.unpack(bag.messages(), self.format))

    def records(self) -> Iterator[StepRecord]:
        """Yield each step's record as it was written, without loading any sensor message."""
        with _reading(self.path) as bag:
            for message in bag.messages({layout.STEP}):
                yield layout.read_record(message, self.format)

    def outline(self) -> Iterator[Step]:
        """Yield the steps with no readings: a cheap way to labels, actions and proposals."""
        return (self._edited(record.step({})) for record in self.records())

    def _edited(self, step: Step) -> Step:
        if self.corrections_only and step.driver == self.header.driver:
            step = replace(step, proposals=())
        edit = self.review.edit_of(step.snapshot.id.step)
        if edit is None:
            return step
        return EditedStep(**vars(step), replacement=edit.choice(self.header.settings))


def open_episode(path: Path | str) -> Episode:
    """Read an episode's header and ending, and check all of it but the sensor messages."""
    path = Path(path)
    _refuse_other_files(path)
    with _reading(path) as bag:
        topics = bag.topics()
        if topics and not topics & {layout.HEADER, layout.ENDING}:
            raise ForeignBagError(
                f"{path}: a ROS bag, but not an episode; `understudy import` makes episodes of it"
            )
        messages = bag.messages({layout.HEADER, layout.STEP, layout.ENDING})
        opening = next(messages, None)
        if opening is None or opening.topic != layout.HEADER:
            raise ContentError("it has no header")
        header, format = layout.read_header(opening)
        digest, length, closing = Digest(opening), 0, None
        for message in messages:
            if message.topic == layout.ENDING:
                closing = Closing.parse(message, format)
            else:
                digest.add(message)
                length += 1
        if closing is None:
            raise ContentError("it has no ending")
        if closing != digest.closing(closing.ending):
            raise ContentError("its records fail their checksum")
    identity = identity_of(opening)
    episode = Episode(
        path, header, closing.ending, Review(), length, closing.digest, identity, format
    )
    found = find_review(path, identity, header.name)
    return episode.with_review(found) if found else episode


def verify(episode: Episode) -> None:
    """Raise DamagedError unless every message is whole, and other tools can find it."""
    with _reading(episode.path) as bag:
        bag.check_index()
        layout.check_steps(bag.messages(), episode.format)


def _refuse_other_files(path: Path) -> None:
    with explained(path):
        if not path.is_file():
            cause = "a folder, not an episode" if path.is_dir() else "no such episode"
            raise UnderstudyError(f"{path}: {cause}")
        if is_unfinished(path):
            if is_live(path):
                raise UnderstudyError(f"{path}: still being recorded")
            raise DamagedError(f"{path}: the recording was interrupted; {TRY_REPAIR}")
        with path.open("rb") as file:
            start = file.read(len(MAGIC))
    if not start:
        raise DamagedError(f"{path}: the file is empty; `understudy repair` sets it aside")
    if not starts_as_bag(start):
        raise UnderstudyError(f"{path}: not a ROS 1 bag")
    if start != MAGIC:
        raise DamagedError(f"{path}: {FramingError()}; {TRY_REPAIR}")


@contextmanager
def _reading(path: Path) -> Iterator[BagReader]:
    try:
        with explained(path), path.open("rb") as file:
            yield BagReader(file)
    except VersionError as error:
        raise VersionError(f"{path}: {error}") from None
    except FramingError as error:
        raise DamagedError(f"{path}: {error}; {TRY_REPAIR}") from None
    except ContentError as error:
        raise DamagedError(f"{path}: damaged ({error}); {TRY_REPAIR}") from None
