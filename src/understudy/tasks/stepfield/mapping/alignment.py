"""Which way is up and which way the lane runs, from the square faces of posts and walls.

These are aids. Where the ground shows no such faces, the mapper goes by the IMU and odometry.
"""

from __future__ import annotations

import math

import cv2
import numpy as np

from understudy.perception.geometry import rotation_matrix

SPAN = 3
"""The pixels between the points from which a surface's normal is taken."""
CONES = (0.3, 0.3, 0.2, 0.15, 0.1, 0.1, 0.07, 0.07)
"""How far, in radians, a normal may be from the last estimate of up, round by round."""
NOTICEABLE = 0.025
"""The accelerometer is believed if the ground agrees with it to within this angle."""
SLICE = 0.01
SHARP, BLUR = 2.0, 9
"""Upright faces pack points at least this much more densely than they lie over so many slices."""
NEAREST_WALL = 0.2
WALL_SHARE = 0.05
"""The share of a scan's points that, lying in one vertical slice along the lane, make a wall."""


def true_tilt(cloud: np.ndarray, roll: float, pitch: float) -> tuple[float, float]:
    """Return the roll and pitch that would make the tops of the posts level in an H×W×3 cloud.

    The cloud was levelled by the IMU's `roll` and `pitch`, which are wrong while the robot rocks.
    """
    grid = cv2.blur(np.nan_to_num(cloud, nan=1e3), (SPAN, SPAN))[::SPAN, ::SPAN]
    grid[grid[..., 2] > 10] = np.nan
    normals = np.cross(np.diff(grid, axis=0)[:, :-1], np.diff(grid, axis=1)[:-1]).reshape(-1, 3)
    lengths = np.linalg.norm(normals, axis=1)
    normals = normals[lengths > 0] / lengths[lengths > 0, None]
    normals *= np.sign(normals[:, 2:])
    up = np.array([0.0, 0.0, 1.0])
    for cone in CONES:
        total = np.exp((normals @ up - 1) / cone**2) @ normals + 1e-6 * up
        up = total / np.linalg.norm(total)
    if math.hypot(*up[:2]) < NOTICEABLE:
        return roll, pitch
    x, y, z = rotation_matrix(roll, pitch).T @ up
    return math.atan2(y, z), math.atan2(-x, math.hypot(y, z))


def lane_heading(points: np.ndarray, headings: np.ndarray) -> float | None:
    """Return the heading that packs the upright faces among 3×N points into the thinnest slices.

    Returns None if no straight faces stand out at any of the headings.
    """
    across = np.column_stack([np.sin(headings), np.cos(headings)]) @ points[:2, ::5]
    slices = ((across - across.min()) / SLICE).astype(np.intp)
    best = np.argmax([np.square(np.bincount(each)).sum() for each in slices])
    counts = np.bincount(slices[best])
    blurred = np.convolve(counts, np.full(BLUR, 1 / BLUR))
    # These count the pairs of points that share a slice, and leave out each point with itself.
    pairs, pairs_by_chance = counts @ counts - counts.sum(), blurred @ blurred - counts.sum() / BLUR
    return headings[best] if pairs > SHARP * pairs_by_chance else None


def walls(y: np.ndarray) -> tuple[float, float]:
    """Return the y of the wall on the right and on the left, infinite for one that is not seen."""
    found = []
    for side in (-1, 1):
        slices = (side * y[side * y > NEAREST_WALL] / SLICE).astype(np.intp)
        counts = np.convolve(np.bincount(slices, minlength=1), [1, 1])
        seen = counts.max() > WALL_SHARE * len(y)
        found.append(side * (float(counts.argmax()) * SLICE if seen else math.inf))
    return found[0], found[1]
