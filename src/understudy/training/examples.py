"""Demonstrated steps as arrays, with an account of everything that was left out."""

from __future__ import annotations

from collections import Counter, defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import Callable, Iterable, Iterator, Protocol, Sequence, TypeVar

import numpy as np

from understudy.config import Settings
from understudy.datasets.folder import training_episodes
from understudy.datasets.reader import Episode
from understudy.errors import UnderstudyError
from understudy.messages import Snapshot
from understudy.perception import decode
from understudy.perception.encoder import FEATURE_NAMES, TerrainEncoder
from understudy.policies.camera import Camera, usual_camera
from understudy.policies.card import Training, Validation

MAX_BYTES = 32e9
"""Of inputs in memory: 870,000 frames of 96×128."""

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
    """N×…"""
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
        task = self.source.settings.task
        return np.array([self.actions.index(task.mirrored(a)) for a in self.actions])[self.labels]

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
    new_encoder: Callable[[], Callable[[Snapshot], np.ndarray]],
    blank: np.ndarray,
    streams: Sequence[str],
    reporter: Reporter,
) -> Examples:
    """Encode every labelled step.

    Args:
        new_encoder: Called for each episode. Its result sees every step in order, labelled or not.
        blank: An array of the shape and type that the encoder returns.
        streams: The cameras that the encoder looks through.
    """
    episodes, actions = source.episodes, list(source.settings.task.actions)
    inputs = _allocate(sum(episode.length for episode in episodes), blank)
    labels: list[int] = []
    origins: list[int] = []
    numbers: list[int] = []
    seen: list[dict[str, Camera]] = []
    omissions = _Omissions()
    for origin, episode in enumerate(reporter.track(episodes, len(episodes), "Reading episodes")):
        encode = new_encoder()
        for step in episode.steps():
            try:
                inputs[len(labels)] = encode(step.snapshot)
                cameras = {stream: Camera.of(step.snapshot[stream]) for stream in streams}
            except UnderstudyError as error:
                if step.label or step.action:
                    omissions.add(episode, "unreadable", str(error))
                continue
            if step.label in actions:
                labels.append(actions.index(step.label))
                origins.append(origin)
                numbers.append(step.snapshot.id.step)
                seen.append(cameras)
            elif step.label:
                omissions.add(episode, "unknown action", step.label)
            elif step.action:
                omissions.add(episode, "no demonstrator chose an action")

    usual = {name: usual_camera([each[name] for each in seen]) for name in streams if seen}
    rows: list[int] = []
    for row, cameras in enumerate(seen):
        faults = [
            f"{name!r} {d}" for name in streams if (d := usual[name].difference(cameras[name]))
        ]
        if faults:
            omissions.add(episodes[origins[row]], "not the camera of most steps", faults[0])
        else:
            inputs[len(rows)] = inputs[row]  # In place, since frames may fill most of the memory.
            rows.append(row)

    left_out = (*source.left_out, *omissions.lines())
    if not rows:
        cause = next(omissions.lines(), "no step has an action")
        raise UnderstudyError(f"{episodes[0].path.parent}: no step to train on ({cause})")
    for line in left_out:
        reporter.say(f"Left out {line}")
    columns = np.array(labels)[rows], np.array(origins)[rows], np.array(numbers)[rows]
    return Examples(source, inputs[: len(rows)], *columns, usual, left_out)


def terrain_examples(source: Demonstrations, reporter: Reporter) -> Examples:
    """Return the N×34 features of the labelled steps."""
    task = source.settings.task
    if task.terrain is None:
        raise UnderstudyError(
            f"task {task.name} has no terrain features for a tree; use --model resnet18"
        )

    def new_encoder() -> Callable[[Snapshot], np.ndarray]:
        encoder = TerrainEncoder(source.settings)
        return lambda snapshot: np.array(encoder.update(snapshot).values)

    blank = np.zeros(len(FEATURE_NAMES))
    return read_examples(source, new_encoder, blank, [task.terrain.stream], reporter)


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


def _allocate(count: int, blank: np.ndarray) -> np.ndarray:
    size = count * blank.nbytes
    problem = f"{count:,} steps need {size / 1e9:.1f} GB at this input size"
    if size > MAX_BYTES:
        raise UnderstudyError(f"{problem}, past the limit of {MAX_BYTES / 1e9:g} GB")
    try:
        return np.empty((count, *blank.shape), blank.dtype)
    except MemoryError:
        raise UnderstudyError(f"{problem}, which is more memory than there is") from None


def _sensing(episode: Episode) -> tuple[object, ...]:
    task, robot = episode.header.settings.task, episode.header.settings.robot
    return task.terrain, task.views, task.mirror, robot.body
