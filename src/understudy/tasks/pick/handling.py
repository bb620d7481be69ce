"""What the arm does with the block. Each motion ends with the arm out of the camera's view."""

from __future__ import annotations

from typing import Sequence

from understudy.actions.motions import Motion, MotionError
from understudy.robots.locobot import arm
from understudy.robots.locobot.kinematics import BASE_HEIGHT, from_above
from understudy.state import Command, RobotState
from understudy.tasks.pick.block import Sighting

FINGERTIP_HEIGHTS = (0.085, 0.045, 0.01)
"""Above the floor, on the way down. Goals this close keep the path between them upright."""


def grasp(state: RobotState, block: Sighting | None) -> Motion:
    """Pick the block up, or raise MotionError with the arm stowed and the gripper open."""
    descent = block and _descent(block)
    if not descent:
        raise MotionError("no block within reach")
    state = yield from arm.open_gripper(state)
    state = yield from _visit(state, descent, close=True)
    # The controller goes on saying "holding" after the block slips out, until it closes again.
    if state.gripper == "holding":
        state = yield from arm.close_gripper(state)
    if state.gripper != "holding":
        yield from arm.open_gripper(state)
        raise MotionError("the gripper missed the block")
    return state


def drop(state: RobotState, place: Sighting) -> Motion:
    """Set the block down on the floor."""
    descent = _descent(place)
    if not descent:
        raise MotionError("the place for the block is out of reach")
    return (yield from _visit(state, descent, close=False))


def get_ready(state: RobotState, tilt: float) -> Motion:
    """Stow the arm and aim the head, from any state. The gripper ends "holding" or "open"."""
    if state.gripper != "open":
        state = yield from arm.close_gripper(state)
    state = yield from arm.stow(state)
    state = yield from arm.move_head(state, 0.0, tilt)
    if state.gripper != "holding":
        state = yield from arm.open_gripper(state)
    return state


def _descent(place: Sighting) -> list[tuple[float, ...]]:
    """Return the arm's goals on the way down to a place, or none if it is out of reach."""
    goals = [from_above(place.x, place.y, z - BASE_HEIGHT, place.yaw) for z in FINGERTIP_HEIGHTS]
    reachable = [goal for goal in goals if goal is not None]
    return reachable if len(reachable) == len(goals) else []


def _visit(state: RobotState, descent: Sequence[Sequence[float]], close: bool) -> Motion:
    """Go down, work the gripper, come straight up and stow."""
    try:
        state = yield from arm.swing(state, descent[0][0])
        for goal in descent:
            state = yield from arm.move_arm(state, goal)
        state = yield from (arm.close_gripper if close else arm.open_gripper)(state)
        for goal in descent[-2::-1]:
            state = yield from arm.move_arm(state, goal)
    except MotionError:
        state = yield Command(gripper="open")
        state = yield from arm.stow(state)
        yield from arm.open_gripper(state)
        raise
    return (yield from arm.stow(state))
