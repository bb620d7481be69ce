"""What the arm does with the block."""

from __future__ import annotations

import math
from dataclasses import replace
from typing import Sequence

from understudy.actions.motions import Motion, MotionError
from understudy.robots.locobot.arm import (
    close_gripper,
    move_arm,
    move_head,
    open_gripper,
    pose_of,
    stow,
    swing,
)
from understudy.robots.locobot.kinematics import Pose
from understudy.robots.locobot.options import Manipulator
from understudy.state import Command, RobotState
from understudy.tasks.pick.block import Sighting, symmetry
from understudy.tasks.pick.hand import MAX_ERROR, pose_over
from understudy.tasks.pick.options import Block

HOVER, CLEARANCE = 0.085, 0.02
"""The least heights of the fingertips before they go down: over the floor, and over the block."""
LOWEST, DEEPEST = 0.01, 0.045
"""How near the floor they go, and at most how far down the block's sides."""
IN_VIEW = 0.24
"""Radians from the middle of the image, within which the block is surely seen whole."""
OUT_OF_REACH = "no block within reach"


def reach_over(state: RobotState, arm: Manipulator, block: Block, place: Sighting | None) -> Motion:
    """Hold the open hand over the block for the camera, or raise MotionError with it stowed."""
    if place is None or not _nearly_in_reach(arm, block, place):
        state = yield from stow(state, arm)
        raise MotionError(OUT_OF_REACH)
    state = yield from open_gripper(state)
    if pose := pose_over(arm, place):
        try:
            state = yield from swing(state, arm, pose[0])
            state = yield from move_arm(state, arm, pose)
            state = yield from move_arm(state, arm, _less(arm, pose, _sag(state, arm, pose)))
        except MotionError:
            yield from stow(state, arm)
            raise
    return state


def grasp(state: RobotState, arm: Manipulator, block: Block, place: Sighting) -> Motion:
    """Pick the block up, or raise MotionError with the arm stowed and the gripper open.

    It ends with the arm `shown` to the camera if it has such a pose, and else stowed.
    """
    descent = _descent(arm, block, place)
    if not descent:
        state = yield from stow(state, arm)
        raise MotionError(OUT_OF_REACH)
    state = yield from open_gripper(state)
    state = yield from _visit(state, arm, descent, close=True)
    if state.gripper == "holding" and arm.shown:
        state = yield from _show(state, arm, arm.shown)
    else:
        state = yield from stow(state, arm)
    if state.gripper != "holding":
        state = yield from stow(state, arm)
        yield from open_gripper(state)
        raise MotionError("the gripper missed the block")
    return state


def drop(state: RobotState, arm: Manipulator, block: Block, place: Sighting) -> Motion:
    """Set the block down on the floor, and stow the arm."""
    descent = _descent(arm, block, place)
    if not descent:
        raise MotionError("the place for the block is out of reach")
    state = yield from _visit(state, arm, descent, close=False)
    return (yield from stow(state, arm))


def get_ready(state: RobotState, arm: Manipulator, tilt: float) -> Motion:
    """Stow the arm and aim the head, from any state. The gripper ends "holding" or "open"."""
    if state.gripper not in ("open", "holding"):
        state = yield from close_gripper(state)
    state = yield from stow(state, arm)
    state = yield from move_head(state, arm, 0.0, tilt)
    if state.gripper != "holding":
        state = yield from open_gripper(state)
    return state


def _show(state: RobotState, arm: Manipulator, pose: Pose) -> Motion:
    """Hold the gripper up. The head is slow, so it turns only if it would not see the fingers."""
    state = yield from move_arm(state, arm, pose)
    x, _, z = arm.linkage.fingertips(pose)
    aim = math.atan2(arm.head[1] + arm.base_height - z, x - arm.head[0])
    if abs(state.joints[arm.head_joints[1]] - aim) > IN_VIEW:
        state = yield from move_head(state, arm, 0.0, aim)
    return state


def _nearly_in_reach(arm: Manipulator, block: Block, place: Sighting) -> bool:
    """Whether the arm could grasp at a place, or once the second look has corrected it."""
    shifts = (0, -MAX_ERROR / 2, MAX_ERROR / 2)
    return any(_descent(arm, block, replace(place, x=place.x + shift)) for shift in shifts)


def _descent(arm: Manipulator, block: Block, place: Sighting) -> list[Pose]:
    """Return the arm's poses on the way down to a place, or none if it is out of reach."""
    height = block.dimensions[2]
    top, bottom = max(HOVER, height + CLEARANCE), max(min(LOWEST, height / 4), height - DEEPEST)
    # A goal between the two keeps the path upright.
    poses = [
        arm.linkage.reach(place.x, place.y, z, place.yaw, symmetry=symmetry(block))
        for z in (top, (top + bottom) / 2, bottom)
    ]
    reachable = [pose for pose in poses if pose is not None]
    return reachable if len(reachable) == len(poses) else []


def _visit(state: RobotState, arm: Manipulator, descent: Sequence[Pose], close: bool) -> Motion:
    """Go down, work the gripper and come straight up."""
    try:
        state = yield from swing(state, arm, descent[0][0])
        state = yield from move_arm(state, arm, descent[0])
        sag = _sag(state, arm, descent[0])  # It is as much lower down.
        poses = [_less(arm, pose, sag) for pose in descent]
        for pose in poses[1:]:
            state = yield from move_arm(state, arm, pose)
        state = yield from (close_gripper if close else open_gripper)(state)
        for pose in poses[-2::-1]:
            state = yield from move_arm(state, arm, pose)
    except MotionError:
        state = yield Command(gripper="open")
        state = yield from stow(state, arm)
        yield from open_gripper(state)
        raise
    return state


def _sag(state: RobotState, arm: Manipulator, asked: Pose) -> list[float]:
    """Return by how much each servo gives under the arm's weight: a centimetre or two in all."""
    return [reached - wanted for reached, wanted in zip(pose_of(state, arm), asked)]


def _less(arm: Manipulator, pose: Pose, error: Sequence[float]) -> Pose:
    """Return the pose to ask for, so that an arm that errs by so much reaches `pose`."""
    spans = zip(pose, error, arm.limits)
    return tuple(min(max(angle - off, low), high) for angle, off, (low, high) in spans)
