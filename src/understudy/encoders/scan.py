"""A laser scan at fixed bearings from the base, whatever scanner took it and wherever it sits."""

from __future__ import annotations

import math

import numpy as np
from pydantic import Field, field_validator

from understudy.config.section import Section, in_radians
from understudy.encoders.encoder import Encoder
from understudy.messages import Snapshot
from understudy.perception import laser
from understudy.perception.geometry import in_boxes

NEAREST = 0.05
"""Metres. Anything nearer the base's origin counts as this near."""
DENSITY = 1.9
"""The least beams to a sector. A coarser scanner's beams are widened, so that none is skipped."""


class ScanOptions(Section):
    """A stream, and the sectors into which it is divided."""

    stream: str = "scan"
    beams: int = Field(default=180, ge=8, le=2048)
    span: float = Field(default=math.tau, ge=0.1)
    """Radians, centred straight ahead."""
    max_range: float = Field(default=5.0, ge=0.5, le=100)

    _not_degrees = field_validator("span")(in_radians)


class ScanEncoder(Encoder):
    """For each sector from right to left, log(`max_range` ÷ the distance to its nearest point).

    It is 0 where nothing was seen within `max_range`, however the driver reports that.
    """

    name = "scan"
    Options = ScanOptions
    options: ScanOptions

    @property
    def shape(self) -> tuple[int, ...]:
        return (self.options.beams,)

    @property
    def streams(self) -> tuple[str, ...]:
        return (self.options.stream,)

    def encode(self, snapshot: Snapshot) -> np.ndarray:
        options, beams = self.options, laser.beams(snapshot[self.options.stream])
        width = options.span / options.beams
        points = beams.points
        if body := self.settings.robot.body:
            points = points[~in_boxes(points.T, body)]
        x, y = points[:, 0], points[:, 1]
        if (copies := math.ceil(DENSITY * beams.step / width)) > 1:
            x, y = _widened(x + 1j * y, complex(*beams.origin[:2]), beams.step, min(copies, 64))
        # The first and last sectors gather whatever lies outside the span.
        sectors = (np.arctan2(y, x) / width + (options.beams / 2 + 1)).astype(int)
        sectors = np.minimum(np.maximum(sectors, 0), options.beams + 1)
        squares = np.full(options.beams + 2, options.max_range**2)
        np.minimum.at(squares, sectors, x * x + y * y)
        nearness = np.log(options.max_range**2 / np.maximum(squares[1:-1], NEAREST**2)) / 2
        return nearness.astype(self.dtype)

    def mirror(self, samples: np.ndarray) -> np.ndarray:
        return samples[:, ::-1]


def _widened(
    places: np.ndarray, scanner: complex, step: float, copies: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return the x and y of copies of each point, spread over the angle that its beam covers."""
    turns = np.exp(1j * step * (np.arange(copies) - (copies - 1) / 2) / copies)
    spread = np.outer(places - scanner, turns).ravel() + scanner
    return spread.real, spread.imag
