"""Whether the block is still in the gripper.

PyRobot's controller stops the gripper's motor once it grips, and goes on saying "holding" after
the block has slipped out, even if it is told to close again. So the head camera has to look.
"""

from __future__ import annotations

import numpy as np

from understudy.config import Settings
from understudy.messages import Snapshot
from understudy.perception.decode import colour
from understudy.perception.points import points
from understudy.robots.locobot.options import arm_of
from understudy.tasks.pick.block import blobs
from understudy.tasks.pick.options import HEAD_VIEW, Pick

NEAR_FINGERTIPS = 0.1
"""Metres: room for a poor calibration, and well short of the floor beyond."""
LEAST_SHARE = 0.2
"""Of a patch of the block's colour, which may merge with something on the floor behind it."""


def may_be_in_hand(snapshot: Snapshot, settings: Settings) -> bool:
    """Return False if the arm should be showing the block to the camera, and none is seen there."""
    arm, view = arm_of(settings.robot), settings.task.views[HEAD_VIEW]
    if arm.shown is None:
        return True
    assert view.depth is not None
    fingertips = np.subtract(arm.linkage.fingertips(arm.shown), (0, 0, arm.base_height))
    near = np.linalg.norm(points(snapshot[view.depth]) - fingertips, axis=-1) < NEAR_FINGERTIPS
    rgb, block = colour(snapshot[view.colour].message), Pick.required(settings).block
    return any(near[patch].mean() > LEAST_SHARE for patch in blobs(rgb, block, any_light=True))
