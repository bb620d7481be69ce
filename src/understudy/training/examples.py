"""Demonstrated steps as arrays, with an account of everything that was left out."""

from __future__ import annotations

import mmap
from collections import Counter, defaultdict
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import IO, Iterable, Iterator, Mapping, Protocol, Sequence, TypeVar

import numpy as np

from understudy.actions import ActionSpace, action_space
from understudy.config import Settings
from understudy.config.inputs import Input
from understudy.datasets.folder import refuse_mixed, training_episodes
from understudy.datasets.hindsight import with_hindsight
from understudy.datasets.reader import Episode
from understudy.datasets.repeats import repeats
from understudy.datasets.tags import ANY_TAGS, TagFilter
from understudy.encoders import Encoder, encoders_for
from understudy.errors import UnderstudyError
from understudy.messages import Choice
from understudy.policies.camera import Camera, usual_camera
from understudy.training.cache import EpisodeEncoder, StepFacts, prune, scratch_file
from understudy.training.settings import common_settings, with_mounts
from understudy.words import counted

MAX_BYTES = 32e9
"""Of inputs: 870,000 frames of 96×128."""
RESIDENT_BYTES = 100e6
"""Inputs up to this size may stay in memory, which is quicker."""

T = TypeVar("T")


class Reporter(Protocol):
    """Where training tells the user how it is going."""

    def say(self, line: str) -> None:
        """Show a line."""

    def track(self, items: Iterable[T], total: int, description: str) -> Iterator[T]:
        """Yield `items`, showing progress."""


class Silence:
    """A reporter that shows nothing."""

    def say(self, line: str) -> None:
        """Show nothing."""

    def track(self, items: Iterable[T], total: int, description: str) -> Iterator[T]:
        """Yield `items`."""
        return iter(items)


@dataclass(frozen=True)
class Demonstrations:
    """The episodes to learn from, all of one task."""

    episodes: Sequence[Episode]
    settings: Settings
    """Those that most episodes have. Every episode is encoded under them."""
    left_out: tuple[str, ...]
    reserved: int = 0
    """How many episodes, at the end, are only to be validated on."""

    @classmethod
    def find(
        cls,
        paths: Iterable[Path],
        reporter: Reporter,
        validate: Sequence[Path] = (),
        tags: TagFilter | None = None,
        hindsight: bool = False,
    ) -> Demonstrations:
        """Open the episodes in these files and folders. Their order makes no difference."""
        kept, dropped = training_episodes(paths, tags or ANY_TAGS)
        reserved, unused = training_episodes(validate) if validate else ([], [])
        digests = {episode.digest for episode in reserved}
        kept = [episode for episode in kept if episode.digest not in digests]
        if not kept:
            raise UnderstudyError("--validate names every episode, so none is left to train on")
        episodes = [*_in_order(kept), *_in_order(reserved)]
        if reserved:
            refuse_mixed(episodes)
            for path, how in repeats(episodes).items():
                raise UnderstudyError(f"--validate repeats a training episode: {path}: {how}")
        episodes = list(map(with_hindsight, episodes)) if hindsight else episodes
        settings, remark = common_settings(episodes[: len(kept)])
        if remark:
            reporter.say(remark)
        left_out = (f"{episode.path.name}: {reason}" for episode, reason in (*dropped, *unused))
        return cls(episodes, settings, tuple(dict.fromkeys(left_out)), len(reserved))


@dataclass(frozen=True)
class Examples:
    """N labelled steps, in the order of their episodes and then of time."""

    source: Demonstrations
    specs: Mapping[str, Input]
    inputs: dict[str, np.ndarray]
    """N×… by name, mapped from a file, so that they need not fit in memory."""
    labels: np.ndarray
    """The action space's targets: N places in the list of named actions, or N×axes."""
    origins: np.ndarray
    """N places in `source.episodes`."""
    numbers: np.ndarray
    """N step numbers, each within its episode."""
    stamps: np.ndarray
    """N times of observation, in seconds."""
    cameras: dict[str, Camera]
    left_out: tuple[str, ...]
    memory: mmap.mmap | None = None
    """What the inputs are mapped through."""

    def __len__(self) -> int:
        return len(self.labels)

    @cached_property
    def action_space(self) -> ActionSpace:
        """What the labels stand for."""
        return action_space(self.source.settings)

    @cached_property
    def encoders(self) -> dict[str, Encoder]:
        """An encoder for each input, which knows where the recorded cameras were."""
        return encoders_for(self.specs, with_mounts(self.source.settings, self.cameras))

    @property
    def reserved(self) -> np.ndarray:
        """Whether each row is only to be validated on."""
        return self.origins >= len(self.source.episodes) - self.source.reserved

    def take(self, rows: np.ndarray) -> dict[str, np.ndarray]:
        """Return a copy of some rows of each input, without keeping many others in memory."""
        taken = {name: values[rows] for name, values in self.inputs.items()}
        if self.memory is not None and len(self.memory) > RESIDENT_BYTES:
            self.memory.madvise(mmap.MADV_DONTNEED)
        return taken

    def by_episode(self) -> list[tuple[Episode, dict[int, int]]]:
        """Return each episode that has examples, with their rows by step number."""
        rows: dict[int, dict[int, int]] = defaultdict(dict)
        for row, (origin, number) in enumerate(zip(self.origins, self.numbers.tolist())):
            rows[origin][number] = row
        return [(self.source.episodes[origin], own) for origin, own in rows.items()]


