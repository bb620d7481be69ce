"""Motions of the LoCoBot's arm, head and gripper. The servos take goals, and are then watched."""

from __future__ import annotations

import math
from typing import Sequence

from understudy.actions.motions import Motion, MotionError, hold
from understudy.errors import UnderstudyError
from understudy.robots.locobot.kinematics import JOINT_SPEED
from understudy.state import Command, RobotState

ARM_JOINTS = ("joint_1", "joint_2", "joint_3", "joint_4", "joint_5")
HEAD_JOINTS = ("head_pan_joint", "head_tilt_joint")

STOWED = (-1.5, 0.7, -1.15, 1.5, 0.0)
"""Out to the right, clear of the camera's view, with the fingertips above a 20 cm wall."""

TOLERANCE = 0.09
"""PyRobot's own, in radians: the servos stop some 0.03 short under load."""
SETTLE = 0.3
"""Seconds in which a joint that is within the tolerance covers the rest."""
GRIPPER_LAG = 0.5
"""Seconds for which the gripper's state may still describe the command before."""
GRIPPER_TIMEOUT = 5.0


def move_arm(state: RobotState, goal: Sequence[float]) -> Motion:
    """Take joint_1 to joint_5 to `goal`."""
    return _move(state, "arm", ARM_JOINTS, goal, Command(arm=tuple(goal)))


def move_head(state: RobotState, pan: float, tilt: float) -> Motion:
    """Aim the camera."""
    return _move(state, "head", HEAD_JOINTS, (pan, tilt), Command(head=(pan, tilt)))


def swing(state: RobotState, waist: float) -> Motion:
    """Raise the arm where it is, then turn it to `waist`, so that it sweeps through nothing."""
    present = _angles(state, ARM_JOINTS)[0]
    state = yield from move_arm(state, (present, *STOWED[1:]))
    return (yield from move_arm(state, (waist, *STOWED[1:])))


def stow(state: RobotState) -> Motion:
    """Put the arm away, from any pose."""
    return swing(state, STOWED[0])


def open_gripper(state: RobotState) -> Motion:
    """Open the fingers fully."""
    if state.gripper == "open":
        return state
    return (yield from _grip(state, Command(gripper="open"), ("open",)))


def close_gripper(state: RobotState) -> Motion:
    """Close the fingers until the gripper reports "holding" or "empty"."""
    return _grip(state, Command(gripper="close"), ("holding", "empty"))


def _move(
    state: RobotState, part: str, names: Sequence[str], goal: Sequence[float], command: Command
) -> Motion:
    def remaining() -> float:
        return max(abs(angle - wanted) for angle, wanted in zip(_angles(state, names), goal))

    deadline = state.time + 2 * remaining() / JOINT_SPEED + 3.0
    while remaining() > TOLERANCE:
        if state.time > deadline:
            raise MotionError(f"the {part} did not reach its goal in time")
        state = yield command
    return (yield from hold(state, command, SETTLE))


def _grip(state: RobotState, command: Command, ends: Sequence[str]) -> Motion:
    deadline = state.time + GRIPPER_TIMEOUT
    # Sent once: to the real controller, each message starts the movement afresh.
    state = yield command
    state = yield from hold(state, Command(), GRIPPER_LAG)
    while state.gripper not in ends:
        if state.time > deadline:
            raise MotionError(f"the gripper did not {command.gripper} in time")
        state = yield Command()
    return state


def _angles(state: RobotState, names: Sequence[str]) -> list[float]:
    for name in names:
        # NaN would pass for having arrived, and the arm would go on to its next goal.
        if not math.isfinite(state.joints.get(name, math.nan)):
            raise UnderstudyError(f"the robot does not report the joint {name!r}")
    return [state.joints[name] for name in names]
