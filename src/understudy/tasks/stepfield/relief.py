"""The ground as a grid of heights, in a frame whose x runs down the lane. Metres, radians."""

from __future__ import annotations

from dataclasses import dataclass

import cv2
import numpy as np

CELL = 0.02
ALONG = np.linspace(-0.4, 0.55, 20, dtype=np.float32)
ACROSS = np.array([-0.27, -0.185, -0.09, 0, 0.09, 0.185, 0.27], np.float32)
"""A footprint's strips, from the right: a margin, a track, the belly in three, track, margin."""
TRACKS = [1, 5]
STRIP = np.ones((3, 5), np.uint8)
"""The cells of which a footprint's entry is the highest, since a robot rests on what is highest."""
REACH = 0.3
"""Heights further than this from the tracks' are all alike. A wall counts as this high."""
HALF_LENGTH, HALF_WIDTH = 0.3, 0.235
"""Of the part of the robot that keeps it from a wall."""


@dataclass(frozen=True, eq=False)
class Relief:
    """Heights with no gaps, between two walls."""

    heights: np.ndarray
    """X×Y float32."""
    corner: tuple[float, float]
    """Where the middle of cell [0, 0] is."""
    walls: tuple[float, float]
    """The y of the right and of the left wall, infinite where there is none."""

    def fits(self, poses: np.ndarray) -> np.ndarray:
        """Return which of N×3 poses (x, y, yaw) leave the robot between the walls."""
        _, y, yaw = poses.T
        half = HALF_LENGTH * abs(np.sin(yaw)) + HALF_WIDTH * np.cos(yaw)
        return (y - half > self.walls[0] - CELL) & (y + half < self.walls[1] + CELL)

    def footprints(self, poses: np.ndarray) -> np.ndarray:
        """Return N×ALONG×ACROSS: the ground under each pose, from -1 to 1 about the tracks'."""
        x, y, yaw = poses.astype(np.float32).T
        along, across = (axis.ravel() for axis in np.meshgrid(ALONG, ACROSS, indexing="ij"))
        offsets = np.stack([along, across, np.ones_like(along)]) / np.float32(CELL)
        cos, sin = np.cos(yaw), np.sin(yaw)
        rows = np.column_stack([cos, -sin, x - self.corner[0]]) @ offsets
        columns = np.column_stack([sin, cos, y - self.corner[1]]) @ offsets

        highest = cv2.dilate(self.heights, STRIP)
        lane = self.corner[1] + CELL * np.arange(highest.shape[1])
        highest[:, (lane < self.walls[0]) | (lane > self.walls[1])] = highest.max() + REACH
        ground = cv2.remap(
            highest, columns, rows, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE
        )
        ground = ground.reshape(-1, len(ALONG), len(ACROSS))
        level = ground[:, abs(ALONG) < 0.2][..., TRACKS].mean(axis=(1, 2), keepdims=True)
        return np.clip((ground - level) / REACH, -1, 1)
