"""Motions of the base. A motion never blocks, so it can be dropped between any two ticks.

A motion is a generator: it yields a command, is sent the state one tick later, and returns the
last state so that motions chain: `state = yield from drive(state, 0.2, 0.1)`.
"""

from __future__ import annotations

import math
from typing import Callable, Generator

from understudy.config.actions import Action
from understudy.errors import UnderstudyError
from understudy.state import Command, Pose2D, RobotState

Motion = Generator[Command, RobotState, RobotState]

DISTANCE_TOLERANCE = 0.004
ANGLE_TOLERANCE = 0.01
APPROACH_GAIN = 3.0
"""Speed per unit still to go, in 1/s: slow enough near the goal to stop on it."""
LEAST_SHARE = 0.15
"""The slowest approach, as a share of full speed, so that friction does not stall it."""
SLIP, LAG = 0.25, 0.15
"""How much further than its goal a motion may be commanded: a share, and seconds at full speed."""
SMOOTHER_LAG = 0.5
"""In place of LAG while odometry shows progress, since a velocity smoother starts slowly."""
PROGRESS_TIMEOUT = 0.3
"""Seconds for which odometry counts as showing progress after it last did."""
NEARLY = 0.2
"""With less than this share of the way to go, a base that stalls has only fallen short."""
JUMP = 0.5
"""Seconds at full speed. Odometry that moves further than that between two ticks has jumped."""
NO_ODOMETRY = "odometry gives no valid pose"


class MotionError(Exception):
    """A motion fell short in a way that is no danger: the step ends and the loop goes on."""


class StalledError(UnderstudyError):
    """Odometry does not show the motion that was commanded, so the robot is stopped."""


def perform(state: RobotState, action: Action) -> Motion:
    """Carry out a configured action of the base."""
    if not action.closed_loop:
        return (yield from hold(state, Command(action.linear, action.angular), action.duration))
    if action.angular:
        state = yield from turn(state, action.angular * action.duration, abs(action.angular))
    if action.linear:
        state = yield from drive(state, action.linear * action.duration, abs(action.linear))
    return state


def hold(state: RobotState, command: Command, seconds: float) -> Motion:
    """Repeat one command for a time."""
    end = state.time + seconds - 1e-6
    while state.time < end:
        state = yield command
    return state


def drive(state: RobotState, distance: float, speed: float) -> Motion:
    """Drive straight for `distance` metres by odometry, backwards if it is negative."""
    start = _pose(state)

    def remaining(pose: Pose2D) -> float:
        gone = (pose.x - start.x) * math.cos(start.yaw) + (pose.y - start.y) * math.sin(start.yaw)
        return distance - gone

    return _approach(state, remaining, speed, DISTANCE_TOLERANCE, lambda v: Command(linear=v))


def turn(state: RobotState, angle: float, speed: float) -> Motion:
    """Turn on the spot by `angle` radians by odometry, to the left if it is positive."""
    last, turned = _pose(state).yaw, 0.0

    def remaining(pose: Pose2D) -> float:
        nonlocal last, turned
        turned += math.remainder(pose.yaw - last, math.tau)
        last = pose.yaw
        return angle - turned

    return _approach(state, remaining, speed, ANGLE_TOLERANCE, lambda v: Command(angular=v))


def _approach(
    state: RobotState,
    remaining: Callable[[Pose2D], float],
    speed: float,
    tolerance: float,
    command: Callable[[float], Command],
) -> Motion:
    goal = left = remaining(_pose(state))
    deadline = state.time + 1.5 * abs(goal) / speed + 2.0
    # Odometry may freeze while the base drives on, so what is commanded has a limit of its own.
    commanded, nearest, progressed = 0.0, abs(goal), -math.inf
    while math.copysign(1, goal) * left > tolerance:
        if abs(left) < nearest - tolerance:
            nearest, progressed = abs(left), state.time
        lag = SMOOTHER_LAG if state.time - progressed < PROGRESS_TIMEOUT else LAG
        allowance = (1 + SLIP) * abs(goal) + lag * speed - commanded
        if allowance < 0 and abs(left) > NEARLY * abs(goal):
            raise StalledError(
                f"odometry shows only {max(1 - left / goal, 0):.0%} of the motion that was "
                "commanded: the base is blocked, or its odometry has frozen"
            )
        if allowance < 0 or state.time > deadline:
            raise MotionError("the base did not reach its goal in time")
        pace = min(speed, max(APPROACH_GAIN * abs(left), LEAST_SHARE * speed))
        before, left_before = state.time, left
        state = yield command(math.copysign(pace, goal))
        left = remaining(_pose(state))
        commanded += pace * (state.time - before)
        if abs(left - left_before) > speed * (JUMP + state.time - before) + 10 * tolerance:
            raise UnderstudyError("odometry has jumped")
    return state


def _pose(state: RobotState) -> Pose2D:
    if state.pose is None:
        raise UnderstudyError(NO_ODOMETRY)
    return state.pose
