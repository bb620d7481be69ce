"""A trained clone in one file: JSON for a tree, ONNX otherwise. Loading runs none of it."""

from __future__ import annotations

import hashlib
import json
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Iterator, Mapping

import numpy as np
from pydantic import ValidationError, model_validator

from understudy.actions import ActionSpace, action_space
from understudy.config import Settings
from understudy.config.section import Section, describe
from understudy.config.task import Watch
from understudy.encoders import Encoder, encoders_for
from understudy.errors import UnderstudyError
from understudy.files import refuse_oversized
from understudy.messages import Choice, Snapshot
from understudy.policies.camera import Camera
from understudy.policies.card import FORMAT_VERSION, Card
from understudy.policies.clone import Clone
from understudy.policies.network import Network, card_of, is_intact
from understudy.policies.tree import Tree

MAX_BYTES = 500_000_000
MAX_TREE_BYTES = 50_000_000


class TreeFile(Section):
    """The content of a tree's JSON file."""

    card: Card
    tree: Tree

    @model_validator(mode="after")
    def _fit(self) -> TreeFile:
        if any(
            len(leaf.counts) != len(self.card.settings.task.actions) for leaf in self.tree.leaves
        ):
            raise ValueError("a leaf does not have one count per action")
        return self


@dataclass(frozen=True)
class ModelFile:
    """What a model file says of itself, which is all that most nodes need."""

    path: Path
    hash: str
    """The file's SHA-256, as `sha256sum` prints it."""
    card: Card

    @cached_property
    def encoders(self) -> dict[str, Encoder]:
        """An encoder for each input, to ask about it. Whoever encodes steps makes new ones."""
        return encoders_for(self.card.inputs, self.card.settings)

    @cached_property
    def action_space(self) -> ActionSpace:
        """The actions that it was trained on."""
        return action_space(self.card.settings)

    @property
    def streams(self) -> tuple[str, ...]:
        """The streams that the model reads."""
        streams = (stream for encoder in self.encoders.values() for stream in encoder.streams)
        return tuple(dict.fromkeys(streams))

    def check_settings(self, settings: Settings) -> None:
        """Raise unless the model was trained for this task's actions, and has its streams."""
        if difference := self.action_space.difference(action_space(settings)):
            what, was, now = difference
            raise UnderstudyError(f"{self.path} was trained for {what} {was}, not {now}")
        robot = settings.robot
        for stream in self.streams:
            if stream not in robot.streams:
                raise UnderstudyError(
                    f"{self.path} needs a stream named {stream!r}, "
                    f"and robot {robot.name} has only {', '.join(robot.streams)}"
                    + ("; add `goal: {}` to the task, or use --hindsight" * (stream == "goal"))
                )
            was, now = self.card.settings.robot.streams[stream].kind, robot.streams[stream].kind
            if was != now:
                raise UnderstudyError(
                    f"{self.path} needs {stream!r} to be a stream of kind {was}, "
                    f"and on robot {robot.name} it is {now}"
                )

    def check_snapshot(self, snapshot: Snapshot) -> None:
        """Raise unless each camera has the pose and field of view that it had in training."""
        for stream, camera in self.card.cameras.items():
            difference = camera.difference(Camera.of(snapshot[stream]))
            if difference:
                raise UnderstudyError(
                    f"{self.path} was trained through another camera: {stream!r} {difference}"
                )


