"""How a camera in a real room errs: its pose, its focus, its exposure and its white balance."""

from __future__ import annotations

import math

import cv2
import numpy as np
from scipy.spatial.transform import Rotation

from understudy.tasks.pick.sim.model import HEIGHT, WIDTH

MAX_SHIFT, MAX_TURN = 0.02, math.radians(2)
"""The most by which the head camera is not where the robot believes it is."""
BLUR = (0.3, 0.9)
"""Deviations in pixels."""
BRIGHTNESS = (0.38, 0.62)
"""What automatic exposure aims a picture's mean at."""
MAX_GAIN = 2.5
FLICKER, TINT, VIGNETTE = 0.06, 0.06, 0.3
"""Shares: by which exposure varies between frames, a channel is off, and the corners are dark."""


def draw_misalignment(random: np.random.Generator) -> np.ndarray:
    """Return the 4×4 pose of the true camera in the frame of the believed one."""
    shift, turn = (each / np.linalg.norm(each) for each in random.standard_normal((2, 3)))
    pose = np.eye(4)
    pose[:3, :3] = Rotation.from_rotvec(turn * random.uniform(0, MAX_TURN)).as_matrix()
    pose[:3, 3] = shift * random.uniform(0, MAX_SHIFT)
    return pose


class Optics:
    """What lies between the scene and the sensor's noise, for one run."""

    def __init__(self, random: np.random.Generator) -> None:
        self._seed = random.integers(2**32)
        self._blur, self._brightness = random.uniform(*BLUR), random.uniform(*BRIGHTNESS)
        down, across = np.ogrid[-1 : 1 : HEIGHT * 1j, -1 : 1 : WIDTH * 1j]
        shading = 1 - random.uniform(0, VIGNETTE) * (down**2 + across**2) / 2
        tint = 1 + random.uniform(-TINT, TINT, 3)
        self._gains = (200 * shading[..., None] * tint).astype(np.uint8)

    def develop(self, rgb: np.ndarray, frame: tuple[int, ...]) -> np.ndarray:
        """Return a rendered H×W×3 picture as the camera would take it at `frame`."""
        flicker, shake = np.random.default_rng([self._seed, *frame]).uniform(-1, 1, 2)
        mean = max(rgb[::8, ::8].mean() / 255, 1e-3)
        gain = min(self._brightness / mean, MAX_GAIN) * (1 + FLICKER * flicker)
        # The base may still be turning a little, which blurs across.
        blurred = cv2.GaussianBlur(rgb, (5, 5), self._blur * (1.25 + shake / 4), None, self._blur)
        return cv2.multiply(blurred, self._gains, scale=gain / 200)
