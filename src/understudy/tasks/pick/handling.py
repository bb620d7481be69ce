"""What the arm does with the block."""

from __future__ import annotations

import math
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
from understudy.tasks.pick.block import Sighting

FINGERTIP_HEIGHTS = (0.085, 0.045, 0.01)
"""Above the floor, on the way down. Goals this close keep the path between them upright."""
IN_VIEW = 0.24
"""Radians from the middle of the image, within which the block is surely seen whole."""


def grasp(state: RobotState, arm: Manipulator, block: Sighting | None) -> Motion:
    """Pick the block up, or raise MotionError with the arm stowed and the gripper open.

    It ends with the arm `shown` to the camera if it has such a pose, and else stowed.
    """
    descent = block and _descent(arm, block)
    if not descent:
        state = yield from stow(state, arm)
        raise MotionError("no block within reach")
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


def drop(state: RobotState, arm: Manipulator, place: Sighting) -> Motion:
    """Set the block down on the floor, and stow the arm."""
    descent = _descent(arm, place)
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


def _descent(arm: Manipulator, place: Sighting) -> list[Pose]:
    """Return the arm's poses on the way down to a place, or none if it is out of reach."""
    poses = [arm.linkage.reach(place.x, place.y, z, place.yaw) for z in FINGERTIP_HEIGHTS]
    reachable = [pose for pose in poses if pose is not None]
    return reachable if len(reachable) == len(poses) else []


def _visit(state: RobotState, arm: Manipulator, descent: Sequence[Pose], close: bool) -> Motion:
    """Go down, work the gripper and come straight up."""
    try:
        state = yield from swing(state, arm, descent[0][0])
        state = yield from move_arm(state, arm, descent[0])
        # The servos sag under the arm's weight by a centimetre or two, and as much lower down.
        sag = [reached - asked for reached, asked in zip(pose_of(state, arm), descent[0])]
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


def _less(arm: Manipulator, pose: Pose, error: Sequence[float]) -> Pose:
    """Return the pose to ask for, so that an arm that errs by so much reaches `pose`."""
    spans = zip(pose, error, arm.limits)
    return tuple(min(max(angle - off, low), high) for angle, off, (low, high) in spans)
