"""Choosing episodes by their tags."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Sequence

from understudy.datasets.reader import Episode
from understudy.errors import UnderstudyError, unknown


@dataclass(frozen=True)
class TagFilter:
    """Passes episodes that have one of the `wanted` tags, if any are given, and none `skipped`."""

    wanted: tuple[str, ...] = ()
    skipped: tuple[str, ...] = ()

    @classmethod
    def of(
        cls, wanted: str | Sequence[str] | None, skipped: str | Sequence[str] | None
    ) -> TagFilter:
        """Return the filter for tags as a user gives them."""
        return cls(split_tags(wanted), split_tags(skipped))

    def select(self, episodes: Sequence[Episode]) -> list[Episode]:
        """Return the episodes that pass. A tag that none has is refused, as a likely typo."""
        known = {tag for episode in episodes for tag in episode.tags}
        for tag in (*self.wanted, *self.skipped):
            if tag not in known:
                raise unknown("tag", tag, sorted(known))
        passed = list(filter(self._passes, episodes))
        if episodes and not passed:
            raise UnderstudyError(f"no episode is left without the tags {', '.join(self.skipped)}")
        return passed

    def _passes(self, episode: Episode) -> bool:
        tags = set(episode.tags)
        return tags.isdisjoint(self.skipped) and not (self.wanted and tags.isdisjoint(self.wanted))


ANY_TAGS = TagFilter()


def split_tags(given: str | Sequence[str] | None) -> tuple[str, ...]:
    """Return the tags in some texts. Commas separate them, as in a launch file's `tags:=`."""
    texts = [given] if isinstance(given, str) else given or ()
    tags = [tag.strip() for text in texts for tag in text.split(",")]
    if not all(tags):  # As from an unset shell variable, which must not select everything.
        raise UnderstudyError("a tag cannot be empty")
    return tuple(dict.fromkeys(tags))
