"""What the user has changed of an episode, kept in a file beside its bag, which never changes.

A review says inside which episode it is for, so it still applies when either file is renamed.
"""

from __future__ import annotations

import hashlib
import json
from collections import defaultdict
from contextlib import suppress
from functools import lru_cache
from itertools import islice
from pathlib import Path
from typing import Callable, Iterable, NamedTuple, Sequence

from pydantic import NonNegativeInt, ValidationError, field_validator

from understudy.config.section import Section, describe
from understudy.datasets import layout
from understudy.datasets.bag_format import ContentError, Message
from understudy.datasets.bag_reader import BagReader
from understudy.datasets.disk import BAG, explained, naming, stem_of
from understudy.datasets.edits import Edit, with_edit, without
from understudy.errors import UnderstudyError
from understudy.files import atomic, refuse_oversized
from understudy.messages import Outcome

SUFFIX = ".review.json"
MAX_BYTES = 1_000_000
HEADER_WITHIN = 20
"""Messages. Another tool that rewrites a bag may put a few of the first step's before it."""


class Review(Section):
    """What the user has said of an episode."""

    outcome: Outcome | None = None
    """Stands in for the recorded outcome."""
    excluded: bool = False
    note: str = ""
    tags: tuple[str, ...] = ()
    """Added to the recorded ones."""
    removed_tags: tuple[str, ...] = ()
    edits: tuple[Edit, ...] = ()
    """In the order of their steps. No two overlap."""
    marks: tuple[NonNegativeInt, ...] = ()
    """The numbers of the steps that are marked as difficult moments."""

    @field_validator("edits")
    @classmethod
    def _apart(cls, edits: tuple[Edit, ...]) -> tuple[Edit, ...]:
        ordered = sorted(edits, key=lambda edit: edit.first)
        for before, after in zip(ordered, ordered[1:]):
            if after.first <= before.last:
                raise ValueError(f"two edits cover step {after.first}")
        return tuple(ordered)

    def edit_of(self, number: int) -> Edit | None:
        """Return the edit that covers a step."""
        low, high = 0, len(self.edits)
        while low < high:  # bisect has no `key` before Python 3.10.
            middle = (low + high) // 2
            if number < self.edits[middle].first:
                high = middle
            elif number > self.edits[middle].last:
                low = middle + 1
            else:
                return self.edits[middle]
        return None

    def edited(self, edit: Edit) -> Review:
        """Return this with an edit, which replaces any earlier one of its steps."""
        return self.revised(edits=with_edit(self.edits, edit))

    def marked(self, number: int) -> Review:
        """Return this with a step marked."""
        return self.revised(marks=tuple(sorted({*self.marks, number})))

    def restored(self, first: int, last: int) -> Review:
        """Return this with no edit or mark from step `first` to step `last`."""
        marks = tuple(number for number in self.marks if not first <= number <= last)
        return self.revised(edits=tuple(without(self.edits, first, last)), marks=marks)

    def tagged(self, added: Sequence[str], removed: Sequence[str] = ()) -> Review:
        """Return this with some tags added, and others removed, recorded ones too."""
        return self.revised(
            tags=tuple(dict.fromkeys(t for t in (*self.tags, *added) if t not in removed)),
            removed_tags=tuple(sorted({*self.removed_tags, *removed} - set(added))),
        )

    def revised(self, **changes: object) -> Review:
        """Return this with some keys changed."""
        return Review.model_validate({**dict(self), **changes})


class _Stored(Review):
    """The content of a review's file."""

    episode: str | None = None
    """The episode's `identity`. A review without one goes by its file's name."""


class ReviewFile(NamedTuple):
    """A review, and the episode that it is for."""

    path: Path
    review: Review
    identity: str | None


class Reviews:
    """Review files, to be found by their episode and not by their name."""

    def __init__(self, paths: Iterable[Path]) -> None:
        self._identified: dict[str, list[Path]] = defaultdict(list)
        self._named: dict[str, list[Path]] = defaultdict(list)
        for file in map(_read, paths):
            name = file.path.name[: -len(SUFFIX)]
            if file.identity:
                self._identified[file.identity].append(file.path)
            elif not file.path.with_name(name + BAG).exists():
                self._named[name].append(file.path)  # A bag is first named after its episode.

    def find(self, identity: str, name: str) -> list[ReviewFile]:
        """Return the reviews of the episode with this identity and name."""
        paths = [*self._identified.get(identity, ()), *self._named.get(name, ())]
        return [_read(path) for path in paths if path.exists()]


