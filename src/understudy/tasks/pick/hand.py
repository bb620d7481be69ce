"""The second look: where the camera sees the hand, against where the arm believes it is.

A floor shows how a camera is tipped and how high it is, but not how it is shifted or turned on
the level. That error, and the waist's, is the same for the block as for a hand held over it.
"""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np

from understudy.robots.locobot.kinematics import Pose
from understudy.robots.locobot.options import Manipulator
from understudy.tasks.pick.block import Sighting

HEIGHT, REACH = 0.27, 0.32
"""Of the fingertips: over a 20 cm wall, and so near the shoulder that no elbow hides them."""
MAX_ERROR = 0.06
"""Anything further than this from where the fingertips should be is not them."""
THICKNESS, TIPS = 0.04, 0.035
"""How far up or down the hand may be seen, and the length of finger that is measured."""
MIN_POINTS = 20


def pose_over(arm: Manipulator, block: Sighting) -> Pose | None:
    """Return the pose that holds the hand level over a block. Hanging, the arm would hide it."""
    waist = math.atan2(block.y, block.x - arm.shoulder[0])
    x, y = arm.shoulder[0] + REACH * math.cos(waist), REACH * math.sin(waist)
    return arm.linkage.reach(x, y, HEIGHT, pitch=0)


def corrected(arm: Manipulator, block: Sighting, points: np.ndarray) -> Sighting:
    """Return where the arm will find a block, given H×W×3 points with the hand in `pose_over` it.

    If both fingers are not seen, the camera's calibration is all there is to go by.
    """
    pose = pose_over(arm, block)
    if pose is None:
        return block
    x, y, z = arm.linkage.fingertips(pose)
    outwards = complex(math.cos(pose[0]), math.sin(pose[0]))
    level = points[np.abs(points[..., 2] - z) < THICKNESS]
    # The real part runs along the hand from where its tips should be, and the other across it.
    hand = (level[:, 0] - x + 1j * (level[:, 1] - y)) / outwards
    reach = MAX_ERROR + TIPS
    hand = hand[(np.abs(hand.real) < reach) & (np.abs(hand.imag) < reach)]
    if len(hand) < MIN_POINTS:
        return block
    end = np.sort(hand.real)[-MIN_POINTS // 4]
    right, left = np.quantile(hand[hand.real > end - TIPS].imag, (0.03, 0.97))
    error = complex(end, (right + left) / 2) * outwards
    if abs(error) > MAX_ERROR or not 0.9 < (left - right) / arm.opening < 2:
        return block
    return replace(block, x=block.x - error.real, y=block.y - error.imag)
