"""The `pick` section of a task. Metres and radians; distances are from the middle of the base."""

from __future__ import annotations

from typing import TYPE_CHECKING, Iterable, Literal, Mapping

from pydantic import Field, PositiveFloat, field_validator

from understudy.config.inputs import Input
from understudy.config.options import StreamNeed, TaskSection
from understudy.config.section import Section, in_radians

if TYPE_CHECKING:
    from understudy.config import Settings
    from understudy.sim.world import World

HEAD_VIEW, OVERHEAD_VIEW = "first", "third"


class Block(Section):
    """What the detector looks for."""

    size: float = Field(default=0.03, ge=0.01, le=0.045)
    """The side of the cube, which must fit the gripper's 5 cm."""
    hue: float = Field(default=0, ge=0, lt=360)
    hue_tolerance: float = Field(default=10, gt=0, le=90)
    """Both in degrees."""
    min_saturation: float = Field(default=0.7, ge=0, le=1)
    min_value: float = Field(default=0.43, ge=0, le=1)
    min_area: float = Field(default=0.0002, gt=0, lt=1)
    """As a share of the image, so that it holds at any resolution."""


class Pick(TaskSection):
    """The block, the expert's thresholds and the resets."""

    name = "pick"

    start: Literal["anywhere", "ahead"] = "anywhere"
    """Where a reset leaves the block."""
    block: Block = Block()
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
