"""The floor as a depth camera sees it. Metres."""

from __future__ import annotations

import math

import numpy as np

from understudy.perception.points import Scan

FIT_ROUNDS = 4
INLIER = 3.5
"""Times the median residual: 2.4 deviations of normal noise."""
SAMPLED_ROWS = 30
MIN_SAMPLES = 100
MAX_TILT = math.radians(5)
MAX_RISE = 0.05
"""How far a rough calibration may be out, in the camera's angle and in its height."""


def fit_plane(directions: np.ndarray, metres: np.ndarray) -> np.ndarray:
    """Return the p for which p·point = 1 on most of N×3 rays, given their N depths."""
    # A plane's inverse depth is linear in the ray, and a stereo camera's noise is even in it.
    inverse, kept = 1 / metres, np.ones(len(metres), bool)
    for _ in range(FIT_ROUNDS):
        plane = np.linalg.lstsq(directions[kept], inverse[kept], rcond=None)[0]
        residuals = np.abs(directions @ plane - inverse)
        kept = residuals <= INLIER * np.median(residuals[kept])
    return plane


def levelled(pose: np.ndarray, scan: Scan) -> np.ndarray:
    """Return a camera's 4×4 pose, tipped and raised so that the floor which it sees is at z = 0.

    If the scan shows too little floor, or none near where `pose` puts it, the pose stays.
    """
    some, camera = slice(None, None, max(1, len(scan.samples) // SAMPLED_ROWS)), pose[:3, 3]
    grid = scan.crop(some, some).place(pose[:3]).transpose(1, 2, 0).astype(float)
    near, far = grid[1:].reshape(-1, 3), grid[:-1].reshape(-1, 3)
    step = np.abs(far - near)
    flat = step[:, 2] < 0.3 * np.hypot(step[:, 0], step[:, 1])  # Not the foot of a wall.
    low = np.abs(near[:, 2]) < MAX_RISE + MAX_TILT * np.hypot(near[:, 0], near[:, 1])
    rays = near[flat & low] - camera
    if len(rays) < MIN_SAMPLES:
        return pose
    depths = rays @ pose[:3, 2]
    plane = fit_plane(rays / depths[:, None], depths)
    height = 1 / math.hypot(*plane)
    up = -plane * height
    if not (up[2] > math.cos(MAX_TILT) and abs(height - camera[2]) < MAX_RISE):
        return pose
    ahead = np.cross((0, 1, 0), up)
    ahead /= np.linalg.norm(ahead)
    level = pose.copy()
    level[:3, :3] = np.array([ahead, np.cross(up, ahead), up]) @ pose[:3, :3]
    level[2, 3] = height
    return level
