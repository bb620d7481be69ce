"""How unlike its training a model's input is. It looks at the input, and never into the model."""

from __future__ import annotations

from typing import Callable, Literal, Union

import cv2
import numpy as np
from pydantic import Field, NonNegativeFloat, PositiveFloat, model_validator
from typing_extensions import Annotated

from understudy.config.section import Section
from understudy.policies.layout import Layout, layout
from understudy.policies.scan_novelty import Clearances

PATCHES = (16, 12)
"""A frame is judged as so many patches, across and down."""
WEIGHTS = np.repeat(np.arange(PATCHES[1]) + 0.5, PATCHES[0]) / (PATCHES[0] * PATCHES[1] ** 2 / 2)
"""Each patch's part in the score, of 1 in all. Lower rows lie nearer the robot, and count more."""
SHADE = np.array([12, 3, 3], np.uint8)
"""One shade in OpenCV's 8-bit L, a and b. It is widest in L, which varies with the light."""
SHADES = (2, *(255 // SHADE + 1).tolist())
"""A patch is underfoot or not, and has a shade in each channel."""
ALIKE = 2
"""Patches this many shades apart are one surface."""
EDGE = np.array([4, 2, 2])
"""Shades by which a channel changes at an edge. A shadow changes only the first."""
SLACK = 1.25
"""A colour may fill this many times the greatest share of a frame that it filled in training."""
MAX_REACH = 8


def swatches(frame: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each patch's flat index into `SHADES`, and the share of the frame that is like it.

    Where a patch lies is ignored, so a known wall at a new distance is nothing new. Whether it is
    underfoot, with no edge between it and the bottom of the frame, is kept. That tells a floor
    from a wall or a background of the same colour.
    """
    small = np.ascontiguousarray(cv2.resize(frame, PATCHES, interpolation=cv2.INTER_AREA)[..., :3])
    shades = (cv2.cvtColor(small, cv2.COLOR_RGB2Lab) // SHADE).astype(np.int8)
    # Two rows apart, since an edge that crosses a patch is shared between two differences.
    below = shades[np.minimum(np.arange(len(shades)) + 2, len(shades) - 1)]
    unbroken = (np.abs(shades - below) <= EDGE).all(axis=2)
    underfoot = np.logical_and.accumulate(unbroken[::-1])[::-1]
    indices = np.ravel_multi_index((underfoot, *shades.transpose(2, 0, 1)), SHADES).ravel()
    kinds, inverse, counts = np.unique(indices, return_inverse=True, return_counts=True)
    places = np.array(np.unravel_index(kinds, SHADES), np.int8)
    places[0] *= ALIKE + 1
    alike = np.abs(places[:, :, None] - places[:, None]).max(axis=0) <= ALIKE
    return indices, (alike @ counts / len(indices))[inverse]


def detail(frame: np.ndarray) -> float:
    """Return the sharpest contrast between a patch and its neighbours. Even shading has none."""
    small = cv2.resize(frame, PATCHES, interpolation=cv2.INTER_AREA)
    return float(np.abs(cv2.Laplacian(small, cv2.CV_16S)[1:-1, 1:-1, :3]).max())


def excess(allowed: np.ndarray, indices: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """Return the weighted share beyond what is allowed, given `swatches` or rows of them."""
    return np.maximum(1 - allowed[indices] / shares, 0) @ WEIGHTS


class Palette(Section):
    """The colours of the training frames, and how much of a frame each has ever filled."""

    type: Literal["palette"] = "palette"
    shares: dict[
        Annotated[int, Field(ge=0, lt=int(np.prod(SHADES)))], Annotated[float, Field(gt=0, le=1)]
    ]
    """By flat index into `SHADES`."""
    reach: int = Field(ge=0, le=MAX_REACH)
    """How many shades a colour may be from one of these, and still count as it."""
    least_detail: NonNegativeFloat = 0
    """A frame with less `detail` is wholly novel: a covered lens may be of a familiar colour."""
    layout: Layout | None = None
    """So is one that is laid out like none in training: another place may have known colours."""
    threshold: PositiveFloat

    def fits(self, shape: tuple[int, ...]) -> bool:
        """Whether inputs of this shape can be scored."""
        return len(shape) == 3

    def scorer(self) -> Callable[[np.ndarray], float]:
        """Return a function that gives the share of a frame which training does not explain."""
        allowed, known = self.allowed(), self.layout
        distance = known.distance() if known else None

        def score(frame: np.ndarray) -> float:
            blurred = self.least_detail and detail(frame) < self.least_detail
            elsewhere = known and distance and distance(layout(frame)) > known.limit
            return 1.0 if blurred or elsewhere else float(excess(allowed, *swatches(frame)))

        return score

    def describe(self, score: float) -> str:
        """Return a score in words."""
        return f"{score:.0%} of the image is unlike its training (limit {self.threshold:.0%})"

    def describe_limit(self) -> str:
        """Return in words when the threshold is passed."""
        return f"over {self.threshold:.0%} of the image is unlike its training"

    def allowed(self) -> np.ndarray:
        """Return the share of a frame that each shade may fill, by flat index."""
        seen, table = np.zeros(SHADES, np.float32), np.zeros(SHADES, np.float32)
        seen.flat[list(self.shares)] = list(self.shares.values())
        seen[0] = seen.max(axis=0)  # The floor goes on behind whatever lies on it.
        for light in range(SHADES[1]):
            # However long the reach, under half the lightness is another matter: the dark.
            lightest = min(light + self.reach, 2 * light + 1)
            table[:, light] = seen[:, max(light - self.reach, 0) : lightest + 1].max(axis=1)
        for axis in (2, 3):
            lines = table.swapaxes(0, axis)
            for _ in range(self.reach):
                lines[1:] = np.maximum(lines[1:], lines[:-1])
                lines[:-1] = np.maximum(lines[1:], lines[:-1])
        return SLACK * table.ravel()


class Ranges(Section):
    """The least and the greatest value that each element of a vector had in training."""

    type: Literal["ranges"] = "ranges"
    least: tuple[float, ...] = Field(min_length=1)
    greatest: tuple[float, ...]
    threshold: PositiveFloat

    @model_validator(mode="after")
    def _paired(self) -> Ranges:
        if len(self.least) != len(self.greatest):
            raise ValueError("each least value needs a greatest")
        return self

    def fits(self, shape: tuple[int, ...]) -> bool:
        """Whether inputs of this shape can be scored."""
        return shape == (len(self.least),)

    def scorer(self) -> Callable[[np.ndarray], float]:
        """Return a function that gives `outside` for one vector."""
        return lambda vector: float(self.outside(vector))

    def outside(self, samples: np.ndarray) -> np.ndarray:
        """Return how far out two elements of each vector are, in widths of their ranges."""
        least, greatest = np.array(self.least), np.array(self.greatest)
        width = np.where(greatest > least, greatest - least, np.inf)
        outside = np.maximum(least - samples, samples - greatest).clip(0) / width
        # The second furthest, since a count such as `stuck_steps` may run up on known ground.
        place = -min(len(least), 2)
        return np.partition(outside, place)[..., place]

    def describe(self, score: float) -> str:
        """Return a score in words."""
        return f"{self._outside_by(f'{score:.2g}')} (limit {self.threshold:.2g})"

    def describe_limit(self) -> str:
        """Return in words when the threshold is passed."""
        return self._outside_by(f"over {self.threshold:.2g}")

    def _outside_by(self, widths: str) -> str:
        values = "two of its inputs lie" if len(self.least) > 1 else "its input lies"
        return f"{values} outside the range seen in training, by {widths} times that range's width"


Novelty = Union[Palette, Ranges, Clearances]
