"""Finding dark tape on the floor in a calibrated camera's frame. Metres, in the base frame."""

from __future__ import annotations

import cv2
import numpy as np

from understudy.encoders.image import shrink
from understudy.errors import UnderstudyError
from understudy.messages import Reading
from understudy.perception.rays import rays
from understudy.tasks.follow.options import Track

SIZE = (80, 60)
"""Pixels. At this size the joints of a floor are thinner than the blur, and the tape is not."""
BAND = 0.15
"""The deviation of the distances that count, as a share of the look-ahead."""
CONTRAST = 0.6
"""The most light that tape gives, as a share of the floor's."""
SAME_TAPE = 1.5
"""How much lighter than its darkest spot the tape may be."""
WIDEST = 4
"""In tape widths, measured round the robot. What is wider is a dark floor or a shadow."""


class TapeFinder:
    """Looks for the tape at one distance from the robot."""

    def __init__(self, track: Track) -> None:
        self._track = track
        self._view: tuple[object, ...] = ()

    def find(self, reading: Reading, rgb: np.ndarray) -> np.ndarray | None:
        """Return x and y of the tape's middle near the look-ahead, or None if there is no tape."""
        self._aim(reading, rgb.shape[1], rgb.shape[0])
        # Tape is dark in every channel, unlike a floor of a deep colour.
        red, green, blue = cv2.split(shrink(rgb, SIZE))
        light = cv2.blur(cv2.max(cv2.max(red, green), blue), (5, 3)).astype(np.float32) + 4
        seen = light[self._near]
        darkest = seen.min()
        if darkest > CONTRAST * np.sort(seen)[3 * len(seen) // 4]:
            return None
        darkness = (SAME_TAPE - light / darkest).clip(0, 0.25) * 4 * self._near
        _, pieces = cv2.connectedComponents((darkness > 0).astype(np.uint8))
        weights = darkness * self._weights
        weights *= pieces == np.bincount(pieces.ravel(), weights.ravel()).argmax()
        if not 0 < weights.sum() < WIDEST * self._track.tape_width:
            return None
        return np.tensordot(self._floor, weights) / weights.sum()

    def _aim(self, reading: Reading, width: int, height: int) -> None:
        """Work out where each pixel meets the floor, taken to be at the base frame's height."""
        info, pose, reach = reading.info, reading.pose, self._track.look_ahead
        if info is None or pose[2, 3] <= 0:
            raise UnderstudyError(
                "the expert needs the camera's CameraInfo, and its pose above the floor from tf or "
                f"from the `mount` of the stream {self._track.stream!r}"
            )
        view = (width, height, pose.tobytes(), info.K.tobytes())
        if view == self._view:
            return
        own = np.array([cv2.resize(plane, SIZE) for plane in rays(info, width, height)])
        directions = np.tensordot(pose[:3, :3], own, 1)
        length = pose[2, 3] / np.maximum(-directions[2], 1e-6)
        floor = pose[:2, 3, None, None] + directions[:2] * length
        offset = (np.hypot(*floor) - reach) / (BAND * reach)
        near = abs(offset) < 3
        if not near.any():
            raise UnderstudyError(
                f"the camera sees no floor {reach:g} m from the robot; "
                "tilt it, or change track.look_ahead"
            )
        (x_down, x_across), (y_down, y_across) = np.gradient(floor[0]), np.gradient(floor[1])
        area = abs(x_down * y_across - x_across * y_down)
        bell = np.exp(-(offset**2) / 2) / (np.sqrt(2 * np.pi) * BAND * reach)
        # The weights of a strip that crosses the band add up to its width.
        self._view, self._floor, self._near, self._weights = view, floor, near, near * area * bell
