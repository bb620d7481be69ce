"""The floor ahead of the robot, cut from the image of a camera on the ceiling."""

from __future__ import annotations

import math

import numpy as np
from pydantic import Field, PositiveFloat, model_validator

from understudy.config.section import Section
from understudy.encoders.image import MAX_SIDE, MIN_SIDE, ImageEncoder, ImageOptions, shrink
from understudy.encoders.landmarks import Landmark
from understudy.errors import UnderstudyError
from understudy.messages import Snapshot
from understudy.perception import decode
from understudy.tasks.pick.localisation import find_robot
from understudy.tasks.pick.overhead import Overhead

MAX_SAMPLES = 2048
"""Along one side, before they are averaged."""


class Crop(Section):
    """A fan of floor that spreads from the robot: `x` metres ahead, and `y` across its far edge.

    By default it is about what a LoCoBot's head camera sees, so that the labels can be read off it.
    """

    x: tuple[float, float] = (0.32, 1.64)
    y: tuple[float, float] = (-1.1, 1.1)

    @model_validator(mode="after")
    def _ahead(self) -> Crop:
        if not 0 < self.x[0] < self.x[1]:
            raise ValueError("a crop must lie ahead of the robot")
        return self


class OverheadOptions(ImageOptions):
    """An image whose fourth channel is the height above the floor."""

    depth: str
    height: int = Field(default=48, ge=MIN_SIDE, le=MAX_SIDE)
    width: int = Field(default=48, ge=MIN_SIDE, le=MAX_SIDE)
    depth_range: tuple[float, PositiveFloat] = (0.0, 1.0)
    crop: Crop = Crop()


class OverheadEncoder(ImageEncoder):
    """A row is a distance ahead and a column a bearing, as in the robot's own camera."""

    name = "overhead"
    Options = OverheadOptions
    options: OverheadOptions

    def encode(self, snapshot: Snapshot) -> np.ndarray:
        options, crop = self.options, self.options.crop
        colour = decode.colour_view(snapshot[options.colour].message)
        view = Overhead.of(snapshot[options.depth])
        if colour.shape[:2] != view.heights.shape:
            raise UnderstudyError(
                f"the {options.colour!r} and {options.depth!r} images differ in size; "
                "use depth that is aligned to colour"
            )
        x, y, yaw = find_robot(view)
        ahead = _samples(crop.x, options.height, view.pixel)[:, None]
        left = _samples(crop.y, options.width, view.pixel) * ahead / crop.x[1]
        cos, sin = math.cos(yaw), math.sin(yaw)
        places = np.dstack([x + ahead * cos - left * sin, y + ahead * sin + left * cos])
        size = (options.width, options.height)
        heights = shrink(view.sample(view.heights, places), size)
        colour = shrink(view.sample(colour, places), size)
        return np.dstack([colour, self.levels(heights).astype(np.uint8)])

    def landmark(self, snapshot: Snapshot, sample: np.ndarray) -> Landmark | None:
        return None


def _samples(span: tuple[float, float], cells: int, pixel: float) -> np.ndarray:
    """Return places from a span's end to its start: as many in each cell as it covers pixels."""
    start, end = span
    count = cells * int(np.clip(round((end - start) / cells / pixel), 1, MAX_SAMPLES // cells))
    return end + (start - end) * (np.arange(count) + 0.5) / count
