"""All that is known of the step on show."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Mapping

import numpy as np

from understudy.config.robot import Robot
from understudy.control.viewer import disagree, driven, rule_of
from understudy.episode import Step
from understudy.messages import Choice, Driver, Features, Reading, Snapshot
from understudy.perception.attitude import roll_pitch
from understudy.perception.geometry import rotation_matrix
from understudy.sensors.picture import Gauge

FRAME = "understudy_level"
"""At the base and turning with it, with z against gravity. So rviz needs no robot's tf."""


@dataclass(frozen=True)
class Scene:
    """One step, live or replayed."""

    snapshot: Snapshot | None = None
    driver: Driver | None = None
    choice: Choice | None = None
    """The driver's. In a replay with a model, the model's."""
    features: Mapping[str, Features] = field(default_factory=dict)
    """By the name of the viewer that draws them."""
    stop: str = ""
    recorded: Step | None = None
    """In a replay, what happened at the time."""
    disagreements: tuple[int, ...] = ()
    """In a replay, the steps so far at which the model chose otherwise."""
    gauges: tuple[Gauge, ...] = ()
    """In a continuous task, `choice` on each axis."""

    @property
    def disagrees(self) -> bool:
        """Whether a replayed model chose other than the recorded action."""
        recorded = self.recorded and driven(self.recorded)
        return bool(recorded and self.choice and disagree(recorded, self.choice, self.gauges))

    @property
    def reason(self) -> list[str]:
        """The reason for the choice: one line for each test of a tree's rule."""
        if not (self.choice and self.choice.reason):
            return []
        return rule_of(self.choice) or [self.choice.reason]


def levelling(snapshot: Snapshot) -> np.ndarray:
    """Return the 3×3 rotation from the base frame to `FRAME`. A robot with no IMU is level."""
    imu = snapshot.readings.get("imu")
    return rotation_matrix(*roll_pitch(imu)) if imu else np.eye(3)


def cameras(snapshot: Snapshot, robot: Robot) -> dict[str, str]:
    """Return the kind of each camera that a snapshot has. An imported episode may lack some."""
    return {name: robot.streams[name].kind for name in robot.cameras if name in snapshot.readings}


def is_on_robot(reading: Reading) -> bool:
    """Whether a camera has a place in the base frame. That of one on the ceiling is unknown."""
    return not np.array_equal(reading.pose, np.eye(4))
