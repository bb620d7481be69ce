"""Second thoughts about an episode, kept in a file beside its bag, which never changes.

A review says inside which episode it is for, so it still applies when either file is renamed.
"""

from __future__ import annotations

import hashlib
import json
from collections import defaultdict
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Iterable, NamedTuple

from pydantic import ValidationError

from understudy.config.section import Section, describe
from understudy.datasets import layout
from understudy.datasets.bag_format import ContentError, Message
from understudy.datasets.bag_reader import BagReader
from understudy.datasets.disk import BAG, explained
from understudy.errors import UnderstudyError
from understudy.files import atomic, refuse_oversized
from understudy.messages import Outcome

SUFFIX = ".review.json"
MAX_BYTES = 1_000_000


class Review(Section):
    """What the user has said of an episode."""

    outcome: Outcome | None = None
    """Stands in for the recorded outcome."""
    excluded: bool = False
    note: str = ""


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
    identity, name = _identify(bag)
    old = find_review(bag, identity, name)
    try:
        review = Review.model_validate({**dict(old.review if old else Review()), **changes})
    except ValidationError as error:
        raise UnderstudyError(f"{bag}: {describe(error)}") from None
    path = old.path if old else _free_path(bag.resolve())
    text = json.dumps({**dict(review), "episode": identity}, indent=2, ensure_ascii=False)
    with explained(path), atomic(path) as scratch:
        scratch.write_text(text + "\n", "utf-8")
    _reviews_in.cache_clear()


def move_review(old_bag: Path, bag: Path) -> None:
    """Move a review after its bag, unless the file of that name is another episode's."""
    path = _beside(old_bag)
    if path.exists() and _read(path).identity in (None, _identify(bag)[0]):
        path.rename(_free_path(bag))
        _reviews_in.cache_clear()


def _beside(bag: Path) -> Path:
    return bag.with_suffix(SUFFIX)


def _free_path(bag: Path) -> Path:
    """Return where a new review goes. A renamed bag's review may still have the usual name."""
    path = _beside(bag)
    while path.exists():
        path = path.with_name(f"{path.name[: -len(SUFFIX)]}+{SUFFIX}")
    return path


def _identify(bag: Path) -> tuple[str, str]:
    with explained(bag), bag.open("rb") as file, suppress(ContentError):
        for opening in BagReader(file).messages({layout.HEADER}):
            return identity_of(opening), layout.read_header(opening)[0].name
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
