"""A picture of the robot's surroundings from above. The robot is in the middle, facing up."""

from __future__ import annotations

import math

import cv2
import numpy as np

from understudy.sensors.picture import AMBER, HEIGHT, INK, PAPER, SLATE, write

RING, GOAL = (84, 90, 104), (90, 200, 255)
SPAN = 4
"""Metres from the robot to each edge."""
SCALE = HEIGHT / 2 / SPAN


class PlanView:
    """Draws places given in metres in the base frame."""

    def __init__(self) -> None:
        self._image = np.full((HEIGHT, HEIGHT, 3), PAPER, np.uint8)

    def rays(self, origin: np.ndarray, ends: np.ndarray) -> None:
        """Lighten the lines from one place to each of some others."""
        pixels = self._pixels(ends)
        lines = np.stack([np.broadcast_to(self._pixels(origin[None]), pixels.shape), pixels], 1)
        cv2.polylines(self._image, list(lines), False, SLATE, 2)

    def grid(self) -> None:
        """Draw a ring at each metre."""
        for metres in range(1, SPAN + 1):
            radius = round(metres * SCALE)
            cv2.circle(self._image, (HEIGHT // 2, HEIGHT // 2), radius, RING, 1, cv2.LINE_AA)
        write(self._image, "1 m rings", HEIGHT - 78, HEIGHT - 8, 0.45)

    def dots(self, places: np.ndarray) -> None:
        """Mark some places."""
        marked = np.zeros((HEIGHT + 2, HEIGHT + 2), np.uint8)  # Its border takes those outside.
        columns, rows = (self._pixels(places) + 1).clip(0, HEIGHT + 1).T
        marked[rows, columns] = 1
        self._image[cv2.dilate(marked[1:-1, 1:-1], np.ones((3, 3), np.uint8)) > 0] = AMBER

    def goal(self, place: tuple[float, float] | None) -> None:
        """Mark the goal, or point to it if it lies beyond the last ring."""
        metres = math.hypot(*place) if place else 0
        write(self._image, f"goal {metres:.1f} m" if place else "no goal", 8, HEIGHT - 8, 0.5, GOAL)
        if place and metres < SPAN:
            (centre,) = self._pixels(np.array([place])).tolist()
            cv2.circle(self._image, tuple(centre), 8, GOAL, 3, cv2.LINE_AA)
        elif place:
            tail, tip = self._pixels(np.outer([SPAN - 0.7, SPAN - 0.1], place) / metres).tolist()
            cv2.arrowedLine(self._image, tuple(tail), tuple(tip), GOAL, 3, cv2.LINE_AA, 0, 0.45)

    def with_robot(self) -> np.ndarray:
        """Return the RGB picture, with an arrowhead for the robot."""
        outline = np.array([(0, -9), (6, 7), (0, 3), (-6, 7)], np.int32) + HEIGHT // 2
        cv2.fillPoly(self._image, [outline], INK, cv2.LINE_AA)
        return self._image

    def _pixels(self, places: np.ndarray) -> np.ndarray:
        pixels = HEIGHT / 2 - places[:, 1::-1] * SCALE
        return np.rint(pixels.clip(-30_000, 30_000)).astype(np.int32)