@dataclass(frozen=True)
class Model(ModelFile):
    """A model that is ready to run."""

    predictor: Tree | Network

    def policy(self, watch: Watch | None = None, rate: float | None = None) -> Clone:
        """Return a fresh policy. `watch` and the `rate` in Hz default to its own task's."""
        if isinstance(self.predictor, Network):
            # A trial run finds a graph that is not as it declares now, and not in mid-drive.
            with _naming(self.path):
                if self.predictor.scores(*_blanks(self)).shape != (len(self.card.actions),):
                    raise UnderstudyError("the network does not give a score per action")
        return Clone(self, watch or self.card.settings.task.watch, rate)

    def decide(self, samples: Mapping[str, np.ndarray] | np.ndarray) -> Choice:
        """Return the bare model's choice, given each input by name, or else its only input."""
        if isinstance(samples, Mapping):
            ordered = [samples[name] for name in self.card.inputs]
        else:
            ordered = [np.asarray(samples)]
        if isinstance(self.predictor, Tree):
            features = dict(zip(_feature_names(self), np.concatenate(ordered)))
            leaf, reason = self.predictor.follow(features)
            outputs = np.divide(leaf.counts, sum(leaf.counts))
        else:
            outputs, reason = self.predictor.scores(*ordered), ""
        if not np.isfinite(outputs).all():
            raise UnderstudyError(f"{self.path} gave scores that are not finite")
        return self.action_space.decode(outputs, reason)


def read_model(path: Path | str) -> ModelFile:
    """Check a model file as `load_model` does, and read its card without starting ONNX Runtime."""
    return _read(Path(path))[0]


def load_model(path: Path | str) -> Model:
    """Load a model file, or raise one line that names it and the cause."""
    file, tree = _read(Path(path))
    return Model(file.path, file.hash, file.card, tree or _network(file))


def _read(path: Path) -> tuple[ModelFile, Tree | None]:
    refuse_oversized(path, MAX_BYTES, "model file")
    with _naming(path):
        content = path.read_bytes()
        card, tree = _tree(content) if content.lstrip()[:1] == b"{" else (_card(content), None)
        file = ModelFile(path, hashlib.sha256(content).hexdigest(), card)
        _check_inputs(file, tree)
    return file, tree


def _check_inputs(file: ModelFile, tree: Tree | None) -> None:
    for name, novelty in file.card.novelty.items():
        if not novelty.fits(file.encoders[name].shape):
            raise UnderstudyError("damaged model: the novelty score does not fit the inputs")
    if not file.card.settings.robot.streams.keys() >= set(file.streams):
        raise UnderstudyError("damaged model: it reads a stream that its robot lacks")
    if tree and not tree.features <= set(_feature_names(file)):
        raise UnderstudyError("damaged model: the tree tests a feature that is not an input")


def _feature_names(file: ModelFile) -> list[str]:
    return [name for encoder in file.encoders.values() for name in encoder.names]


def _blanks(file: ModelFile) -> list[np.ndarray]:
    return [np.zeros(encoder.shape, encoder.dtype) for encoder in file.encoders.values()]


@contextmanager
def _naming(path: Path) -> Iterator[None]:
    try:
        yield
    except ValidationError as error:
        raise UnderstudyError(f"{path}: damaged model: {describe(error)}") from None
    except (UnderstudyError, OSError) as error:
        raise UnderstudyError(f"{path}: {error}") from None


def _tree(content: bytes) -> tuple[Card, Tree]:
    if len(content) > MAX_TREE_BYTES:
        raise UnderstudyError(f"past the limit of {MAX_TREE_BYTES / 1e6:g} MB for a tree")
    document = _parse(content)
    _check_version(document.get("card"))
    file = TreeFile.model_validate(document)
    return file.card, file.tree


def _card(content: bytes) -> Card:
    document = _parse(card_of(content))
    _check_version(document)
    if not is_intact(content):
        raise UnderstudyError("damaged model: it has changed since it was written")
    return Card.model_validate(document)


def _network(file: ModelFile) -> Network:
    with _naming(file.path):
        network = Network(file.path)
        if not network.declares(_blanks(file), len(file.card.actions)):
            raise UnderstudyError("damaged model: the network does not fit its inputs and actions")
    return network


def _parse(text: bytes | str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        raise UnderstudyError(f"damaged model: not valid JSON: {error}") from None


def _check_version(card: Any) -> None:
    """Check the version first, since a newer card may differ in any other way."""
    version = card.get("format_version") if isinstance(card, dict) else None
    if not isinstance(version, int):
        raise UnderstudyError("not a model that `understudy train` wrote")
    if version > FORMAT_VERSION:
        raise UnderstudyError(
            f"model format {version} is newer than this Understudy's {FORMAT_VERSION}; upgrade it"
        )
