"""Finding a LoCoBot from above by its shape: a round base, and an arm folded across its front."""

from __future__ import annotations

import cmath
import math

import cv2
import numpy as np

from understudy.errors import UnderstudyError
from understudy.robots.locobot.options import Arm
from understudy.tasks.pick.overhead import Overhead

BASE_RADIUS, BASE_TOP = 0.178, 0.1
SHOULDER_X, FOLDED_WAIST = Arm().shoulder[0], Arm().stowed[0]
"""The stowed arm lies along a line through the shoulder, in this direction."""
FOLDED_RADII, FOLDED_HEIGHTS = (0.07, 0.19), (0.25, 0.47)
"""Where it is looked for: clear of the mast, above the battery and below the head."""
FOLDED_HALF_WIDTH = 0.03
FITTED_HALF_WIDTH, FITTED_HALF_LENGTH = 0.035, 0.2
FITTED_HEIGHTS = (0.2, 0.4)
"""A pixel's weight in the fit of its line grows between these, since low ones show its sides."""
FORMAT_1_WAIST = -1.5
"""In episodes of format 1, the stowed arm sticks out in this direction."""
ARM_SPAN, ARM_HEIGHTS = (0.21, 0.41), (0.28, 0.55)
"""The part of it that is looked for: clear of the base, above the walls and below the head."""
ARM_HALF_ANGLE = 0.1
MIN_ARM_AREA = 0.002
"""Square metres: a third of that part."""

CELL = 0.0125
MAX_REACH = 4.0
"""How far from under the camera the robot is looked for."""
RIM = 0.05
MIN_RISE = 0.4 * BASE_TOP
"""By how much a disc must stand above the rim of floor around it, on average."""
CANDIDATES = 4


def find_robot(view: Overhead) -> tuple[float, float, float]:
    """Return the base's x, y and yaw in the floor frame, from this one image."""
    low, high = view.bounds.clip(-MAX_REACH, MAX_REACH)
    from_cells = np.array([[CELL, 0, low[0]], [0, CELL, low[1]], [0, 0, 1]])
    size = tuple(int(cells) + 1 for cells in (high - low) / CELL)
    flags = cv2.INTER_NEAREST | cv2.WARP_INVERSE_MAP
    plan = cv2.warpPerspective(view.heights, view.to_pixels @ from_cells, size, flags=flags)
    cells = np.argwhere((plan > FOLDED_HEIGHTS[0]) & (plan < ARM_HEIGHTS[1]))
    heights = plan[tuple(cells.T)]
    tall = view.beneath(low + CELL * cells[:, ::-1], heights)

    disc = _disc(BASE_RADIUS * view.altitude / max(view.altitude - BASE_TOP, BASE_TOP))
    rise = cv2.filter2D(plan.clip(0, BASE_TOP), -1, disc, borderType=cv2.BORDER_CONSTANT)
    # A bin or a stool may be the rounder thing, so the next best are tried too.
    for _ in range(CANDIDATES):
        _, peak, _, cell = cv2.minMaxLoc(rise)
        if peak < MIN_RISE:
            break
        middle = view.beneath(low + CELL * _summit(rise, cell), BASE_TOP)
        folded = _across(tall[heights < FOLDED_HEIGHTS[1]] - middle)
        support, yaw = max(folded, _sticking_out(tall[heights > ARM_HEIGHTS[0]] - middle))
        if support * CELL**2 >= MIN_ARM_AREA:
            yaw = _fitted(view, middle, yaw) if (support, yaw) == folded else yaw
            return float(middle[0]), float(middle[1]), yaw
        cv2.circle(rise, cell, round(BASE_RADIUS / CELL), 0, cv2.FILLED)
    raise UnderstudyError("the overhead camera shows no robot: no round base with its arm stowed")


def _disc(radius: float) -> np.ndarray:
    """Return the kernel that takes the mean of a rim from that of the disc within it."""
    half = math.ceil((radius + RIM) / CELL)
    distance = CELL * np.hypot(*np.mgrid[-half : half + 1, -half : half + 1])
    inside, rim = distance < radius, (distance >= radius) & (distance < radius + RIM)
    return (inside / inside.sum() - rim / rim.sum()).astype(np.float32)


def _summit(rise: np.ndarray, cell: tuple[int, int]) -> np.ndarray:
    """Return the column and row of a peak, to a fraction of a cell."""
    around = cv2.getRectSubPix(rise, (5, 5), cell)
    moments = cv2.moments((around - 0.85 * around.max()).clip(0))
    return np.add(cell, np.divide((moments["m10"], moments["m01"]), moments["m00"])) - 2


def _across(tall: np.ndarray) -> tuple[int, float]:
    """Return how many of N×2 places about the base's middle make a folded arm, and at what yaw."""
    out = np.hypot(*tall.T)
    near = tall[(out > FOLDED_RADII[0]) & (out < FOLDED_RADII[1])]
    yaws = np.radians(np.arange(0, 360, 1))
    normals = yaws + FOLDED_WAIST + math.pi / 2
    misses = np.column_stack([np.cos(normals), np.sin(normals)]) @ near.T
    misses += SHOULDER_X * math.sin(FOLDED_WAIST)
    best = np.minimum(misses**2, FOLDED_HALF_WIDTH**2).sum(axis=1).argmin()
    # Places beside it count against, since an arm is thin and furniture is not.
    support = 2 * (np.abs(misses[best]) < FOLDED_HALF_WIDTH).sum() - len(near)
    return int(support), math.remainder(yaws[best], math.tau)


def _fitted(view: Overhead, middle: np.ndarray, yaw: float) -> float:
    """Refine a yaw by fitting a line to the folded arm's pixels. An error in `middle` drops out."""
    places, heights = view.between(FITTED_HEIGHTS[0], FOLDED_HEIGHTS[1])
    offsets, weights = (places - middle) @ (1, 1j), np.interp(heights, FITTED_HEIGHTS, (0, 1))
    for _ in range(2):
        along = (offsets / cmath.rect(1, yaw) - SHOULDER_X) / cmath.rect(1, FOLDED_WAIST)
        on = (abs(along.real) < FITTED_HALF_LENGTH) & (abs(along.imag) < FITTED_HALF_WIDTH)
        if on.sum() > 2:
            yaw += math.atan(np.polyfit(along.real[on], along.imag[on], 1, w=weights[on] ** 0.5)[0])
    return math.remainder(yaw, math.tau)


def _sticking_out(tall: np.ndarray) -> tuple[int, float]:
    """Return the same for an arm that sticks out to the right."""
    out = np.hypot(*tall.T)
    near = (out > ARM_SPAN[0]) & (out < ARM_SPAN[1])
    # Each place votes for the yaw that would put it on the arm.
    bearing_on_arm = FORMAT_1_WAIST - np.arcsin(SHOULDER_X * math.sin(FORMAT_1_WAIST) / out[near])
    votes = np.arctan2(tall[near, 1], tall[near, 0]) - bearing_on_arm
    yaws = np.radians(np.arange(0, 360, 2))
    misses = (votes - yaws[:, None] + math.pi) % math.tau - math.pi
    on = np.abs(misses) < ARM_HALF_ANGLE
    # Votes just beside it count against, since an arm is thin and furniture is not.
    support = 2 * on.sum(axis=1) - (np.abs(misses) < 3 * ARM_HALF_ANGLE).sum(axis=1)
    best = support.argmax()
    if support[best] <= 0:
        return 0, 0.0
    return int(support[best]), math.remainder(yaws[best] + misses[best, on[best]].mean(), math.tau)
