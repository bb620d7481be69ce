"""The LoCoBot's five-joint arm in closed form. Metres and radians, in base_link.

The dimensions are those of PyRobot's URDF. With every joint at zero the upper arm stands up and
the forearm points forward; joints 2 to 4 pitch downwards, and joint 5 is minus the roll.
"""

from __future__ import annotations

import math
from typing import Sequence

BASE_HEIGHT = 0.0102
"""Of base_link above the floor."""
SHOULDER_X, SHOULDER_Z = 0.0973, 0.2041
ELBOW_FORWARD, ELBOW_UP = 0.05, 0.2
FOREARM = 0.2002
WRIST_TO_GRIPPER, FINGERS = 0.063, 0.111
JOINT_LIMIT = 1.57
JOINT_SPEED = 1.0

HAND = WRIST_TO_GRIPPER + FINGERS
UPPER_ARM = math.hypot(ELBOW_FORWARD, ELBOW_UP)
UPPER_ARM_RISE = math.atan2(ELBOW_UP, ELBOW_FORWARD)


def fingertips(joints: Sequence[float]) -> tuple[float, float, float]:
    """Return the point between the fingertips."""
    waist, shoulder, elbow, wrist, _ = joints
    links = (
        (UPPER_ARM, shoulder - UPPER_ARM_RISE),
        (FOREARM, shoulder + elbow),
        (HAND, shoulder + elbow + wrist),
    )
    out = sum(length * math.cos(pitch) for length, pitch in links)
    down = sum(length * math.sin(pitch) for length, pitch in links)
    return SHOULDER_X + out * math.cos(waist), out * math.sin(waist), SHOULDER_Z - down


def from_above(x: float, y: float, z: float, yaw: float) -> tuple[float, ...] | None:
    """Return the joints that point the fingers down at a point, or None if it is out of reach.

    The fingers close across `yaw`, or whichever quarter turn from it twists the wrist least.
    """
    waist = math.atan2(y, x - SHOULDER_X)
    out, up = math.hypot(x - SHOULDER_X, y), z + HAND - SHOULDER_Z
    cosine = (out**2 + up**2 - UPPER_ARM**2 - FOREARM**2) / (2 * UPPER_ARM * FOREARM)
    if not abs(cosine) <= 1:
        return None
    bend = math.acos(cosine)
    rise = math.atan2(up, out) + math.atan2(FOREARM * math.sin(bend), UPPER_ARM + FOREARM * cosine)
    shoulder, elbow = UPPER_ARM_RISE - rise, bend - UPPER_ARM_RISE
    twist = math.remainder(yaw - waist, math.pi / 2)
    joints = (waist, shoulder, elbow, math.pi / 2 - shoulder - elbow, twist)
    return joints if all(abs(angle) <= JOINT_LIMIT for angle in joints) else None
