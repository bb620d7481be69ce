"""Reading an edit as the user typed it, and checking it against the episode."""

from __future__ import annotations

import re
from typing import Sequence

from understudy.config import Settings
from understudy.control.viewer import gauges
from understudy.datasets.reader import Episode
from understudy.errors import UnderstudyError, unknown

STEPS = re.compile(r"(\d{0,18}) ?(:?) ?(\d{0,18})", re.ASCII)


def parse_steps(text: str, episode: Episode) -> tuple[int, int]:
    """Return the first and last step of `A`, `A:B`, `A:` or `:B`. Both ends are included."""
    parts = STEPS.fullmatch(" ".join(text.split()))
    if not (parts and (parts[2] or (parts[1] and not parts[3]))):
        raise UnderstudyError(
            f"--steps is a step's number or a stretch, as 12 or 12:20, not {text!r}"
        )
    numbers = [record.id.step for record in episode.records()]
    if not numbers:
        raise UnderstudyError(f"{episode.path} has no steps")
    start, colon, end = parts.groups()
    first = int(start) if start else min(numbers)
    last = int(end) if end else max(numbers) if colon else first
    if not all(min(numbers) <= number <= max(numbers) for number in (first, last)):
        raise UnderstudyError(
            f"--steps {text}: {episode.path} has the steps {min(numbers)} to {max(numbers)}"
        )
    if last < first:
        raise UnderstudyError(f"--steps {text}: the first step comes after the last")
    if not any(first <= number <= last for number in numbers):
        raise UnderstudyError(f"--steps {text}: missing from {episode.path}, which has a gap there")
    return first, last


def parse_label(text: str, settings: Settings) -> str | tuple[float, ...]:
    """Return a named action, or the values in `0.3,-0.1` or `linear=0.3,angular=-0.1`."""
    axes = gauges(settings)
    if not axes:
        if text not in settings.task.actions:
            raise unknown("action", text, settings.task.actions)
        return text
    names = [axis.name for axis in axes]
    values = _values(text, names)
    if len(values) != len(names):
        example = ",".join(f"{name}=0" for name in names)
        raise UnderstudyError(
            f"a label of task {settings.task.name} is a number for each axis, "
            f"as in {example}, not {text!r}"
        )
    for axis, value in zip(axes, values):
        if not axis.low <= value <= axis.high:
            limits = f"{axis.low:g} to {axis.high:g} {axis.unit}".strip()
            raise UnderstudyError(f"{axis.name} must be {limits}, not {value:g}")
    return values


def _values(text: str, names: Sequence[str]) -> tuple[float, ...]:
    """Return nothing if the text is neither all numbers nor a number for each name."""
    words = re.sub(r" ?= ?", "=", text).replace(",", " ").split()
    named = dict(word.partition("=")[::2] for word in words)
    if sorted(named) == sorted(names) and len(words) == len(names):
        words = [named[name] for name in names]
    try:
        return tuple(map(float, words))
    except ValueError:
        return ()
