"""All that a model file says about itself, so that nothing is repeated by hand on the robot."""

from __future__ import annotations

from typing import Any, Literal, Union

from pydantic import (
    Discriminator,
    Field,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    Tag,
    model_validator,
)
from typing_extensions import Annotated

from understudy.config import Settings
from understudy.config.section import Section
from understudy.config.task import Action
from understudy.perception.lane.outlook import outlook_size
from understudy.policies.camera import Camera
from understudy.policies.novelty import Novelty

FORMAT_VERSION = 1
MIN_SIDE, MAX_SIDE = 32, 1024


class TerrainInputs(Section):
    """Features computed under the card's own terrain settings and body mask."""

    type: Literal["terrain"] = "terrain"
    names: tuple[str, ...] = Field(min_length=1)

    @property
    def shape(self) -> tuple[int]:
        """The length of the vector."""
        return (len(self.names),)


class MapInputs(Section):
    """The outlook: the remembered ground about the robot, and the robot's trail."""

    type: Literal["map"] = "map"
    size: PositiveInt

    @property
    def shape(self) -> tuple[int]:
        """The length of the vector."""
        return (self.size,)


class Crop(Section):
    """A fan of floor that spreads from the robot: `x` metres ahead, and `y` across its far edge."""

    x: tuple[float, float]
    y: tuple[float, float]


class ImageInputs(Section):
    """One frame of height×width×channels bytes: red, green, blue and perhaps depth.

    The network itself scales the bytes, so this is all the preprocessing there is.
    """

    type: Literal["image"] = "image"
    view: str
    colour: str
    depth: str | None = None
    """Stream names."""
    height: int = Field(ge=MIN_SIDE, le=MAX_SIDE)
    width: int = Field(ge=MIN_SIDE, le=MAX_SIDE)
    depth_range: tuple[float, PositiveFloat] = (0.0, 4.0)
    """The metres that map to bytes 1 and 255. Byte 0 means no return."""
    crop: Crop | None = None
    """If set, the frame follows the robot through a fixed camera's image."""

    @model_validator(mode="after")
    def _ordered(self) -> ImageInputs:
        if self.depth_range[0] >= self.depth_range[1]:
            raise ValueError("depth_range is [least, greatest]")
        if self.crop and not (self.depth and 0 < self.crop.x[0] < self.crop.x[1]):
            raise ValueError("a crop needs a depth stream, and must lie ahead of the robot")
        return self

    @property
    def shape(self) -> tuple[int, int, int]:
        """Height, width and channels."""
        return self.height, self.width, 4 if self.depth else 3

    @property
    def streams(self) -> tuple[str, ...]:
        """The streams that make up a frame."""
        return (self.colour, self.depth) if self.depth else (self.colour,)


def _type_of(inputs: Any) -> str:
    kind = inputs.get("type") if isinstance(inputs, dict) else getattr(inputs, "type", None)
    return kind if kind in ("image", "map") else "terrain"


Inputs = Annotated[
    Union[
        Annotated[TerrainInputs, Tag("terrain")],
        Annotated[MapInputs, Tag("map")],
        Annotated[ImageInputs, Tag("image")],
    ],
    Discriminator(_type_of),
]


class Validation(Section):
    """Decisions on whole episodes that were held out of training."""

    episodes: tuple[str, ...]
    confusion: tuple[tuple[NonNegativeInt, ...], ...]
    """Steps by demonstrated action (row) and chosen action (column), in the task's order."""
    baseline: float
    """Accuracy on the same steps of always choosing the training part's commonest action."""

    @property
    def steps(self) -> int:
        """How many decisions were checked."""
        return sum(map(sum, self.confusion))

    @property
    def accuracy(self) -> float:
        """The share of steps on which the model chose as the demonstrator did."""
        return sum(row[index] for index, row in enumerate(self.confusion)) / self.steps

    @property
    def recall(self) -> tuple[float | None, ...]:
        """Accuracy for each demonstrated action, or None where it never came up."""
        rows = enumerate(self.confusion)
        return tuple(row[index] / sum(row) if sum(row) else None for index, row in rows)


class Epoch(Section):
    """One point of the learning curves."""

    training_loss: float
    training_accuracy: float
    validation_loss: float | None = None
    validation_accuracy: float | None = None


class Training(Section):
    """What the model was made from, and how well it copied it."""

    seed: int = 0
    episodes: tuple[str, ...] = ()
    """Every episode used, validation's among them."""
    simulated: bool = False
    """Whether all of them came from the simulator."""
    histogram: dict[str, NonNegativeInt] = Field(default_factory=dict)
    """Demonstrated steps per action, before mirroring."""
    left_out: tuple[str, ...] = ()
    """What was not used, and why."""
    validation: Validation | None = None
    min_leaf: PositiveInt = 2
    confidence: float = Field(default=0.25, gt=0, le=0.5)
    by_cost: bool = False
    """A tree's options: J48's -M and -C, and whether its steps were labelled by cost."""
    pretrained: str | None = None
    """Where the first weights came from, if not from chance."""
    curves: tuple[Epoch, ...] = ()
    best_epoch: int | None = None
    """The epoch whose weights were kept, counted from 1."""
    int8: bool = False
    """Whether the stored network is quantised."""
    int8_agreement: float | None = None
    """The share of held-out frames on which int8 chose as fp32 did, if that was checked."""


class Card(Section):
    """A model's description."""

    format_version: int = Field(default=FORMAT_VERSION, ge=1, le=FORMAT_VERSION)
    kind: str
    """The name given to `understudy train --model`."""
    settings: Settings
    inputs: Inputs
    cameras: dict[str, Camera] = Field(default_factory=dict)
    """By stream name."""
    training: Training = Training()
    novelty: Novelty | None = None
    """What the inputs looked like in training, if there were episodes enough to say."""

    @model_validator(mode="after")
    def _consistent(self) -> Card:
        if not isinstance(self.inputs, ImageInputs) and self.settings.task.terrain is None:
            raise ValueError("a model on terrain features needs the task's terrain settings")
        if isinstance(self.inputs, MapInputs) and self.inputs.size != outlook_size(
            len(self.actions)
        ):
            raise ValueError("its map is not the one that this Understudy makes")
        if self.novelty and not self.novelty.fits(self.inputs.shape):
            raise ValueError("the novelty score does not fit the inputs")
        validation, count = self.training.validation, len(self.actions)
        if validation and not (
            validation.steps and [len(row) for row in validation.confusion] == [count] * count
        ):
            raise ValueError("the confusion matrix does not fit the actions")
        return self

    @property
    def actions(self) -> tuple[str, ...]:
        """The order of the model's scores."""
        return tuple(self.settings.task.actions)

    @property
    def streams(self) -> tuple[str, ...]:
        """The streams that the model reads."""
        if isinstance(self.inputs, ImageInputs):
            return self.inputs.streams
        assert self.settings.task.terrain
        odometry = ["odometry"] if isinstance(self.inputs, MapInputs) else []
        return self.settings.task.terrain.stream, "imu", *odometry


def task_difference(ours: Settings, theirs: Settings) -> str:
    """Return why an action of `ours` would mean another thing under `theirs`, or empty."""
    own, other = ours.task, theirs.task
    if own.name != other.name:
        return f"task {own.name}, not {other.name}"
    if list(own.actions) != list(other.actions):
        return f"actions [{', '.join(own.actions)}], not [{', '.join(other.actions)}]"
    for name in own.actions:
        for key in Action.model_fields:
            was, now = getattr(own.actions[name], key), getattr(other.actions[name], key)
            if was != now and key != "key":
                return f"action {name} with {key} {was}, not {now}"
    return ""
