"""The `pick` section of a task. Metres and radians; distances are from the middle of the base."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Iterable, Literal, Mapping

from pydantic import Field, PositiveFloat, field_validator, model_validator

from understudy.config.inputs import Input
from understudy.config.options import StreamNeed, TaskSection
from understudy.config.section import Section, in_radians
from understudy.errors import UnderstudyError

if TYPE_CHECKING:
    from understudy.config import Settings
    from understudy.sim.world import World

HEAD_VIEW, OVERHEAD_VIEW = "first", "third"

Shape = Literal["cube", "cylinder", "bar", "bottle", "ball"]
PROPORTIONS: dict[Shape, tuple[float, float]] = {
    "cube": (1, 1), "cylinder": (1, 1.7), "bar": (3, 0.8), "bottle": (1, 2.5), "ball": (1, 1),
}  # fmt: skip
"""Each shape's usual length and height, in widths."""
MAX_HEIGHT = 0.08
"""Anything taller is an obstacle."""


class Colour(Section):
    """A range of colours, in HSV."""

    hue: float = Field(default=0, ge=0, lt=360)
    hue_tolerance: float = Field(default=10, gt=0, le=90)
    """Both in degrees."""
    min_saturation: float = Field(default=0.7, ge=0, le=1)
    min_value: float = Field(default=0.43, ge=0, le=1)


class Block(Colour):
    """The object to pick: what the detector looks for, and what the simulator shows."""

    shape: Shape = "cube"
    size: float = Field(default=0.03, ge=0.01, le=0.045)
    """The width between the fingers, which open to 5 cm."""
    length: float | None = Field(default=None, ge=0.01, le=0.15)
    height: float | None = Field(default=None, ge=0.01, le=MAX_HEIGHT)
    """By default, both are in the shape's usual proportions."""
    min_area: float = Field(default=0.0002, gt=0, lt=1)
    """As a share of the image, so that it holds at any resolution."""

    @model_validator(mode="after")
    def _possible(self) -> Block:
        length, width, height = self.dimensions
        if length < width:
            raise ValueError("`size` is the shorter side on the floor, and `length` the longer")
        if self.shape not in ("cube", "bar") and length != width:
            raise ValueError(f"a {self.shape} is as long as it is wide; what lies flat is a bar")
        if self.shape == "ball" and height != width:
            raise ValueError("a ball is as high as it is wide")
        return self

    @property
    def dimensions(self) -> tuple[float, float, float]:
        """Length, width and height, as it rests on the floor."""
        length, height = (self.size * each for each in PROPORTIONS[self.shape])
        return self.length or length, self.size, self.height or min(height, MAX_HEIGHT)


class Pick(TaskSection):
    """The block, the expert's thresholds and the resets."""

    name = "pick"
    avoids_obstacles = False  # It drives right up to the block, and watches its own arm.
    paths = ("examples",)
    flags: ClassVar[Mapping[str, str]] = {"scene": "pick: plain, furnished or one_room."}

    scene: Literal["plain", "furnished", "one_room"] = "plain"
    """The simulator's: the paper's arena, a furnished room for each seed, or one for them all."""
    start: Literal["anywhere", "ahead"] = "anywhere"
    """Where a reset leaves the block."""
    block: Block = Block()
    examples: str | None = None
    """A picture of the block, or a folder of them. Loading puts their colour in `block` instead."""
    tilt: float = Field(default=0.7, ge=0, le=1.4)
    """How far the head looks down."""
    angle_limit: PositiveFloat = 0.25
    """The expert turns to a block whose bearing is larger."""
    grasp_distance: PositiveFloat = 0.44
    """The expert grasps a block that is less far ahead."""
    slow_distance: PositiveFloat = 0.62
    """The expert takes small steps to a block that is less far ahead, if the task has them."""
    open_floor: PositiveFloat = 1.1
    """With no block in view, the expert drives on while this much floor is clear ahead."""
    wall_margin: float = Field(default=0.3, ge=0.2)
    """How far from the walls a reset keeps the robot and the block."""

    _not_degrees = field_validator("angle_limit")(in_radians)

    @model_validator(mode="before")
    @classmethod
    def _colour_from_examples(cls, given: Any) -> Any:
        """Episodes, models and other computers thus need no pictures."""
        if not (isinstance(given, Mapping) and isinstance(given.get("examples"), str)):
            return given
        from understudy.tasks.pick.colours import colour_in_pictures

        block = given.get("block", {})
        if isinstance(block, Block):
            block = block.model_dump(exclude_unset=True)
        if not isinstance(block, Mapping):
            return given
        try:
            colour = colour_in_pictures(Path(given["examples"]))
        except UnderstudyError as error:
            raise ValueError(f"examples: {error}") from None
        return {**given, "examples": None, "block": {**colour.model_dump(), **block}}

    @property
    def title(self) -> str | None:
        return None if self.scene == "plain" else self.scene

    def check(self, settings: Settings) -> None:
        if "course" in (settings.task.model_extra or {}):
            raise ValueError(
                f"{settings.task.name} is a pick task, so it takes no stepfield course"
            )

    def needs(self, settings: Settings) -> Iterable[StreamNeed]:
        """The block is placed by the head camera's depth."""
        view = settings.task.views.get(HEAD_VIEW)
        return [StreamNeed(view.depth, "range", placed=True)] if view and view.depth else []

    def inputs(self, settings: Settings) -> Mapping[str, Input]:
        view = settings.task.views.get(OVERHEAD_VIEW)
        if view is None:
            return {}
        streams = {"colour": view.colour, "depth": view.depth}
        return {OVERHEAD_VIEW: Input(encoder="overhead", options=streams)}

    def world(self, settings: Settings, perturbed: bool) -> World:
        # Imported on demand: loading MuJoCo's renderer is slow, and breaks torch's optimisers.
        from understudy.tasks.pick.sim.world import LocobotWorld

        return LocobotWorld(settings, perturbed)
