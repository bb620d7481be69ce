"""Edits that the operator makes by key, while an episode is being recorded."""

from __future__ import annotations

from understudy.datasets.edits import Edit, name_steps
from understudy.datasets.review import Review, store_review
from understudy.datasets.writer import EpisodeWriter
from understudy.episode import Step

DROPPED_SECONDS = 5.0
"""Of continuous driving, for one press."""


class LiveEdits:
    """Stores each edit at once, so that it survives a crash as the steps do."""

    def __init__(self, writer: EpisodeWriter, continuous: bool) -> None:
        self._writer, self._continuous = writer, continuous
        self._review = Review()
        self._labelled: list[tuple[int, float]] = []
        """The number and stamp of each recorded step that still has its label."""
        self._next = 0

    def add(self, step: Step) -> None:
        """Take in a step that has been recorded."""
        number = step.snapshot.id.step
        self._next = number + 1
        if step.label and not self._review.edit_of(number):
            self._labelled.append((number, step.snapshot.stamp))

    def drop_last(self, under_way: int | None = None) -> str:
        """Drop the last demonstrated step or seconds that are left, and return what was done.

        A named step that is `under_way` is the last, though it is yet to be recorded.
        """
        if under_way == self._next and not self._review.edit_of(self._next):
            first = last = self._next
        elif self._labelled:
            last, end = self._labelled.pop()
            first = last
            while self._continuous and self._labelled:
                if not 0 <= end - self._labelled[-1][1] < DROPPED_SECONDS:
                    break
                first, _ = self._labelled.pop()
        else:
            return "No demonstrated step is left to drop"
        self._store(self._review.edited(Edit(first=first, last=last, label=None)))
        return f"Dropped {name_steps(first, last)} from training"

    def mark(self) -> str:
        """Mark the present step as a difficult moment, and return what was done."""
        # The frame in hand may never become a step, as when the robot is stopped.
        number = max(self._next - 1, 0) if self._continuous else self._next
        self._store(self._review.marked(number))
        return f"Marked step {number} as difficult"

    def _store(self, review: Review) -> None:
        self._review = review
        store_review(self._writer.path, self._writer.identity, "", lambda _: review)
