"""A goal as a reading: a PoseStamped, with the transform from its frame to the base frame now."""

from __future__ import annotations

import math
from typing import Sequence

import numpy as np

from understudy.errors import UnderstudyError
from understudy.messages import Header, PoseStamped, Reading, noetic
from understudy.perception.geometry import rotation_matrix


def goal_message(header: Header, x: float, y: float) -> PoseStamped:
    """Return a goal at a place in the header's frame."""
    place = noetic.geometry_msgs__msg__Point(float(x), float(y), 0.0)
    level = noetic.geometry_msgs__msg__Quaternion(0.0, 0.0, 0.0, 1.0)
    return PoseStamped(header, noetic.geometry_msgs__msg__Pose(place, level))


def goal_reading(header: Header, goal: Sequence[float], robot: Sequence[float]) -> Reading:
    """Return the reading of a goal's x and y, given the robot's x, y and yaw in the same frame."""
    return Reading(goal_message(header, goal[0], goal[1]), to_base(robot))


def no_goal(header: Header) -> Reading:
    """Return the reading that stands in while there is no goal. Its position is NaN."""
    return Reading(goal_message(header, math.nan, math.nan))


def to_base(robot: Sequence[float]) -> np.ndarray:
    """Return the 4×4 transform to the base frame from one in which the robot has x, y and yaw."""
    x, y, yaw = robot
    matrix = np.eye(4)
    matrix[:3, :3] = rotation_matrix(0, 0, -yaw)
    matrix[:2, 3] = -matrix[:2, :2] @ (x, y)
    return matrix


def goal_offset(reading: Reading) -> tuple[float, float] | None:
    """Return how many metres the goal lies ahead and to the left, or None if there is none."""
    goal = reading.message
    if not isinstance(goal, PoseStamped):
        raise UnderstudyError(f"expected geometry_msgs/PoseStamped, not {goal.__msgtype__}")
    p = goal.pose.position
    if not all(map(math.isfinite, (p.x, p.y, p.z))):
        return None
    ahead, left = (reading.pose[:2] @ (p.x, p.y, p.z, 1.0)).tolist()
    return ahead, left


def is_within(reading: Reading, metres: float) -> bool:
    """Whether there is a goal, and the base is so near it."""
    offset = goal_offset(reading)
    return offset is not None and math.hypot(*offset) <= metres
