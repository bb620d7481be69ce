"""A robot: its sensors, how it is driven, and when it must stop. Metres, radians, seconds."""

from __future__ import annotations

from typing import Literal

from pydantic import Field, NonNegativeFloat, PositiveFloat, field_validator, model_validator

from understudy.config.section import Section, in_radians
from understudy.config.topics import Topic


class Mount(Section):
    """Where a sensor's frame (optical, for a camera) lies in the base frame."""

    xyz: tuple[float, float, float] = (0, 0, 0)
    rpy: tuple[float, float, float] = (0, 0, 0)

    @field_validator("rpy")
    @classmethod
    def _not_degrees(cls, rpy: tuple[float, ...]) -> tuple[float, ...]:
        return tuple(map(in_radians, rpy))


class Stream(Section):
    """A topic that goes into every snapshot. Its message type is read from the publisher."""

    kind: Literal["colour", "range", "imu", "odometry"]
    topic: Topic
    info: Topic | None = None
    """A camera's CameraInfo topic. By default, `camera_info` beside the image."""
    mount: Mount | None = None
    """A fixed mount. By default it is looked up in tf."""
    noise_free: bool = False
    """Whether equal frames are normal, as in Gazebo, and no sign of a frozen camera."""

    @property
    def is_camera(self) -> bool:
        """Whether it gives colour or range."""
        return self.kind in ("colour", "range")


class Box(Section):
    """A box in the base frame, as (least, greatest) along each axis."""

    x: tuple[float, float]
    y: tuple[float, float]
    z: tuple[float, float]

    @model_validator(mode="after")
    def _ordered(self) -> Box:
        if any(low >= high for low, high in (self.x, self.y, self.z)):
            raise ValueError("each axis is [least, greatest]")
        return self


class Tracks(Section):
    """A base that takes each track's speed in m/s, as std_msgs/Float64."""

    left: Topic
    right: Topic
    separation: PositiveFloat


class Base(Section):
    """How velocity reaches the driver: one of `twist` and `tracks`."""

    twist: Topic | None = None
    tracks: Tracks | None = None
    max_linear: PositiveFloat
    max_angular: PositiveFloat
    bumper: Topic | None = None
    cliff: Topic | None = None
    wheel_drop: Topic | None = None
    """Topics of Kobuki's events."""
    battery: Topic | None = None
    """A topic of sensor_msgs/BatteryState or Kobuki's SensorState."""
    low_voltage: PositiveFloat = 14.0

    @model_validator(mode="after")
    def _one_way(self) -> Base:
        if (self.twist is None) == (self.tracks is None):
            raise ValueError("give one of twist and tracks, and set the other to null")
        return self


class Arm(Section):
    """The topics of a LoCoBot's arm, gripper and head."""

    joints: Topic = "/joint_states"
    goal: Topic = "/goal_dynamixel_position"
    halt: Topic = "/stop_execution"
    open: Topic = "/gripper/open"
    close: Topic = "/gripper/close"
    gripper: Topic = "/gripper/state"
    pan: Topic = "/pan/command"
    tilt: Topic = "/tilt/command"


class Safety(Section):
    """When the executor stops the robot."""

    max_roll: PositiveFloat = 0.7
    max_pitch: PositiveFloat = 0.8
    tilt_filter: NonNegativeFloat = 0.35
    """How long a tilt must last to count, so that an impact does not."""
    sensor_timeout: PositiveFloat = 0.35
    node_timeout: PositiveFloat = 0.35
    answer_timeout: PositiveFloat = 5.0
    """How long the loop waits for a node's answer, a policy's decision among them."""

    _not_degrees = field_validator("max_roll", "max_pitch")(in_radians)


class Joystick(Section):
    """Axes and buttons of sensor_msgs/Joy. The defaults suit an Xbox pad."""

    topic: Topic = "/joy"
    linear_axes: tuple[int, ...] = (1, 7)
    angular_axes: tuple[int, ...] = (0, 6)
    buttons: dict[str, int] = Field(default_factory=dict)
    """The button of an operator's command or an action."""

    @property
    def stop_button(self) -> int:
        """The emergency stop's button. Every robot has one, whether or not its file says so."""
        return self.buttons.get("estop", 1)

    @model_validator(mode="after")
    def _unambiguous(self) -> Joystick:
        if min((*self.linear_axes, *self.angular_axes, *self.buttons.values()), default=0) < 0:
            raise ValueError("axes and buttons are numbered from 0")
        owners: dict[int, str] = {}
        for name, button in self.buttons.items():
            if (owner := owners.setdefault(button, name)) != name:
                raise ValueError(
                    f"button {button} is both {owner} and {name}; move one, or set it to null"
                )
        return self


class Robot(Section):
    """Everything about one robot."""

    name: str
    backend: Literal["topics", "pyrobot"] = "topics"
    base_frame: str = "base_link"
    streams: dict[str, Stream] = Field(min_length=1)
    base: Base
    arm: Arm | None = None
    body: tuple[Box, ...] = ()
    """The robot's own body, which is left out of range images."""
    safety: Safety = Safety()
    joystick: Joystick = Joystick()
    driver_launch: str | None = None
    """A launch file that starts the drivers when `sim:=false`: a path, or "PACKAGE FILE"."""

    @model_validator(mode="after")
    def _named_by_kind(self) -> Robot:
        for name, stream in self.streams.items():
            if not (name.isascii() and name.isidentifier()):
                raise ValueError(f"stream name {name!r} may hold only letters, digits and _")
            if stream.kind in ("imu", "odometry") and name != stream.kind:
                raise ValueError(f"the {stream.kind} stream must be named {stream.kind!r}")
            if name in ("imu", "odometry") and name != stream.kind:
                raise ValueError(f"the stream named {name!r} must be of kind {name}")
        return self

    @property
    def cameras(self) -> list[str]:
        """The names of the colour and range streams."""
        return [name for name, stream in self.streams.items() if stream.is_camera]
