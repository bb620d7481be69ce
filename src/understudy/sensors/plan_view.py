"""A picture of the robot's surroundings from above. The robot is in the middle, facing up."""

from __future__ import annotations

import cv2
import numpy as np

from understudy.sensors.picture import AMBER, HEIGHT, INK, PAPER, SLATE, write

RING = (84, 90, 104)


class PlanView:
    """Draws places given in metres in the base frame."""

    def __init__(self, span: int) -> None:
        """`span` is the metres from the robot to each edge."""
        self._span, self._scale = span, HEIGHT / 2 / span
        self._image = np.full((HEIGHT, HEIGHT, 3), PAPER, np.uint8)

    def rays(self, origin: np.ndarray, ends: np.ndarray) -> None:
        """Lighten the lines from one place to each of some others."""
        pixels = self._pixels(ends)
        lines = np.stack([np.broadcast_to(self._pixels(origin[None]), pixels.shape), pixels], 1)
        cv2.polylines(self._image, list(lines), False, SLATE, 2)

    def grid(self) -> None:
        """Draw a ring at each metre."""
        for metres in range(1, self._span + 1):
            radius = round(metres * self._scale)
            cv2.circle(self._image, (HEIGHT // 2, HEIGHT // 2), radius, RING, 1, cv2.LINE_AA)
        write(self._image, "1 m rings", HEIGHT - 78, HEIGHT - 8, 0.45)

    def dots(self, places: np.ndarray) -> None:
        """Mark some places."""
        cv2.polylines(self._image, list(self._pixels(places)[:, None]), True, AMBER, 3)

    def with_robot(self) -> np.ndarray:
        """Return the RGB picture, with an arrowhead for the robot."""
        outline = np.array([(0, -9), (6, 7), (0, 3), (-6, 7)], np.int32) + HEIGHT // 2
        cv2.fillPoly(self._image, [outline], INK, cv2.LINE_AA)
        return self._image

    def _pixels(self, places: np.ndarray) -> np.ndarray:
        pixels = HEIGHT / 2 - places[:, 1::-1] * self._scale
        return np.rint(pixels.clip(-30_000, 30_000)).astype(np.int32)
