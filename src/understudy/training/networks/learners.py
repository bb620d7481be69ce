"""The kinds of network. torch is loaded only to train, so a bad option is refused quickly."""

from __future__ import annotations

import re
from abc import abstractmethod
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Literal

import numpy as np
from pydantic import Field, PositiveInt, field_validator, model_validator

from understudy.config import Settings
from understudy.config.inputs import Input
from understudy.encoders import Encoder
from understudy.encoders.image import MAX_SIDE, MIN_SIDE, ImageEncoder
from understudy.encoders.scan import ScanEncoder
from understudy.errors import UnderstudyError, unknown
from understudy.policies.card import Scale
from understudy.policies.model import Model, load_model
from understudy.training.examples import Demonstrations
from understudy.training.inputs import depth_range, named_inputs, vector_inputs
from understudy.training.learner import Job, Learner, LearnerOptions
from understudy.training.networks.recipe import Recipe

if TYPE_CHECKING:
    from understudy.training.networks.net import Trunk

IMAGENET = "timm/resnet18.a1_in1k"
DRIVING_SIZE = (48, 64)
LAST_STAGE = (512, 512, 3, 3)
"""The shape of weights that only the full trunk has."""
OF_THE_PARENT = ("input", "view", "depth", "size", "trunk", "pretrained", "from_scratch")
"""Options that a model to be fine-tuned has already settled."""


class NetworkOptions(LearnerOptions):
    """How long to train, and the model to start from."""

    epochs: PositiveInt | None = None
    parent: Path | None = Field(default=None, alias="from")

    @model_validator(mode="after")
    def _parent_decides(self) -> NetworkOptions:
        for key in OF_THE_PARENT if self.parent else ():
            if getattr(self, key, None):
                flag = key.replace("_", "-")
                raise ValueError(f"--from keeps that model's inputs and weights; drop --{flag}")
        return self


class NetworkLearner(Learner):
    """A kind of network. A subclass says what it reads, through which trunks, by what recipe."""

    Options: ClassVar[type[LearnerOptions]] = NetworkOptions
    options: NetworkOptions
    distributed = True
    standardises: ClassVar[bool] = True
    """Whether `trunk` is given the scale of each vector input."""
    hidden_layer: ClassVar[bool] = True
    """Whether the head has a layer between the trunks' features and the outputs."""

    @abstractmethod
    def inputs(self, source: Demonstrations) -> dict[str, Input]:
        """Return what the network reads."""

    @abstractmethod
    def recipe(self, settings: Settings) -> Recipe:
        """Return how it is trained on a task."""

    def prepare(self, job: Job, parent: Model | None) -> str | None:
        """Fetch any pretrained weights before anything slow is done, and return their name."""
        return parent.card.training.pretrained if parent else None

    def trunk(self, encoder: Encoder, scale: Scale | None) -> Trunk:
        """Return a new trunk for one input."""
        from understudy.training.networks.net import VectorTrunk
        from understudy.training.networks.scan import ScanTrunk

        if scale is None:
            raise UnderstudyError(f"--model {self.name} has no trunk for the {encoder.name} input")
        return ScanTrunk(scale) if isinstance(encoder, ScanEncoder) else VectorTrunk(scale)

    def train(self, job: Job) -> Path:
        parent = self._parent(job.source.settings)
        pretrained = self.prepare(job, parent)
        from understudy.training.networks.train import train_network

        return train_network(self, job, parent, pretrained)

    def _parent(self, settings: Settings) -> Model | None:
        if self.options.parent is None:
            return None
        parent = load_model(self.options.parent)
        if parent.card.kind != self.name:
            raise UnderstudyError(
                f"--from {parent.path} is a model of kind {parent.card.kind}, not {self.name}"
            )
        parent.check_settings(settings)
        return parent


class Mlp(NetworkLearner):
    """Two hidden layers on vectors: a task's features, or a plug-in's sensors."""

    name = "mlp"

    def inputs(self, source: Demonstrations) -> dict[str, Input]:
        return vector_inputs(source, self.options.input, self.name)

    def recipe(self, settings: Settings) -> Recipe:
        return Recipe(epochs=20, batch=64, peak_rate=3e-3, min_steps=1000)


class LidarOptions(NetworkOptions):
    """How much the scans are varied in training."""

    augment: float = Field(default=1.0, ge=0, le=2)


class Lidar(NetworkLearner):
    """A small convolutional network on each scan, beside the goal and any vectors."""

    name = "lidar"
    Options = LidarOptions
    options: LidarOptions

    def inputs(self, source: Demonstrations) -> dict[str, Input]:
        """The task's scans are added to the named inputs if none of those is one."""
        settings, named = source.settings, named_inputs(source, self.options.input)
        scans = _scans(named) or _scans(settings.inputs)
        if not scans:
            raise UnderstudyError(
                f"--model lidar needs a stream of kind scan, and robot {settings.robot.name} has "
                f"only {', '.join(settings.robot.streams)}"
            )
        for name in filter(lambda name: _is_image(named[name]), named):
            raise UnderstudyError(
                f"the input {name} is an image; for a camera beside a scan, use "
                f"--model resnet18 --input {next(iter(scans))}"
            )
        return {**scans, **_goal(settings), **named}

    def recipe(self, settings: Settings) -> Recipe:
        return Recipe(epochs=12, batch=128, peak_rate=4e-3, min_steps=1000, robust=True)

    def trunk(self, encoder: Encoder, scale: Scale | None) -> Trunk:
        from understudy.training.networks.scan import ScanTrunk

        if scale and isinstance(encoder, ScanEncoder):
            return ScanTrunk(scale, self.options.augment)
        return super().trunk(encoder, scale)


