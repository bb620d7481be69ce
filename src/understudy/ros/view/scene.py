"""All that is known of the step on show."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from understudy.config.robot import Robot
from understudy.episode import Step
from understudy.messages import Choice, Driver, Features, Reading, Snapshot
from understudy.perception.attitude import roll_pitch
from understudy.perception.geometry import rotation_matrix

FRAME = "understudy_level"
"""Everything is drawn in the level frame of the terrain features, so rviz needs no robot's tf."""


@dataclass(frozen=True)
class Scene:
    """One step, live or replayed."""

    snapshot: Snapshot | None = None
    driver: Driver | None = None
    choice: Choice | None = None
    """The driver's. In a replay with a model, the model's."""
    terrain: Features | None = None
    stop: str = ""
    recorded: Step | None = None
    """In a replay, what happened at the time."""
    disagreements: tuple[int, ...] = ()
    """In a replay, the steps so far at which the model chose otherwise."""

    @property
    def disagrees(self) -> bool:
        """Whether a replayed model chose other than the recorded action."""
        recorded = self.recorded.action if self.recorded else ""
        return bool(recorded and self.choice and self.choice.action != recorded)

    @property
    def tests(self) -> list[str]:
        """The reason for the choice: one line for each test of a tree's rule."""
        if not (self.choice and self.choice.reason):
            return []
        reason = self.choice.reason
        return reason.split(" and ") if self.choice.scores else [reason]


def levelling(snapshot: Snapshot) -> np.ndarray:
    """Return the 3×3 rotation from the base frame to `FRAME`. A robot with no IMU is level."""
    imu = snapshot.readings.get("imu")
    return rotation_matrix(*roll_pitch(imu)) if imu else np.eye(3)


def cameras(snapshot: Snapshot, robot: Robot) -> dict[str, str]:
    """Return the kind of each camera that a snapshot has. An imported episode may lack some."""
    return {name: robot.streams[name].kind for name in robot.cameras if name in snapshot.readings}


def is_on_robot(reading: Reading) -> bool:
    """Whether a camera has a place in the base frame. One on the ceiling has an empty mount."""
    return not np.array_equal(reading.pose, np.eye(4))
