"""A robot: its sensors, how it is driven, and when it must stop. Metres, radians, seconds."""

from __future__ import annotations

from typing import Any, ClassVar

from pydantic import Field, NonNegativeFloat, PositiveFloat, field_validator, model_validator

from understudy.config.base import Base
from understudy.config.footprint import Footprint
from understudy.config.joystick import Joystick
from understudy.config.options import Extensible, RobotSection
from understudy.config.section import Section, in_radians
from understudy.config.topics import Topic

NAMED_BY_KIND = ("imu", "odometry", "goal")
"""A robot has at most one stream of each of these kinds. None of them sets the pace of driving."""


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

    kind: str
    """A registered sensor type: colour, range, scan, goal, imu, odometry, or a plug-in's."""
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

    @property
    def is_on_robot(self) -> bool:
        """False for a camera in the room, whose `mount` is the placeholder `{}`."""
        return not (self.is_camera and self.mount == Mount())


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
    obstacle_guard: bool = True
    """Whether the base slows and stops for what its lidars and depth cameras see."""
    clearance: float = Field(default=0.1, ge=0, le=2)
    """How far short of an obstacle it stops."""

    _not_degrees = field_validator("max_roll", "max_pitch")(in_radians)


class Robot(Extensible):
    """Everything about one robot."""

    section_group: ClassVar[str] = RobotSection.group

    name: str
    backend: str = "topics"
    """A registered back end."""
    base_frame: str = "base_link"
    streams: dict[str, Stream] = Field(min_length=1)
    base: Base
    footprint: Footprint | None = None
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
            if stream.kind in NAMED_BY_KIND and name != stream.kind:
                raise ValueError(f"the {stream.kind} stream must be named {stream.kind!r}")
            if name in NAMED_BY_KIND and name != stream.kind:
                raise ValueError(f"the stream named {name!r} must be of kind {name}")
        return self

    def comparable(self) -> dict[str, Any]:
        """Return plain values that are equal for the same robot, whichever version stored it."""
        # Format 1 knew no mux, and stored a voltage even where there was no battery.
        ignored = {"mux"} if self.base.battery else {"mux", "low_voltage"}
        # What only the obstacle guard reads changes no recording.
        exclude: dict[str, Any] = {
            "base": {*ignored, "wheelbase", "braking", "delay"},
            "footprint": True,
            "safety": {"obstacle_guard", "clearance"},
        }
        return self.model_dump(mode="json", exclude=exclude)

    @property
    def cameras(self) -> list[str]:
        """The names of the colour and range streams."""
        return [name for name, stream in self.streams.items() if stream.is_camera]
