"""How a simulated camera's colour and depth err. The figures are a RealSense's."""

from __future__ import annotations

import cv2
import numpy as np

MIN_RANGE = 0.17
DEPTH_NOISE = 0.002
"""Deviation in metres at 1 m. A stereo camera's grows with the square of the range."""
HOLES = 0.005
"""The share of depth pixels with no measurement."""


class CameraNoise:
    """Sensor noise. Each frame takes a new slice of one long draw, which is far quicker."""

    def __init__(self, scale: float) -> None:
        """`scale` multiplies every deviation."""
        random = np.random.default_rng(0)
        self._normal = scale * random.standard_normal(2**21, np.float32)
        self._with_holes = np.where(random.random(2**21) < HOLES, np.float32("nan"), self._normal)
        self.seed(0)

    def seed(self, seed: int) -> None:
        """Start a run, with its own amount of noise."""
        self._seed, random = seed, np.random.default_rng([seed, 1])
        self._grain, self._roughness = random.uniform((1.0, 0.7), (3.0, 1.5)).tolist()

    def colour(self, rgb: np.ndarray, frame: tuple[int, ...]) -> np.ndarray:
        """Return H×W×3 uint8 with the grain of this run and `frame`."""
        grain = self._slice(self._normal, rgb, frame)
        return cv2.addWeighted(rgb, 1, grain, self._grain, 0, dtype=cv2.CV_8U)

    def depth(self, metres: np.ndarray, frame: tuple[int, ...]) -> np.ndarray:
        """Return H×W metres with noise, NaN where the camera would have no measurement."""
        error = self._slice(self._with_holes, metres, frame) * (self._roughness * DEPTH_NOISE)
        return np.where(metres < MIN_RANGE, np.float32("nan"), metres + error * metres * metres)

    def _slice(self, draw: np.ndarray, image: np.ndarray, frame: tuple[int, ...]) -> np.ndarray:
        start = np.random.default_rng([self._seed, 2, *frame]).integers(len(draw) - image.size)
        return draw[start : start + image.size].reshape(image.shape)
