"""How edges and contrast are spread over a frame. That tells places apart, and hardly the light."""

from __future__ import annotations

from typing import Callable

import cv2
import numpy as np
from pydantic import Field, PositiveFloat, model_validator

from understudy.config.section import Section

SIZE, BANDS = (32, 24), 3
"""A frame is judged at this size, in so many bands from top to bottom."""
DARK = 12
"""Bytes that are added before any ratio is taken, since the dark is mostly noise."""
MEASURES = 16 * BANDS - 1
CORNERS, BARE = slice(12 * BANDS, 13 * BANDS), 0.2
"""Where the median strength of corners is among those, and the most that it is in a bare scene."""


def layout(frame: np.ndarray) -> np.ndarray:
    """Return `MEASURES` numbers, of ratios of brightness and so free of the exposure."""
    rgb = cv2.resize(frame, SIZE, interpolation=cv2.INTER_AREA)[..., :3] + np.float32(DARK)
    total = rgb.sum(axis=2)
    light = np.log(total)
    across, down = cv2.Sobel(light, -1, 1, 0), cv2.Sobel(light, -1, 0, 1)
    spots = 2 * cv2.Laplacian(light, -1)
    corners = 8 * np.sqrt(np.abs(cv2.cornerMinEigenVal(light, 3)))
    colour = np.abs(cv2.Laplacian(rgb / total[..., None], -1)).sum(axis=2)
    edges = np.abs([across, down, across + down, across - down, spots, corners, colour])
    edges, light = edges.reshape(len(edges), BANDS, -1), light.reshape(BANDS, -1)
    # The mean counts a few strong edges, and the median a pattern that is everywhere.
    strengths = edges.mean(axis=2).ravel(), np.median(edges, axis=2).ravel()
    brightness = light.mean(axis=1)
    return np.concatenate([*strengths, 3 * light.std(axis=1), brightness[:-1] - brightness[-1]])


class Layout(Section):
    """The mean `layout` of the training frames, and how it varied."""

    mean: tuple[float, ...] = Field(min_length=MEASURES, max_length=MEASURES)
    whitening: tuple[tuple[float, ...], ...]
    """The matrix that makes training's departures from the mean independent, and of deviation 1."""
    limit: PositiveFloat
    """A frame that is further off is of another place."""

    @model_validator(mode="after")
    def _square(self) -> Layout:
        if [len(row) for row in self.whitening] != [MEASURES] * MEASURES:
            raise ValueError(f"the whitening must be {MEASURES}×{MEASURES}")
        return self

    def distance(self) -> Callable[[np.ndarray], np.ndarray]:
        """Return a function from layouts to their Mahalanobis distances, about 1 in training.

        That of a bare scene is 0: its few edges move with the robot, and tell nothing of the place.
        """
        mean, whitening = np.array(self.mean), np.array(self.whitening)

        def distances(layouts: np.ndarray) -> np.ndarray:
            busy = layouts[..., CORNERS].mean(axis=-1) > BARE
            return busy * np.sqrt((((layouts - mean) @ whitening) ** 2).mean(axis=-1))

        return distances
