"""A fixed RGB-D camera above the floor, placed by nothing but the floor that it sees.

The floor frame has its origin under the camera, x to the image's right and z up. Metres.
"""

from __future__ import annotations

import math
from dataclasses import dataclass

import cv2
import numpy as np

from understudy.errors import UnderstudyError
from understudy.messages import Reading
from understudy.perception.decode import depth
from understudy.perception.rays import rays
from understudy.tasks.pick.floor import fit_plane

SAMPLED_ROWS = 40
MIN_SAMPLES = 100
MAX_TILT = math.radians(30)
MAX_BEND = 0.03
"""How far lens distortion may move a point of the floor."""


@dataclass(frozen=True, eq=False)
class Overhead:
    """What one depth image shows of the floor and of what stands on it."""

    altitude: float
    heights: np.ndarray
    """H×W float32 above the floor, and 0 where there is no measurement."""
    to_pixels: np.ndarray
    """The 3×3 homography from the floor's x and y to column and row."""
    bounds: np.ndarray
    """2×2: the least x and y of the floor in view, and the greatest."""
    pixel: float
    """The side of a pixel on the floor, under the camera."""

    @classmethod
    def of(cls, reading: Reading) -> Overhead:
        """Fit the floor, which must fill most of a depth image."""
        metres = depth(reading.message)
        directions = rays(reading.info, metres.shape[1], metres.shape[0])
        stride = max(1, len(metres) // SAMPLED_ROWS)
        rows, columns = np.mgrid[: len(metres) : stride, : metres.shape[1] : stride].reshape(2, -1)
        sampled = directions[:, rows, columns].T.astype(float)
        plane = _floor(sampled, metres[rows, columns])
        altitude = 1 / math.hypot(*plane)
        down = plane * altitude
        if down[2] < math.cos(MAX_TILT):
            raise UnderstudyError(
                f"the overhead camera sees no floor within {math.degrees(MAX_TILT):.0f}° of "
                "straight down"
            )

        right = np.cross((0, 1, 0), down)
        right /= np.linalg.norm(right)
        floor = sampled @ np.array([right, np.cross(right, down)]).T / (sampled @ plane)[:, None]
        pixels = np.column_stack([columns, rows]).astype(float)
        to_floor = cv2.findHomography(pixels[::7], floor[::7])[0]
        if to_floor is None or np.abs(_project(pixels, to_floor) - floor).max() > MAX_BEND:
            raise UnderstudyError("the overhead camera's lens bends the floor; rectify its images")

        heights = altitude * (1 - metres * np.tensordot(plane.astype(np.float32), directions, 1))
        heights[np.isnan(heights)] = 0
        return cls(
            altitude,
            cv2.medianBlur(heights, 3),  # At 4 m a stereo camera's noise is several centimetres.
            np.linalg.inv(to_floor),
            np.array([floor.min(axis=0), floor.max(axis=0)]),
            altitude * float(abs(sampled[1, 0] - sampled[0, 0])) / stride,
        )

    def sample(self, image: np.ndarray, places: np.ndarray) -> np.ndarray:
        """Return what an aligned image shows at R×C×2 places of the floor; 0 outside it."""
        pixels = _project(places, self.to_pixels).astype(np.float32)
        return cv2.remap(image, pixels, None, cv2.INTER_LINEAR)

    def between(self, low: float, high: float) -> tuple[np.ndarray, np.ndarray]:
        """Return the N×2 places and the N heights of the pixels between two heights."""
        rows, columns = np.nonzero((self.heights > low) & (self.heights < high))
        heights, pixels = self.heights[rows, columns], np.column_stack([columns, rows])
        hidden = _project(pixels.astype(float), np.linalg.inv(self.to_pixels))
        return self.beneath(hidden, heights), heights

    def beneath(self, places: np.ndarray, heights: np.ndarray | float) -> np.ndarray:
        """Return where things truly stand that are so high, and hide …×2 places of the floor."""
        return places * (1 - np.asarray(heights)[..., None] / self.altitude)


def _floor(directions: np.ndarray, metres: np.ndarray) -> np.ndarray:
    """Return the p for which p·point = 1 on the floor, given N×3 rays and their N depths."""
    valid = np.isfinite(metres)
    if valid.sum() < MIN_SAMPLES:
        raise UnderstudyError("the overhead depth image has too few valid pixels to show a floor")
    return fit_plane(directions[valid], metres[valid])


def _project(points: np.ndarray, homography: np.ndarray) -> np.ndarray:
    return cv2.perspectiveTransform(points.reshape(1, -1, 2), homography).reshape(points.shape)
