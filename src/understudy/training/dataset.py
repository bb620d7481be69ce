"""`understudy.load_dataset`: recorded steps for the user's own learning code. It needs no torch."""

from __future__ import annotations

import logging
import math
import mmap
import operator
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any, Mapping, Sequence

import numpy as np

from understudy.config import Settings
from understudy.config.inputs import Input
from understudy.datasets.tags import TagFilter
from understudy.encoders import encoder_for
from understudy.encoders.image import ImageEncoder
from understudy.errors import UnderstudyError
from understudy.training.cache import scratch_file
from understudy.training.examples import Demonstrations, Examples, Silence, read_examples
from understudy.training.inputs import feature_inputs, named_inputs
from understudy.training.split import split

CHUNK = 1000
"""Steps in memory at a time."""

log = logging.getLogger(__name__)


class Dataset:
    """N demonstrated steps, as arrays and as a map-style torch Dataset."""

    def __init__(self, whole: Examples, rows: np.ndarray) -> None:
        self._whole, self._rows = whole, rows
        self.settings: Settings = whole.source.settings
        self.actions = whole.action_space.names
        """The name of each action by its number, or of each axis."""
        self.labels: np.ndarray = whole.labels[rows]
        """N numbers of named actions, or N×axes commands."""
        names = np.array([episode.header.name for episode in whole.source.episodes], object)
        self.episodes: np.ndarray = names[whole.origins[rows]]
        """The name of each step's episode."""
        self.steps: np.ndarray = whole.numbers[rows]
        """Each step's number in its episode."""
        self.stamps: np.ndarray = whole.stamps[rows]
        """Each step's ROS time in seconds."""

    @property
    def inputs(self) -> dict[str, np.ndarray]:
        """N×… by name, mapped from a file. An image is height×width×channels bytes, in RGB."""
        return dict(self.examples.inputs)

    def __len__(self) -> int:
        return len(self._rows)

    def __getitem__(self, index: int) -> tuple[Any, np.ndarray]:
        """Return a step's input as torch takes it, or a dict of several, and its label.

        An image is channels×height×width floats from 0 to 1.
        """
        taken = self._whole.take(self._rows[[operator.index(index)]])
        samples = {name: _for_torch(values[0]) for name, values in taken.items()}
        only = next(iter(samples.values()))
        return samples if len(samples) > 1 else only, self.labels[index].copy()

    def __repr__(self) -> str:
        shapes = {name: values.shape[1:] for name, values in self._whole.inputs.items()}
        return f"<Dataset of {len(self):,} steps: {shapes} to {self.actions}>"

    def __reduce__(self) -> tuple[Any, ...]:
        """A map of a nameless file cannot be pickled, so another process reads the cache again."""
        return _reopen, (self._whole.source, dict(self._whole.specs), self._rows)

    def flat(self) -> np.ndarray:
        """Return all the inputs side by side as N×features floats, in memory, for scikit-learn."""
        return flattened(self._whole.take(self._rows))

    def split(self, share: float = 0.2, seed: int = 0) -> tuple[Dataset, Dataset]:
        """Return the steps to train on, and about `share` of them that are held out.

        Neighbouring steps are near copies, so whole stretches of time are held out, and the steps
        just beside those are in neither part.
        """
        if not 0 < share < 1:
            raise UnderstudyError(f"the share to hold out must lie between 0 and 1, not {share}")
        training, held = split(self._without_inputs(), share, seed)
        if not (len(training) and len(held)):
            raise UnderstudyError(f"{len(self)} steps are too few to hold out {share:g} of them")
        return Dataset(self._whole, self._rows[training]), Dataset(self._whole, self._rows[held])

    @cached_property
    def examples(self) -> Examples:
        """These steps as training holds them. A part of a data set gets a file of its own."""
        whole = self._whole
        if len(self) == len(whole):
            return whole
        fields = [(name, each.dtype, each.shape[1:]) for name, each in whole.inputs.items()]
        with scratch_file() as file:
            for rows in np.array_split(self._rows, math.ceil(len(self) / CHUNK)):
                file.write(np.rec.fromarrays(list(whole.take(rows).values()), fields).tobytes())
            file.flush()
            memory = mmap.mmap(file.fileno(), 0)
        records: np.ndarray = np.ndarray(len(self), np.dtype(fields), memory)
        inputs = {name: records[name] for name in whole.inputs}
        return replace(self._without_inputs(), inputs=inputs, memory=memory)

    def _without_inputs(self) -> Examples:
        whole, rows = self._whole, self._rows
        columns = ("labels", "origins", "numbers", "stamps")
        return replace(whole, inputs={}, **{name: getattr(whole, name)[rows] for name in columns})


def load_dataset(
    *paths: Path | str,
    inputs: str | Sequence[str] = (),
    size: tuple[int, int] | None = None,
    tags: str | Sequence[str] = (),
    skip_tags: str | Sequence[str] = (),
) -> Dataset:
    """Read the steps that `understudy train` would learn from.

    Args:
        paths: Folders of episodes, or single bags.
        inputs: Inputs of the task, or streams of its robot. By default, the task's named features,
            or with none, its first camera.
        size: The height and width of images.
        tags: If any are given, only episodes with one of them are read.
        skip_tags: Episodes with any of these are left out.
    """
    if not paths:
        raise UnderstudyError("name a folder of episodes")
    expanded = [Path(path).expanduser() for path in paths]
    source = Demonstrations.find(expanded, _Log(), tags=TagFilter.of(tags, skip_tags))
    names = [inputs] if isinstance(inputs, str) else inputs
    specs = named_inputs(source, names) or _usual_inputs(source)
    for name, spec in specs.items():
        if size and isinstance(encoder_for(spec, source.settings), ImageEncoder):
            specs[name] = spec.with_options(height=size[0], width=size[1])
    examples = read_examples(source, specs, _Log())
    return Dataset(examples, np.arange(len(examples)))


def flattened(samples: Mapping[str, np.ndarray]) -> np.ndarray:
    """Return N×… inputs side by side, as N×features floats."""
    parts = [values.reshape(len(values), -1) for values in samples.values()]
    return np.concatenate(parts, axis=1, dtype=np.float32)


def _usual_inputs(source: Demonstrations) -> dict[str, Input]:
    settings = source.settings
    has_features = any(encoder_for(spec, settings).names for spec in settings.inputs.values())
    first = {} if has_features else named_inputs(source, list(settings.inputs)[:1])
    if inputs := first or feature_inputs(source):
        return inputs
    streams = ", ".join(settings.robot.streams)
    raise UnderstudyError(f"task {settings.task.name} has no inputs; give `inputs`, from {streams}")


def _for_torch(sample: np.ndarray) -> np.ndarray:
    if sample.dtype == np.uint8:
        return np.ascontiguousarray(sample.transpose(2, 0, 1), np.float32) / 255
    return sample.astype(np.float32)


def _reopen(source: Demonstrations, specs: Mapping[str, Input], rows: np.ndarray) -> Dataset:
    return Dataset(read_examples(source, specs, Silence()), rows)


class _Log(Silence):
    """Tells of what is left out through `logging`."""

    def say(self, line: str) -> None:
        log.warning("%s", line)