def identity_of(opening: Message) -> str:
    """Return a hash of an episode's header, which neither a copy nor a repair changes."""
    return hashlib.sha256(opening.data).hexdigest()[:32]


def is_review(path: Path) -> bool:
    """Whether a file is named as a review."""
    return path.name.endswith(SUFFIX) and not path.name.startswith(".")


def find_review(bag: Path, identity: str, name: str) -> ReviewFile | None:
    """Return an episode's review: the one named after its bag, or another in that folder."""
    path = _beside(bag.resolve())
    if path.exists() and (file := _read(path)).identity in (None, identity):
        return file
    with explained(path.parent):
        reviews = _reviews_in(path.parent, path.parent.stat().st_mtime_ns)
    return next(iter(reviews.find(identity, name)), None)


def revise_review(bag: Path, **changes: object) -> None:
    """Change some keys of a bag's review."""
    change_review(bag, lambda review: review.revised(**changes))


def change_review(
    bag: Path, change: Callable[[Review], Review], file: Path | None = None
) -> ReviewFile:
    """Store a change to a bag's review, which is in `file` if that was found elsewhere."""
    return store_review(bag, *identify(bag), change, file)


def store_review(
    bag: Path,
    identity: str,
    name: str,
    change: Callable[[Review], Review],
    file: Path | None = None,
) -> ReviewFile:
    """Do as `change_review`, for a bag that may have no header on the disk yet."""
    bag = bag.resolve()
    with explained(bag), naming(bag.parent):  # Or one of two changes at once would be lost.
        old = _read(file) if file else find_review(bag, identity, name)
        try:
            review = change(old.review if old else Review())
        except ValidationError as error:
            raise UnderstudyError(f"{bag}: {describe(error)}") from None
        path = old.path if old else _free_path(bag)
        content = {**review.model_dump(exclude_defaults=True), "episode": identity}
        text = json.dumps(content, indent=2, ensure_ascii=False) + "\n"
        data = text.encode("utf-8", errors="replace")
        if len(data) > MAX_BYTES:
            raise UnderstudyError(f"{path} would pass the limit of {MAX_BYTES / 1e6:g} MB")
        with explained(path), atomic(path) as scratch:
            scratch.write_bytes(data)
    _reviews_in.cache_clear()
    return ReviewFile(path, review, identity)


def move_review(old_bag: Path, bag: Path) -> None:
    """Move a review after its bag, unless the file of that name is another episode's."""
    path = _beside(old_bag)
    if path.exists() and _read(path).identity in (None, identify(bag)[0]):
        path.rename(_free_path(bag))
        _reviews_in.cache_clear()


def _beside(bag: Path) -> Path:
    return bag.with_name(stem_of(bag) + SUFFIX)


def _free_path(bag: Path) -> Path:
    """Return where a new review goes. A renamed bag's review may still have the usual name."""
    path = _beside(bag)
    while path.exists():
        path = path.with_name(f"{path.name[: -len(SUFFIX)]}+{SUFFIX}")
    return path


def identify(bag: Path) -> tuple[str, str]:
    """Return an episode's identity and name, reading no more than its header."""
    with explained(bag), bag.open("rb") as file, suppress(ContentError):
        # A header comes first, so another kind of bag need not be read to its end.
        for message in islice(BagReader(file).messages(), HEADER_WITHIN):
            if message.topic == layout.HEADER:
                return identity_of(message), layout.read_header(message)[0].name
    raise UnderstudyError(f"{bag}: no episode's header can be read in it")


@lru_cache(maxsize=16)
def _reviews_in(folder: Path, modified: int) -> Reviews:
    """A folder is read once while it is unchanged, and not once for each of its episodes."""
    return Reviews(filter(is_review, sorted(folder.iterdir())))


def _read(path: Path) -> ReviewFile:
    refuse_oversized(path, MAX_BYTES, "review")
    try:
        with explained(path):
            stored = _Stored.model_validate_json(path.read_text("utf-8-sig", errors="replace"))
    except ValidationError as error:
        raise UnderstudyError(f"{path}: {describe(error)}") from None
    return ReviewFile(path, Review(**stored.model_dump(exclude={"episode"})), stored.episode)