def read_examples(
    source: Demonstrations, inputs: Mapping[str, Input], reporter: Reporter
) -> Examples:
    """Encode every labelled step. The encoders see each step in order, labelled or not."""
    episodes, space = source.episodes, action_space(source.settings)
    encoder, omissions = EpisodeEncoder(inputs, source.settings), _Omissions()
    _refuse_too_many(sum(episode.length for episode in episodes), encoder.row.itemsize)
    found: list[tuple[int, int, int, int, float]] = []
    labels: list[object] = []
    states: list[tuple[Camera, ...]] = []
    with scratch_file() as file:
        written = 0
        for origin, each in enumerate(reporter.track(episodes, len(episodes), "Reading episodes")):
            encoded = encoder.append(each, file)
            for row, step in enumerate(encoded.steps, written):
                if (target := _target(step, space)) is not None:
                    found.append((row, len(states) + step.cameras, origin, step.number, step.stamp))
                    labels.append(target.tolist())
                elif not step.label and each.review.edit_of(step.number):
                    omissions.add(each, "dropped by an edit")
                elif step.label or step.acted:
                    omissions.add(each, *_why_unused(step))
            written += len(encoded.steps)
            states += encoded.cameras

        columns = np.reshape(found, (-1, 5)).T
        rows, seen, origins, numbers = columns[:4].astype(int)
        usual, faults = _judge_cameras(encoder.cameras, states, seen)
        kept = np.array([not faults[state] for state in seen], bool)
        for origin, state in zip(origins[~kept], seen[~kept]):
            omissions.add(episodes[origin], "not the camera of most steps", faults[state])
        if not kept.any():
            cause = next(omissions.lines(), "no step has an action")
            raise UnderstudyError(f"{episodes[0].path.parent}: no step to train on ({cause})")
        memory = _mapped(file, rows[kept], encoder.row.itemsize)

    prune()
    if encoder.problem:
        reporter.say(f"Cannot cache the episodes in {encoder.problem}; set UNDERSTUDY_CACHE")
    left_out = (*source.left_out, *omissions.lines())
    for line in left_out:
        reporter.say(f"Left out {line}")
    records: np.ndarray = np.ndarray(int(kept.sum()), encoder.row, memory)
    arrays = {name: records[name] for name in inputs}
    targets = np.array(labels, np.float32 if space.continuous else None)[kept]
    places = origins[kept], numbers[kept], columns[4][kept]
    return Examples(source, inputs, arrays, targets, *places, usual, left_out, memory)


class _Omissions:
    """Steps left out, as one line for each episode and cause."""

    def __init__(self) -> None:
        self._counts: Counter[tuple[Path, str]] = Counter()
        self._first: dict[tuple[Path, str], str] = {}

    def add(self, episode: Episode, cause: str, detail: str = "") -> None:
        self._counts[episode.path, cause] += 1
        self._first.setdefault((episode.path, cause), f"{cause}: {detail}" if detail else cause)

    def lines(self) -> Iterator[str]:
        for (path, cause), count in self._counts.items():
            yield f"{counted(count, 'step')} of {path.name}: {self._first[path, cause]}"


def _in_order(episodes: Iterable[Episode]) -> list[Episode]:
    return sorted(episodes, key=lambda episode: (episode.header.name, episode.digest))


def _target(step: StepFacts, space: ActionSpace) -> np.ndarray | None:
    if step.error or not step.label:
        return None
    try:
        return space.target(Choice(step.label, values=step.values))
    except UnderstudyError:
        return None


def _why_unused(step: StepFacts) -> tuple[str, str]:
    if step.error:
        return "unreadable", step.error
    return ("unknown action", step.label) if step.label else ("no demonstrator chose an action", "")


def _judge_cameras(
    streams: Sequence[str], states: Sequence[tuple[Camera, ...]], seen: np.ndarray
) -> tuple[dict[str, Camera], list[str]]:
    """Return each stream's usual camera over the states `seen`, and how each state differs."""
    usual = {
        name: usual_camera([states[state][place] for state in seen])
        for place, name in enumerate(streams if len(seen) else ())
    }

    def fault(state: tuple[Camera, ...]) -> str:
        changes = ((name, usual[name].difference(camera)) for name, camera in zip(usual, state))
        return next((f"{name!r} {how}" for name, how in changes if how), "")

    return usual, [fault(state) for state in states]


def _refuse_too_many(count: int, row_size: int) -> None:
    if count * row_size > MAX_BYTES:
        raise UnderstudyError(
            f"{count:,} steps need {count * row_size / 1e9:.1f} GB at this input size, "
            f"past the limit of {MAX_BYTES / 1e9:g} GB"
        )


def _mapped(file: IO[bytes], rows: np.ndarray, row_size: int) -> mmap.mmap | None:
    """Close the gaps between some rows of a file, and return a map of it that outlives it."""
    for place, row in enumerate(rows.tolist()):
        if place != row:
            file.seek(row * row_size)
            values = file.read(row_size)
            file.seek(place * row_size)
            file.write(values)
    file.flush()
    return mmap.mmap(file.fileno(), 0) if row_size else None
