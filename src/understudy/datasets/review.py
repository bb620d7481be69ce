"""Second thoughts about an episode, kept in a file beside its bag, which never changes."""

from __future__ import annotations

from pathlib import Path

from pydantic import ValidationError

from understudy.config.section import Section, describe
from understudy.datasets.disk import explained
from understudy.errors import UnderstudyError
from understudy.files import atomic, refuse_oversized
from understudy.messages import Outcome

MAX_BYTES = 1_000_000


class Review(Section):
    """The content of `NAME.review.json`."""

    outcome: Outcome | None = None
    """Stands in for the recorded outcome."""
    excluded: bool = False
    note: str = ""


def review_path(bag: Path) -> Path:
    """Return where a bag's review is kept."""
    return bag.with_suffix(".review.json")


def read_review(bag: Path) -> Review:
    """Return a bag's review, which is empty if it has none."""
    path = review_path(bag.resolve())
    if not path.exists():
        return Review()
    refuse_oversized(path, MAX_BYTES, "review")
    try:
        with explained(path):
            return Review.model_validate_json(path.read_text("utf-8-sig", errors="replace"))
    except ValidationError as error:
        raise UnderstudyError(f"{path}: {describe(error)}") from None


def revise_review(bag: Path, **changes: object) -> None:
    """Change some keys of a bag's review."""
    path = review_path(bag.resolve())
    try:
        review = Review.model_validate({**read_review(bag).model_dump(), **changes})
    except ValidationError as error:
        raise UnderstudyError(f"{bag}: {describe(error)}") from None
    with explained(path), atomic(path) as scratch:
        scratch.write_text(review.model_dump_json(indent=2) + "\n", "utf-8")
