"""Demonstrated steps as arrays, with an account of everything that was left out."""

from __future__ import annotations

import mmap
from collections import Counter, defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Callable, Iterable, Iterator, Protocol, Sequence, TypeVar

import numpy as np

from understudy.config import Settings
from understudy.datasets.folder import training_episodes
from understudy.datasets.reader import Episode
from understudy.errors import UnderstudyError
from understudy.messages import Snapshot
from understudy.perception import decode
from understudy.policies.camera import Camera, usual_camera
from understudy.policies.card import Training, Validation
from understudy.tasks.stepfield.features import FEATURE_NAMES, TerrainEncoder
from understudy.training.cache import Decoder, Encoder, Look, prune, scratch_file

MAX_BYTES = 32e9
"""Of inputs: 870,000 frames of 96×128."""

T = TypeVar("T")


class Reporter(Protocol):
    """Where training tells the user how it is going."""

    def say(self, line: str) -> None:
        """Show a line."""

    def track(self, items: Iterable[T], total: int, description: str) -> Iterator[T]:
        """Yield `items`, showing progress."""


@dataclass(frozen=True)
class Demonstrations:
    """The episodes to learn from, all of one task."""

    episodes: Sequence[Episode]
    settings: Settings
    """Those of the newest episode. Every episode is encoded under them."""
    left_out: tuple[str, ...]

    @classmethod
    def find(cls, paths: Iterable[Path], reporter: Reporter) -> Demonstrations:
        """Open the episodes in these files and folders. Their order makes no difference."""
        kept, dropped = training_episodes(paths)
        kept.sort(key=lambda episode: (episode.header.name, episode.digest))
        newest = kept[-1]
        if any(_sensing(each) != _sensing(newest) for each in kept):
            reporter.say(
                "The episodes differ in their terrain, view, mirror or body settings. "
                f"All are read under those of {newest.path}."
            )
        left_out = tuple(f"{episode.path.name}: {reason}" for episode, reason in dropped)
        return cls(kept, newest.header.settings, left_out)


@dataclass(frozen=True)
class Examples:
    """N labelled steps."""

    source: Demonstrations
    inputs: np.ndarray
    """N×…, mapped from a file, so that they need not fit in memory."""
    labels: np.ndarray
    """N places in the task's list of actions."""
    origins: np.ndarray
    """N places in `source.episodes`."""
    numbers: np.ndarray
    """N step numbers, each within its episode."""
    cameras: dict[str, Camera]
    left_out: tuple[str, ...]

    @property
    def actions(self) -> tuple[str, ...]:
        """What the labels stand for."""
        return tuple(self.source.settings.task.actions)

    @property
    def mirrored_labels(self) -> np.ndarray:
        """The label of each step's mirror image."""
        return np.array(self.source.settings.task.twins)[self.labels]

    def take(self, rows: np.ndarray) -> np.ndarray:
        """Return a copy of some rows of `inputs`, and leave none of the rest in memory."""
        taken = self.inputs[rows]
        if isinstance(self.inputs.base, mmap.mmap):
            self.inputs.base.madvise(mmap.MADV_DONTNEED)
        return taken

    def by_episode(self) -> list[tuple[Episode, dict[int, list[float]]]]:
        """Return each episode that has examples, with their inputs by step number."""
        steps: dict[int, dict[int, list[float]]] = defaultdict(dict)
        for origin, number, values in zip(self.origins, self.numbers, self.inputs):
            steps[origin][int(number)] = values.tolist()
        return [(self.source.episodes[origin], own) for origin, own in steps.items()]

    def split(self, share: float, seed: int) -> tuple[np.ndarray, np.ndarray]:
        """Return the rows to train on and those held out, which are `share` of the episodes.

        Neighbouring steps are near copies, so an episode is never divided. A lone one is kept.
        """
        episodes = np.random.default_rng(seed).permutation(np.unique(self.origins))
        count = min(max(round(share * len(episodes)), 1), len(episodes) - 1)
        held = np.isin(self.origins, episodes[:count])
        return np.flatnonzero(~held), np.flatnonzero(held)

    def validation(self, held: np.ndarray, chosen: np.ndarray) -> Validation:
        """Compare a model's choices on the held-out rows with their labels."""
        confusion = np.zeros((len(self.actions),) * 2, int)
        np.add.at(confusion, (self.labels[held], chosen), 1)
        commonest = np.bincount(np.delete(self.labels, held)).argmax()
        return Validation(
            episodes=tuple(episode.header.name for episode in self._episodes(self.origins[held])),
            confusion=confusion.tolist(),
            baseline=float(np.mean(self.labels[held] == commonest)),
        )

    def summary(self, seed: int, validation: Validation | None) -> Training:
        """Return what the model's card says of these examples."""
        headers = [episode.header for episode in self._episodes(self.origins)]
        counts = np.bincount(self.labels, minlength=len(self.actions))
        return Training(
            seed=seed,
            episodes=tuple(header.name for header in headers),
            simulated=all(header.simulated for header in headers),
            histogram=dict(zip(self.actions, counts.tolist())),
            left_out=self.left_out,
            validation=validation,
        )

    def _episodes(self, origins: np.ndarray) -> list[Episode]:
        return [self.source.episodes[origin] for origin in np.unique(origins)]


