"""A robot's mobile base: how it is commanded, and what it reports. Metres, radians, seconds."""

from __future__ import annotations

from pydantic import Field, PositiveFloat, model_validator

from understudy.config.section import Section
from understudy.config.topics import Topic


class Tracks(Section):
    """A base that takes each track's speed in m/s, as std_msgs/Float64."""

    left: Topic
    right: Topic
    separation: PositiveFloat


class Mux(Section):
    """A multiplexer between our command topic and the driver, which may rank others above us."""

    stop: Topic | None = None
    """Its highest input, on which a stop is sent as well."""
    lock: Topic | None = None
    """A std_msgs/Bool that blocks every input while it is true."""
    overrides: tuple[Topic, ...] = ()
    """The other inputs that outrank ours. Those of a twist_mux are found without this."""


class Base(Section):
    """How velocity reaches the driver: one of `twist`, `tracks` and `ackermann`."""

    twist: Topic | None = None
    tracks: Tracks | None = None
    ackermann: Topic | None = None
    stamped: bool = False
    """Whether the topic takes TwistStamped or AckermannDriveStamped."""
    mux: Mux | None = None
    max_linear: PositiveFloat | None = None
    max_angular: PositiveFloat | None = None
    max_steering: PositiveFloat | None = None
    """Named actions need the first two. Continuous ones are also bounded by their own axes."""
    wheelbase: float | None = Field(default=None, gt=0, le=10)
    """From the rear axle to the front one, on an Ackermann base."""
    braking: float = Field(default=0.5, gt=0, le=20)
    """The deceleration that the base is sure to reach, in m/s². The default is a gentle one."""
    delay: float = Field(default=0.2, ge=0, le=2)
    """From sending a command until the wheels begin to obey it."""
    bumper: Topic | None = None
    cliff: Topic | None = None
    wheel_drop: Topic | None = None
    """Topics of Kobuki's events."""
    battery: Topic | None = None
    """A topic of sensor_msgs/BatteryState or Kobuki's SensorState."""
    low_voltage: PositiveFloat | None = None
    """Volts below which the robot stops. Batteries differ too much for a default."""

    @model_validator(mode="after")
    def _one_way(self) -> Base:
        if [self.twist, self.tracks, self.ackermann].count(None) != 2:
            raise ValueError("give one of twist, tracks and ackermann, and set any other to null")
        if self.tracks and (self.stamped or (self.mux and (self.mux.stop or self.mux.overrides))):
            raise ValueError("stamped, mux.stop and mux.overrides are for twist and ackermann")
        if self.mux and {self.mux.stop, self.mux.lock, *self.mux.overrides} & set(self.topics):
            raise ValueError("mux must name topics other than the one that we drive on")
        return self

    @property
    def topics(self) -> tuple[str, ...]:
        """The topic that takes commands, or the left and the right track's."""
        if self.tracks:
            return self.tracks.left, self.tracks.right
        return (str(self.twist or self.ackermann),)

    def is_low(self, voltage: float | None) -> bool:
        """Whether the battery is low at this voltage."""
        return voltage is not None and self.low_voltage is not None and voltage < self.low_voltage
