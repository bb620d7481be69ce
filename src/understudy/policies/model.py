"""A trained clone in one file: JSON for a tree, ONNX otherwise. Loading runs none of it."""

from __future__ import annotations

import hashlib
import json
import math
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Iterator, Mapping

import numpy as np
from pydantic import ValidationError, model_validator

from understudy.config import Settings
from understudy.config.section import Section, describe
from understudy.config.task import Watch
from understudy.errors import UnderstudyError
from understudy.files import refuse_oversized
from understudy.messages import Choice, Snapshot
from understudy.policies.camera import Camera
from understudy.policies.card import (
    FORMAT_VERSION,
    Card,
    ImageInputs,
    TerrainInputs,
    task_difference,
)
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
        inputs = self.card.inputs
        if not (isinstance(inputs, TerrainInputs) and self.tree.features <= set(inputs.names)):
            raise ValueError("the tree tests a feature that is not among its inputs")
        if any(len(leaf.counts) != len(self.card.actions) for leaf in self.tree.leaves):
            raise ValueError("a leaf does not have one count per action")
        return self


@dataclass(frozen=True)
class ModelFile:
    """What a model file says of itself, which is all that most nodes need."""

    path: Path
    hash: str
    """The file's SHA-256, as `sha256sum` prints it."""
    card: Card

    @property
    def uses_terrain(self) -> bool:
        """Whether the model decides on a vector from the range imager, as opposed to images."""
        return not isinstance(self.card.inputs, ImageInputs)

    def check_settings(self, settings: Settings) -> None:
        """Raise unless the model was trained for this task's actions, and has its streams."""
        difference = task_difference(self.card.settings, settings)
        if difference:
            raise UnderstudyError(f"{self.path} was trained for {difference}")
        robot = settings.robot
        for stream in self.card.streams:
            if stream not in robot.streams:
                raise UnderstudyError(
                    f"{self.path} needs a stream named {stream!r}, "
                    f"and robot {robot.name} has only {', '.join(robot.streams)}"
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

    def policy(self, watch: Watch | None = None) -> Clone:
        """Return a fresh policy, which keeps `watch` or else that of the task it learnt."""
        if isinstance(self.predictor, Network):
            # A trial run finds a graph that is not as it declares now, and not in mid-drive.
            blank = np.zeros(self.card.inputs.shape, float if self.uses_terrain else np.uint8)
            with _naming(self.path):
                if self.predictor.scores(blank).shape != (len(self.card.actions),):
                    raise UnderstudyError("the network does not give a score per action")
        return Clone(self, watch or self.card.settings.task.watch)

    def vector(self, features: Mapping[str, float]) -> np.ndarray:
        """Return the model's input, given terrain features computed under `card.settings`."""
        if not isinstance(self.card.inputs, TerrainInputs):
            raise UnderstudyError(
                f"{self.path} decides on the {self.card.inputs.type}, not on terrain features"
            )
        for name in self.card.inputs.names:
            if not math.isfinite(features.get(name, math.nan)):
                raise UnderstudyError(f"{self.path} needs a finite value for the feature {name}")
        return np.array([features[name] for name in self.card.inputs.names], float)

    def decide(self, sample: np.ndarray) -> Choice:
        """Decide on one input of `card.inputs.shape`, with no watch kept."""
        if isinstance(self.predictor, Tree):
            assert isinstance(self.card.inputs, TerrainInputs)
            leaf, reason = self.predictor.follow(dict(zip(self.card.inputs.names, sample)))
            scores = np.divide(leaf.counts, sum(leaf.counts))
        else:
            scores, reason = self.predictor.scores(sample), ""
        if not np.isfinite(scores).all():
            raise UnderstudyError(f"{self.path} gave scores that are not finite")
        return Choice(self.card.actions[np.argmax(scores)], tuple(map(float, scores)), reason)


def read_model(path: Path | str) -> ModelFile:
    """Check a model file and read its card, with no ONNX session. Raise as `load_model` does."""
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
    return ModelFile(path, hashlib.sha256(content).hexdigest(), card), tree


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
        if not network.declares(file.card.inputs.shape, len(file.card.actions)):
            raise UnderstudyError("damaged model: the network does not fit its inputs and actions")
    return network


def _parse(text: bytes | str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        raise UnderstudyError(f"damaged model: not valid JSON: {error}") from None


def _check_version(card: Any) -> None:
    """Look at the version first, since a newer card may differ in any other way."""
    version = card.get("format_version") if isinstance(card, dict) else None
    if not isinstance(version, int):
        raise UnderstudyError("not a model that `understudy train` wrote")
    if version > FORMAT_VERSION:
        raise UnderstudyError(
            f"model format {version} is newer than this Understudy's {FORMAT_VERSION}; upgrade it"
        )
