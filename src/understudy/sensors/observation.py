"""A snapshot as a policy sees it."""

from __future__ import annotations

from typing import Iterator, Mapping

import numpy as np

from understudy.config.robot import Robot
from understudy.messages import Snapshot
from understudy.sensors.sensor import sensor_of


class Observation(Mapping[str, np.ndarray]):
    """One step's streams by name, each decoded by its sensor type when it is first asked for."""

    def __init__(self, snapshot: Snapshot, robot: Robot) -> None:
        self.snapshot = snapshot
        """The messages themselves, with their stamps, poses and calibrations."""
        self._robot = robot
        self._decoded: dict[str, np.ndarray] = {}

    def __getitem__(self, stream: str) -> np.ndarray:
        if stream not in self._decoded:
            reading = self.snapshot[stream]
            self._decoded[stream] = sensor_of(self._robot.streams[stream]).decode(reading)
        return self._decoded[stream]

    def __contains__(self, stream: object) -> bool:
        return stream in self.snapshot.readings

    def __iter__(self) -> Iterator[str]:
        return iter(self.snapshot.readings)

    def __len__(self) -> int:
        return len(self.snapshot.readings)
