"""Different files that hold one run. It must count once, or validation tests what was learnt."""

from __future__ import annotations

from collections import defaultdict
from pathlib import Path
from typing import Iterable, Iterator

from understudy.config.options import TaskSection
from understudy.config.task import TaskSettings
from understudy.datasets.reader import Episode
from understudy.episode import DIFFICULT, IMPORTED, SOURCE_BAG


def repeats(episodes: Iterable[Episode]) -> dict[Path, str]:
    """Return the episodes that repeat another, each with how. The longest of a kind is kept."""
    kept: dict[tuple[object, ...], list[Episode]] = defaultdict(list)
    found = {}
    for episode in sorted(episodes, key=_precedence):
        origins = list(_origins(episode))
        rivals = (other for origin in origins for other in kept[origin])
        if how := next(filter(None, (_repetition(episode, other) for other in rivals)), ""):
            found[episode.path] = how
        else:
            for origin in origins:
                kept[origin].append(episode)
    return found


def _precedence(episode: Episode) -> tuple[int, bool, str, str]:
    """Of two equally long, an edited one is kept."""
    return -episode.length, not episode.review.edits, episode.header.name, episode.digest


def _origins(episode: Episode) -> Iterator[tuple[object, ...]]:
    """Yield what an episode would share with a repeat of it."""
    header, task = episode.header, episode.header.settings.task
    yield "name", header.name
    if IMPORTED in header.tags:
        yield from (("bag", tag) for tag in header.tags if tag.startswith(SOURCE_BAG))
    elif header.simulated and header.seed is not None:
        yield "scene", header.seed, DIFFICULT in header.tags, _scene(task)


def _scene(task: TaskSettings) -> str:
    """Spell out the sections that describe a simulator, and any whose plug-in is not here."""
    sections = sorted((task.model_extra or {}).items())
    return repr(
        [each for _, each in sections if getattr(type(each), "world", 0) != TaskSection.world]
    )


def _repetition(episode: Episode, kept: Episode) -> str:
    """Return how an episode repeats a longer or equal one of the same origin, or empty."""
    name, other = episode.header.name, kept.header.name
    if name == other:
        return f"the same run as {kept.path}"
    if IMPORTED in episode.header.tags:
        # The episodes of one import differ only in the number that ends their names.
        together = name.rpartition("-")[0] == other.rpartition("-")[0]
        return "" if together else f"its bag was also imported as {kept.path}"
    own = _choices(episode)
    return f"the same seed and steps as {kept.path}" if own == _choices(kept)[: len(own)] else ""


def _choices(episode: Episode) -> list[tuple[str, object]]:
    recorded = (record.step({}) for record in episode.records())
    return [(step.action, step.label) for step in recorded if step.action]