def read_examples(
    source: Demonstrations,
    new_encoder: Callable[[], Encoder],
    blank: np.ndarray,
    streams: Sequence[str],
    reporter: Reporter,
    key: str | None = None,
) -> Examples:
    """Encode every labelled step.

    Args:
        new_encoder: A function that is called for each episode. Its result sees every step in
            order, labelled or not.
        blank: An array of the shape and type that the encoder returns.
        streams: The cameras that the encoder looks through.
        key: Has each episode cached. It must spell out the encoder's settings, and any code that
            it runs outside `cache.DECODING_CODE` and the file that defines `new_encoder`.
    """
    episodes, actions = source.episodes, list(source.settings.task.actions)
    _refuse_too_many(sum(episode.length for episode in episodes), blank)
    decoder, omissions = Decoder(new_encoder, blank, streams, key), _Omissions()
    found: list[tuple[int, Look]] = []
    with scratch_file() as file:
        for origin, each in enumerate(reporter.track(episodes, len(episodes), "Reading episodes")):
            for look, values in zip(*decoder.read(each)):
                if look.label in actions and not look.error:
                    found.append((origin, look))
                    file.write(values.tobytes())
                elif look.label or look.action:
                    omissions.add(each, *_why_unused(look))

        seen = [look.cameras for _, look in found]
        usual = {name: usual_camera([each[name] for each in seen]) for name in streams if seen}
        rows: list[int] = []
        for row, (origin, look) in enumerate(found):
            if fault := _fault(look, usual):
                omissions.add(episodes[origin], "not the camera of most steps", fault)
            else:
                rows.append(row)
        if not rows:
            cause = next(omissions.lines(), "no step has an action")
            raise UnderstudyError(f"{episodes[0].path.parent}: no step to train on ({cause})")
        inputs = _mapped(file, rows, blank)

    prune()
    if decoder.problem:
        reporter.say(f"Cannot cache the episodes in {decoder.problem}; set UNDERSTUDY_CACHE")
    left_out = (*source.left_out, *omissions.lines())
    for line in left_out:
        reporter.say(f"Left out {line}")
    columns = [(actions.index(look.label), origin, look.number) for origin, look in found]
    labels, origins, numbers = np.array(columns)[rows].T
    return Examples(source, inputs, labels, origins, numbers, usual, left_out)


def terrain_examples(source: Demonstrations, reporter: Reporter) -> Examples:
    """Return the N×34 features of the labelled steps."""
    task = source.settings.task
    if task.terrain is None:
        raise UnderstudyError(
            f"task {task.name} has no terrain features for a tree; use --model resnet18"
        )

    def new_encoder() -> Encoder:
        encoder = TerrainEncoder(source.settings)
        return lambda snapshot: np.array(encoder.update(snapshot).values)

    blank, key = np.zeros(len(FEATURE_NAMES)), repr((task.terrain, source.settings.robot))
    return read_examples(source, new_encoder, blank, [task.terrain.stream], reporter, key)


def default_examples(source: Demonstrations, reporter: Reporter) -> Examples:
    """Return the steps of a tree or else, with no inputs, of a network on the first view."""
    task = source.settings.task
    if task.terrain:
        return terrain_examples(source, reporter)
    streams, nothing = [view.colour for view in task.views.values()][:1], np.empty(0)

    def check(snapshot: Snapshot) -> np.ndarray:
        for stream in streams:
            decode.colour(snapshot[stream].message)
        return nothing

    return read_examples(source, lambda: check, nothing, streams, reporter)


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
            steps = "1 step" if count == 1 else f"{count} steps"
            yield f"{steps} of {path.name}: {self._first[path, cause]}"


def _why_unused(look: Look) -> tuple[str, str]:
    if look.error:
        return "unreadable", look.error
    return ("unknown action", look.label) if look.label else ("no demonstrator chose an action", "")


def _fault(look: Look, usual: dict[str, Camera]) -> str:
    differences = ((name, camera.difference(look.cameras[name])) for name, camera in usual.items())
    return next((f"{name!r} {how}" for name, how in differences if how), "")


def _refuse_too_many(count: int, blank: np.ndarray) -> None:
    size = count * blank.nbytes
    if size > MAX_BYTES:
        raise UnderstudyError(
            f"{count:,} steps need {size / 1e9:.1f} GB at this input size, "
            f"past the limit of {MAX_BYTES / 1e9:g} GB"
        )


def _mapped(file: IO[bytes], rows: list[int], blank: np.ndarray) -> np.ndarray:
    """Close the gaps between some rows of a file, and return those as an array that outlives it."""
    for place, row in enumerate(rows):
        if place != row:
            file.seek(row * blank.nbytes)
            values = file.read(blank.nbytes)
            file.seek(place * blank.nbytes)
            file.write(values)
    file.flush()
    buffer = mmap.mmap(file.fileno(), 0) if blank.size else None
    return np.ndarray((len(rows), *blank.shape), blank.dtype, buffer)


def _sensing(episode: Episode) -> tuple[object, ...]:
    task, robot = episode.header.settings.task, episode.header.settings.robot
    return task.terrain, task.views, task.mirror, robot.body
