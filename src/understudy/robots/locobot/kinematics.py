"""A LoCoBot's arm in closed form. Metres and radians; x and y in the base frame, z above the floor.

A pose is five angles: waist, shoulder, elbow, wrist and twist. With all at zero the upper arm
stands up and the forearm points forward. The middle three pitch downwards, and with the fingers
pointing down a positive twist turns them to the left.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Sequence, Tuple

Pose = Tuple[float, ...]
DOWN = math.pi / 2


@dataclass(frozen=True)
class Linkage:
    """The dimensions and limits of one arm on one base."""

    shoulder: tuple[float, float]
    """Its distance ahead of the base's middle, and its height above the floor."""
    upper_arm: tuple[float, float]
    """From the shoulder to the elbow: forward and up."""
    forearm: float
    hand: float
    """From the wrist to the fingertips."""
    limits: Sequence[tuple[float, float]]

    def fingertips(self, pose: Pose) -> tuple[float, float, float]:
        """Return the point between the fingertips."""
        waist, shoulder, elbow, wrist, _ = pose
        length, rise = self._upper_arm
        links = (
            (length, shoulder - rise),
            (self.forearm, shoulder + elbow),
            (self.hand, shoulder + elbow + wrist),
        )
        out = sum(length * math.cos(pitch) for length, pitch in links)
        down = sum(length * math.sin(pitch) for length, pitch in links)
        x, z = self.shoulder
        return x + out * math.cos(waist), out * math.sin(waist), z - down

    def reach(
        self,
        x: float,
        y: float,
        z: float,
        yaw: float | None = None,
        pitch: float = DOWN,
        symmetry: float = math.pi / 2,
    ) -> Pose | None:
        """Return the pose that puts the fingertips at a point, or None if it is out of reach.

        The hand points `pitch` below level. Pointing down, the fingers close across `yaw`, give or
        take whichever multiple of `symmetry` twists the wrist least.
        """
        ahead, (upper, upper_rise) = x - self.shoulder[0], self._upper_arm
        waist = math.atan2(y, ahead)
        out = math.hypot(ahead, y) - self.hand * math.cos(pitch)
        up = z + self.hand * math.sin(pitch) - self.shoulder[1]
        cosine = (out**2 + up**2 - upper**2 - self.forearm**2) / (2 * upper * self.forearm)
        if not abs(cosine) <= 1:
            return None
        bend = math.acos(cosine)
        inner = math.atan2(self.forearm * math.sin(bend), upper + self.forearm * cosine)
        shoulder, elbow = upper_rise - math.atan2(up, out) - inner, bend - upper_rise
        twist = 0.0 if yaw is None else math.remainder(yaw - waist, symmetry)
        # Half a turn's symmetry can ask for a hair more than a wrist that stops at 1.57 has.
        twist = min(max(twist, self.limits[4][0]), self.limits[4][1])
        pose = (waist, shoulder, elbow, pitch - shoulder - elbow, twist)
        return pose if self.allows(pose) else None

    def allows(self, pose: Pose) -> bool:
        """Whether every joint is within its limits."""
        return all(low <= angle <= high for angle, (low, high) in zip(pose, self.limits))

    @property
    def _upper_arm(self) -> tuple[float, float]:
        """Its length, and its rise above level when the shoulder is at zero."""
        forward, up = self.upper_arm
        return math.hypot(forward, up), math.atan2(up, forward)
