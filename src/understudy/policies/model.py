"""A trained clone in one file: JSON for a tree, ONNX otherwise. Loading runs none of it."""

from __future__ import annotations

import hashlib
import json
import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Mapping, Sequence

import numpy as np
from pydantic import ValidationError, model_validator

from understudy.config import Settings
from understudy.config.section import Section, describe
from understudy.errors import UnderstudyError
from understudy.files import refuse_oversized
from understudy.messages import Choice, Snapshot
from understudy.perception.encoder import TerrainEncoder
from understudy.policies.camera import Camera
from understudy.policies.card import (
    FORMAT_VERSION,
    Card,
    ImageInputs,
    TerrainInputs,
    task_difference,
)
from understudy.policies.frames import frame
from understudy.policies.network import Network, is_intact
from understudy.policies.policy import Policy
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
class Model:
    """A loaded model file."""

    path: Path
    hash: str
    """The file's SHA-256, as `sha256sum` prints it."""
    card: Card
    predictor: Tree | Network

    @property
    def uses_terrain(self) -> bool:
        """Whether the model decides on terrain features, as opposed to images."""
        return isinstance(self.card.inputs, TerrainInputs)

    def policy(self) -> Policy:
        """Return a fresh policy, which senses as the model was trained to and checks the camera."""
        return _TerrainPolicy(self) if self.uses_terrain else _ImagePolicy(self)

    def choose(self, features: Mapping[str, float]) -> Choice:
        """Decide on terrain features, which must be computed under `card.settings`."""
        if not (isinstance(self.card.inputs, TerrainInputs) and isinstance(self.predictor, Tree)):
            raise UnderstudyError(f"{self.path} decides on images, not on terrain features")
        for name in self.card.inputs.names:
            if not math.isfinite(features.get(name, math.nan)):
                raise UnderstudyError(f"{self.path} needs a finite value for the feature {name}")
        leaf, rule = self.predictor.follow(features)
        return self._choice(np.divide(leaf.counts, sum(leaf.counts)), rule)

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

    def _choice(self, scores: np.ndarray | Sequence[float], reason: str = "") -> Choice:
        if not np.isfinite(scores).all():
            raise UnderstudyError(f"{self.path} gave scores that are not finite")
        return Choice(self.card.actions[np.argmax(scores)], tuple(map(float, scores)), reason)


class _TerrainPolicy:
    def __init__(self, model: Model) -> None:
        self._model, self._encoder = model, TerrainEncoder(model.card.settings)

    def choose(self, snapshot: Snapshot) -> Choice:
        features = self._encoder.update(snapshot)
        self._model.check_snapshot(snapshot)
        if features.error:
            raise UnderstudyError(features.error)
        return self._model.choose(dict(zip(features.names, features.values)))


class _ImagePolicy:
    def __init__(self, model: Model) -> None:
        assert isinstance(model.card.inputs, ImageInputs) and isinstance(model.predictor, Network)
        self._model, self._inputs, self._network = model, model.card.inputs, model.predictor
        # A trial run finds a graph that is not as it declares now, and not in mid-drive.
        try:
            scores = self._network.scores(np.zeros(self._inputs.shape, np.uint8))
        except UnderstudyError as error:
            raise UnderstudyError(f"{model.path}: {error}") from None
        if scores.shape != (len(model.card.actions),):
            raise UnderstudyError(f"{model.path}: the network does not give a score per action")

    def choose(self, snapshot: Snapshot) -> Choice:
        self._model.check_snapshot(snapshot)
        return self._model._choice(self._network.scores(frame(snapshot, self._inputs)))


def load_model(path: Path | str) -> Model:
    """Load a model file, or raise one line that names it and the cause."""
    path = Path(path)
    refuse_oversized(path, MAX_BYTES, "model file")
    try:
        content = path.read_bytes()
        card, predictor = _tree(content) if content.lstrip()[:1] == b"{" else _network(content)
    except ValidationError as error:
        raise UnderstudyError(f"{path}: damaged model: {describe(error)}") from None
    except (UnderstudyError, OSError) as error:
        raise UnderstudyError(f"{path}: {error}") from None
    return Model(path, hashlib.sha256(content).hexdigest(), card, predictor)


def _tree(content: bytes) -> tuple[Card, Tree]:
    if len(content) > MAX_TREE_BYTES:
        raise UnderstudyError(f"past the limit of {MAX_TREE_BYTES / 1e6:g} MB for a tree")
    document = _parse(content)
    _check_version(document.get("card"))
    file = TreeFile.model_validate(document)
    return file.card, file.tree


def _network(content: bytes) -> tuple[Card, Network]:
    network = Network(content)
    document = _parse(network.card)
    _check_version(document)
    if not is_intact(content):
        raise UnderstudyError("damaged model: it has changed since it was written")
    card = Card.model_validate(document)
    if not (
        isinstance(card.inputs, ImageInputs)
        and network.declares(card.inputs.shape, len(card.actions))
    ):
        raise UnderstudyError("damaged model: the network does not fit its inputs and actions")
    return card, network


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