class ResnetOptions(NetworkOptions):
    """The camera, what is made of its frames, and the first weights."""

    view: str | None = None
    depth: bool = False
    size: tuple[int, int] | None = None
    trunk: Literal["full", "light"] | None = None
    pretrained: str | None = None
    from_scratch: bool = False
    no_augment: bool = False

    @field_validator("size", mode="before")
    @classmethod
    def _height_by_width(cls, size: Any) -> Any:
        if not isinstance(size, str):
            return size
        match = re.fullmatch(r"(\d{1,9})[xX×](\d{1,9})", size)
        if not (match and all(MIN_SIDE <= int(side) <= MAX_SIDE for side in match.groups())):
            raise ValueError(f"give HEIGHTxWIDTH, each {MIN_SIDE} to {MAX_SIDE}")
        return match.groups()

    @model_validator(mode="after")
    def _one_start(self) -> ResnetOptions:
        if self.pretrained and self.from_scratch:
            raise ValueError("give --pretrained or --from-scratch, not both")
        return self


class Resnet18(NetworkLearner):
    """A ResNet-18 on each camera, beside the goal and any scans or vectors."""

    name = "resnet18"
    Options = ResnetOptions
    options: ResnetOptions
    _weights: Path | None = None
    _light = False

    def inputs(self, source: Demonstrations) -> dict[str, Input]:
        """A view is added to the named inputs if it is asked for, or if none is an image."""
        settings, inputs = source.settings, named_inputs(source, self.options.input)
        images = [name for name, spec in inputs.items() if _is_image(spec)]
        if self.options.view or not images:
            images.append(view := self._view(settings))
            inputs = {view: settings.inputs[view], **inputs}
        return {
            name: self._image(name, spec, source) if name in images else spec
            for name, spec in {**inputs, **_goal(settings)}.items()
        }

    def recipe(self, settings: Settings) -> Recipe:
        from understudy.training.networks.augment import another_day, jitter

        usual = another_day if settings.task.action_space else jitter
        augment = None if self.options.no_augment else usual
        recipe = partial(Recipe, mixed_precision=True, cuda_graph=True, augment=augment)
        if not settings.task.action_space:
            return recipe(epochs=10, batch=32, peak_rate=1e-3)
        return recipe(epochs=6, batch=64, peak_rate=2e-3, min_steps=300, both_ways=True)

    def prepare(self, job: Job, parent: Model | None) -> str | None:
        from understudy.training.networks.pretrained import find_weights

        options, drives = self.options, job.source.settings.task.action_space
        usual = IMAGENET if drives and not (options.from_scratch or parent) else None
        name = options.pretrained or usual
        self._weights = find_weights(name, job.reporter) if name else None
        self._light = options.trunk == "light" if options.trunk else bool(drives)
        if parent:
            from understudy.training.networks.fine_tuning import has_layer

            self._light = not has_layer(parent, LAST_STAGE)
        return name or super().prepare(job, parent)

    def trunk(self, encoder: Encoder, scale: Scale | None) -> Trunk:
        from understudy.training.networks.resnet import LightTrunk, ResnetTrunk

        if encoder.dtype != np.uint8:
            return super().trunk(encoder, scale)
        trunk = (LightTrunk if self._light else ResnetTrunk)(encoder.shape)
        if self._weights:
            trunk.adopt(self._weights)
        return trunk

    def _view(self, settings: Settings) -> str:
        views = [name for name, spec in settings.inputs.items() if _is_image(spec)]
        if not views:
            raise UnderstudyError(
                f"task {settings.task.name} has no camera `views`; name a camera's stream with "
                "--input, or use --model lidar, tree or mlp"
            )
        view = self.options.view or ("first" if "first" in views else views[0])
        if view not in views:
            raise unknown("view", view, views)
        return view

    def _image(self, name: str, spec: Input, source: Demonstrations) -> Input:
        """Return a camera's input at the size, and with the depth, that were asked for."""
        task, options = source.settings.task, self.options
        if not issubclass(Encoder.named(spec.encoder), ImageEncoder):
            return spec
        if task.action_space and spec.encoder == ImageEncoder.name:
            height, width = DRIVING_SIZE
            spec = spec.with_options(height=height, width=width, quick_jpeg=True)
        if options.size:
            spec = spec.with_options(height=options.size[0], width=options.size[1])
        if not options.depth or spec.options.get("depth"):
            return spec
        depth = task.views[name].depth if name in task.views else None
        if depth is None:
            raise UnderstudyError(f"the {name} view of task {task.name} has no depth stream")
        return spec.with_options(depth=depth, depth_range=depth_range(source, depth))


def _is_image(spec: Input) -> bool:
    return Encoder.named(spec.encoder).dtype == np.uint8


def _scans(inputs: dict[str, Input]) -> dict[str, Input]:
    kinds = {name: Encoder.named(spec.encoder) for name, spec in inputs.items()}
    return {name: inputs[name] for name, kind in kinds.items() if issubclass(kind, ScanEncoder)}


def _goal(settings: Settings) -> dict[str, Input]:
    return {name: spec for name, spec in settings.inputs.items() if name == "goal"}
