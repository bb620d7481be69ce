"""Motions of a LoCoBot's arm, head and gripper.

Each goal is sent once, and the joints are then watched. The drivers have a single thread, and a
goal that is sent every tick holds up their reports and our stops.
"""

from __future__ import annotations

import math
from typing import Sequence

from understudy.actions.motions import Motion, MotionError, hold
from understudy.errors import UnderstudyError
from understudy.robots.locobot.kinematics import Pose
from understudy.robots.locobot.options import Manipulator
from understudy.state import Command, RobotState

# Shoulder, elbow, wrist and twist. The paths between these and the stowed pose clear the tower and
# the camera in the makers' meshes, and pass over a 20 cm wall.
HALF_FOLDED = (-0.5, 0.35, 1.5, 0.0)
RAISED = (0.1, -0.3, 1.5, 0.0)
"""The waist can turn freely in this one."""
NEAR = 0.3
"""Radians within which an arm counts as being at a pose that it is to start from."""
ASLEEP = -0.95
"""Only in the makers' sleep pose does the shoulder lean further back."""

TOLERANCE = 0.09
"""PyRobot's own, in radians: the servos stop some 0.03 short under load."""
STILL, SETTLE = 0.005, 0.12
"""A part has come to rest when no joint turns by that many radians in that many seconds."""
GRIPPER_LAG = 0.5
"""Seconds for which the gripper's state may still describe the command before."""
GRIPPER_TIMEOUT = 5.0


def pose_of(state: RobotState, arm: Manipulator) -> Pose:
    """Return the pose that the arm reports."""
    return arm.pose(_angles(state, arm.arm_joints))


def move_arm(state: RobotState, arm: Manipulator, pose: Pose) -> Motion:
    """Take the arm straight to a pose, and wait until it is at rest."""
    # On an arm whose every move takes the same time, a short one is too slow to tell from rest.
    arrival = state.time + arm.seconds_for(0)
    state = yield from _pass(state, arm, pose)
    state = yield from hold(state, Command(), arrival - state.time)
    return (yield from _settle(state, arm.arm_joints))


def move_head(state: RobotState, arm: Manipulator, pan: float, tilt: float) -> Motion:
    """Aim the camera."""
    names, goal = arm.head_joints, (pan, tilt)
    seconds = _distance(state, names, goal) / arm.head_speed
    state = yield from _approach(state, "head", names, goal, Command(head=goal), seconds)
    return (yield from _settle(state, names))


def swing(state: RobotState, arm: Manipulator, waist: float) -> Motion:
    """Raise the arm from any pose and turn it to `waist`, so that it sweeps through nothing."""
    if _is_folded(state, arm):
        state = yield from _pass(state, arm, (arm.stowed[0], *HALF_FOLDED))
    else:
        present, shoulder, _, wrist, twist = pose_of(state, arm)
        if shoulder < ASLEEP:  # The hand lies over the base, and may not turn down yet.
            state = yield from _pass(state, arm, (present, *RAISED[:2], wrist, twist))
        if abs(present - waist) > TOLERANCE:
            state = yield from _pass(state, arm, (present, *RAISED))
    return (yield from _pass(state, arm, (waist, *RAISED)))


def stow(state: RobotState, arm: Manipulator) -> Motion:
    """Fold the arm over the base, from any pose."""
    if not _is_folded(state, arm):
        state = yield from swing(state, arm, arm.stowed[0])
        state = yield from _pass(state, arm, (arm.stowed[0], *HALF_FOLDED))
    return (yield from move_arm(state, arm, arm.stowed))


def open_gripper(state: RobotState) -> Motion:
    """Open the fingers fully."""
    if state.gripper == "open":
        return state
    return (yield from _grip(state, Command(gripper="open"), ("open",)))


def close_gripper(state: RobotState) -> Motion:
    """Close the fingers until the gripper reports "holding" or "empty"."""
    return _grip(state, Command(gripper="close"), ("holding", "empty"))


def _is_folded(state: RobotState, arm: Manipulator) -> bool:
    """Whether the arm is stowed, half folded, or on its way between the two."""
    ends = zip(arm.stowed, (arm.stowed[0], *HALF_FOLDED))
    angles = pose_of(state, arm)
    return all(min(end) - NEAR < angle < max(end) + NEAR for angle, end in zip(angles, ends))


def _pass(state: RobotState, arm: Manipulator, pose: Pose) -> Motion:
    """Take the arm to a pose, without waiting for it to come to rest there."""
    names, goal = arm.arm_joints, arm.angles(pose)
    seconds = arm.seconds_for(_distance(state, names, goal))
    return _approach(state, "arm", names, goal, Command(arm=goal), seconds)


def _approach(
    state: RobotState,
    part: str,
    names: Sequence[str],
    goal: Sequence[float],
    command: Command,
    seconds: float,
) -> Motion:
    deadline = state.time + 1.5 * seconds + 3.0
    state = yield command
    while _distance(state, names, goal) > TOLERANCE:
        if state.time > deadline:
            raise MotionError(f"the {part} did not reach its goal in time")
        state = yield Command()
    return state


def _settle(state: RobotState, names: Sequence[str]) -> Motion:
    deadline = state.time + 2.0  # A servo that hunts about its goal is as near as it will get.
    while True:
        before = _angles(state, names)
        state = yield from hold(state, Command(), SETTLE)
        if _distance(state, names, before) < STILL or state.time > deadline:
            return state


def _grip(state: RobotState, command: Command, ends: Sequence[str]) -> Motion:
    deadline = state.time + GRIPPER_TIMEOUT
    state = yield command
    state = yield from hold(state, Command(), GRIPPER_LAG)
    while state.gripper not in ends:
        if state.time > deadline:
            raise MotionError(f"the gripper did not {command.gripper} in time")
        state = yield Command()
    return state


def _distance(state: RobotState, names: Sequence[str], goal: Sequence[float]) -> float:
    return max(abs(angle - wanted) for angle, wanted in zip(_angles(state, names), goal))


def _angles(state: RobotState, names: Sequence[str]) -> list[float]:
    for name in names:
        # NaN would pass for having arrived, and the arm would go on to its next goal.
        if not math.isfinite(state.joints.get(name, math.nan)):
            raise UnderstudyError(f"the robot does not report the joint {name!r}")
    return [state.joints[name] for name in names]
