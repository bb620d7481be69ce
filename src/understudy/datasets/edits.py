"""Changes to the labels of recorded steps. What the robot saw and did is never changed."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Iterable, Iterator

from pydantic import NonNegativeInt, model_validator

from understudy.config import Settings
from understudy.config.section import Section
from understudy.episode import Step
from understudy.messages import Choice


class Edit(Section):
    """A new label for the steps numbered from `first` to `last`, both included."""

    first: NonNegativeInt
    last: NonNegativeInt
    label: str | tuple[float, ...] | None
    """A named action, or a value for each axis. None drops the steps."""

    @model_validator(mode="after")
    def _forwards(self) -> Edit:
        if self.last < self.first:
            raise ValueError(f"its last step, {self.last}, comes before its first, {self.first}")
        return self

    def choice(self, settings: Settings) -> Choice | None:
        """Return the label as a demonstrator would have chosen it."""
        if isinstance(self.label, tuple):
            return Choice(settings.task.action_type, values=self.label)
        return Choice(self.label) if self.label else None

    def __str__(self) -> str:
        steps = name_steps(self.first, self.last)
        if self.label is None:
            return f"{steps} dropped"
        return f"{steps} relabelled {spell_label(self.label)}"


@dataclass(frozen=True)
class EditedStep(Step):
    """A recorded step whose label the user has replaced or dropped."""

    replacement: Choice | None = None

    @property
    def demonstration(self) -> Choice | None:
        return self.replacement


def with_edit(edits: Iterable[Edit], new: Edit) -> tuple[Edit, ...]:
    """Return the edits in order, with `new` in place of any on its steps."""
    joined: list[Edit] = []
    for edit in sorted((*without(edits, new.first, new.last), new), key=lambda each: each.first):
        if joined and (joined[-1].last + 1, joined[-1].label) == (edit.first, edit.label):
            joined[-1] = Edit(first=joined[-1].first, last=edit.last, label=edit.label)
        else:
            joined.append(edit)
    return tuple(joined)


def without(edits: Iterable[Edit], first: int, last: int) -> Iterator[Edit]:
    """Yield what is left of the edits when the steps from `first` to `last` are restored."""
    for edit in edits:
        if edit.first < first:
            yield Edit(first=edit.first, last=min(edit.last, first - 1), label=edit.label)
        if edit.last > last:
            yield Edit(first=max(edit.first, last + 1), last=edit.last, label=edit.label)


def name_steps(first: int, last: int) -> str:
    """Return a stretch of steps in words."""
    return f"step {first}" if first == last else f"steps {first} to {last}"


def spell_label(label: str | tuple[float, ...]) -> str:
    """Return a label as `understudy edit --label` takes it."""
    return label if isinstance(label, str) else ",".join(f"{value:g}" for value in label)
