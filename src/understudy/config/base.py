"""A robot's mobile base: how it is commanded, and what it reports. Metres, radians, seconds."""

from __future__ import annotations

from pydantic import PositiveFloat, model_validator

from understudy.config.section import Section
from understudy.config.topics import Topic


class Tracks(Section):
    """A base that takes each track's speed in m/s, as std_msgs/Float64."""

    left: Topic
    right: Topic
    separation: PositiveFloat


class Base(Section):
    """How velocity reaches the driver: one of `twist`, `tracks` and `ackermann`."""

    twist: Topic | None = None
    tracks: Tracks | None = None
    ackermann: Topic | None = None
    stamped: bool = False
    """Whether the topic takes TwistStamped or AckermannDriveStamped."""
    max_linear: PositiveFloat | None = None
    max_angular: PositiveFloat | None = None
    max_steering: PositiveFloat | None = None
    """Named actions need the first two. Continuous ones are also bounded by their own axes."""
    bumper: Topic | None = None
    cliff: Topic | None = None
    wheel_drop: Topic | None = None
    """Topics of Kobuki's events."""
    battery: Topic | None = None
    """A topic of sensor_msgs/BatteryState or Kobuki's SensorState."""
    low_voltage: PositiveFloat = 14.0

    @model_validator(mode="after")
    def _one_way(self) -> Base:
        if [self.twist, self.tracks, self.ackermann].count(None) != 2:
            raise ValueError("give one of twist, tracks and ackermann, and set any other to null")
        return self

    def is_low(self, voltage: float | None) -> bool:
        """Whether the battery is low at this voltage."""
        return voltage is not None and voltage < self.low_voltage
