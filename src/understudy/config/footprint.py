"""A robot's outline on the floor. Metres, in the base frame."""

from __future__ import annotations

import json
from contextlib import suppress
from typing import Any

from pydantic import Field, model_validator

from understudy.config.section import Section

LARGEST = 5.0
"""Metres from the base frame. More was surely meant as centimetres or millimetres."""


class Footprint(Section):
    """A rectangle, as (least, greatest) along each axis, or a circle about the base frame."""

    x: tuple[float, float] | None = None
    y: tuple[float, float] | None = None
    radius: float | None = Field(default=None, gt=0, le=LARGEST)
    height: float = Field(default=1.5, gt=0, le=LARGEST)
    """The robot passes under what is higher."""

    @model_validator(mode="before")
    @classmethod
    def _around_corners(cls, given: Any) -> Any:
        """A costmap lists its footprint's corners, often within a string."""
        with suppress(RecursionError, TypeError, ValueError):
            corners = json.loads(given) if isinstance(given, str) else given
            if isinstance(corners, (list, tuple)) and len(corners) > 2:
                xs, ys = zip(*((float(x), float(y)) for x, y in corners))
                return {"x": (min(xs), max(xs)), "y": (min(ys), max(ys))}
        return given

    @model_validator(mode="after")
    def _one_shape(self) -> Footprint:
        sides = [axis for axis in (self.x, self.y) if axis]
        if len(sides) != (0 if self.radius else 2):
            raise ValueError("give x and y, or else radius, and set any other to null")
        if any(low >= high for low, high in sides):
            raise ValueError("each axis is [least, greatest]")
        if any(abs(end) > LARGEST for axis in sides for end in axis):
            raise ValueError(f"it is in metres, at most {LARGEST:g} from the base frame")
        return self
