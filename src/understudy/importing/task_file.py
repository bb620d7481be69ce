"""The task.yaml that an import writes for the user to read and edit."""

from __future__ import annotations

import json
import math
from dataclasses import dataclass
from typing import Iterator

from understudy.actions.continuous import Ackermann, AxisKind, Twist
from understudy.config.actions import MIN_RATE, Axis
from understudy.config.base import Base, Mux
from understudy.config.joystick import Joystick
from understudy.config.robot import Mount, Robot, Safety

TASK_FILE = "task.yaml"
CAMERA = "camera"
PURPOSES = {"imu": "stops the robot if it tips", "odometry": "stores the path with each step"}
TUB_TOPIC = "  # a tub names no topics: put your own here"
BASE_FRAME: str = Robot.model_fields["base_frame"].default
STILL = Axis(min=0, max=0)


@dataclass(frozen=True)
class Extra:
    """A sound stream of kind `imu` or `odometry`."""

    kind: str
    topic: str
    level: bool = False
    """Whether tf does not place it, and it reads as if it lay level on the base."""
    wanted: bool = False


@dataclass(frozen=True)
class Scanner:
    """A lidar, which becomes the stream `scan`."""

    topic: str
    interval: float
    """Seconds between scans."""
    mount: Mount | None
    """How it seems to be turned, if tf does not say."""


@dataclass(frozen=True)
class Findings:
    """What recordings show of a robot. Its live topics show the same, but for how it is driven."""

    camera: str | None
    interval: float
    """Seconds between frames, or between scans if there is no camera."""
    commands: str
    stamped: bool
    steers: bool
    info: str | None = None
    noise_free: bool = False
    from_tub: bool = False
    is_live: bool = False
    joystick: Joystick | None = None
    """Given if the commands are a joystick's."""
    pad: str | None = None
    """The topic of a joystick that gave no commands."""
    mux: Mux | None = None
    rate: int = MIN_RATE
    speed: Axis = STILL
    turn: Axis = STILL
    scanner: Scanner | None = None
    depth: str | None = None
    base_frame: str = BASE_FRAME
    extras: tuple[Extra, ...] = ()

    @property
    def sensor_timeout(self) -> float:
        """Seconds of silence that a stream is allowed."""
        slowest = max(self.interval, self.scanner.interval if self.scanner else 0)
        return _patience(slowest) or Safety().sensor_timeout

    @property
    def unitless(self) -> bool:
        """Whether the commands are a stick's positions."""
        return self.from_tub or self.joystick is not None


def task_text(findings: Findings) -> str:
    """Return the commented YAML of a continuous task."""
    lines = [
        "# `understudy import` worked this task out from your recordings. Edit it freely: later",
        "# imports into this folder use it as it is. Every key is in docs/configuration.md.",
        "name: driving",
        "action_space:",
        *(f"  {line}" for line in _action_space(findings)),
        *(["views:", f"  front: {{colour: {CAMERA}}}"] if findings.camera else []),
        "robot:",
        *(f"  {line}" for line in _robot(findings, "donkeycar" if findings.from_tub else "robot")),
    ]
    return "\n".join(lines) + "\n"


def robot_text(findings: Findings, name: str) -> str:
    """Return the commented YAML of a robot alone."""
    lines = [
        "# `understudy doctor` worked this robot out from its live topics. Read it through, and",
        "# edit it freely. Every key is in docs/configuration.md.",
        *_robot(findings, name),
    ]
    return "\n".join(lines) + "\n"


def _action_space(findings: Findings) -> Iterator[str]:
    space = Ackermann if findings.steers else Twist
    yield f"type: {space.name}"
    pace = f"{'camera' if findings.camera else 'lidar'}: {1 / findings.interval:.1f} Hz"
    yield f"rate: {findings.rate}  # decisions a second; {pace}"
    if patience := _patience(findings.interval):
        yield f"timeout: {patience}  # seconds for which a command holds"
    yield "mirror: false  # for episodes made from now on; `train --mirror` mirrors any"
    if findings.unitless:
        yield "# The commands are a stick's positions, and drive nothing until each has a scale."
        yield "unitless: true"
    yield "axes:  # none goes further, or changes faster, than it was driven"
    for kind, axis in zip(space.kinds, (findings.speed, findings.turn)):
        yield from (f"  {line}" for line in _axis(kind, axis, findings.unitless))


def _axis(kind: AxisKind, axis: Axis, unitless: bool) -> Iterator[str]:
    direction = "positive is forward" if kind.part == "linear" else "positive is left"
    yield f"{kind.name}:  # {direction if unitless else f'{kind.unit}; {direction}'}"
    yield f"  min: {axis.min:g}"
    yield f"  max: {axis.max:g}"
    if axis.acceleration:
        yield f"  acceleration: {axis.acceleration:g}  # the greatest change in a second"
    if unitless:
        yield f"  # scale:  # measure this: the {kind.unit} that a command of 1 stands for"


def _robot(findings: Findings, name: str) -> Iterator[str]:
    yield f"name: {json.dumps(name) if findings.is_live else name}"
    if findings.base_frame != BASE_FRAME:
        yield f"base_frame: {_quoted(findings.base_frame)}"
    yield "streams:  # the robot stops if one of these falls silent"
    yield from (f"  {line}" for line in (*_camera(findings), *_scan(findings), *_depth(findings)))
    for extra in findings.extras:
        mount = ", mount: {}" if extra.level else ""
        stream = f"{extra.kind}: {{kind: {extra.kind}, topic: {_quoted(extra.topic)}{mount}}}"
        yield f"  {'' if extra.wanted else '# '}{stream}  # {PURPOSES[extra.kind]}"
    yield "base:"
    yield from (f"  {line}" for line in _base(findings))
    if findings.scanner or findings.depth:
        yield "# Measure the outline. Until then, the obstacle guard takes a radius of 0.3 m."
        yield "# footprint: {x: [-0.25, 0.25], y: [-0.2, 0.2]}"
    if findings.pad:
        yield f"joystick: {{topic: {_quoted(findings.pad)}}}"
    if stick := findings.joystick:
        yield "joystick:"
        yield f"  topic: {_quoted(findings.commands)}"
        yield f"  linear_axes: {list(stick.linear_axes)}"
        yield f"  angular_axes: {list(stick.angular_axes)}"
        if stick.deadman is not None:
            yield f"  deadman: {stick.deadman}  # the button that was held while driving"
    if findings.sensor_timeout != Safety().sensor_timeout:
        yield "safety:"
        yield f"  sensor_timeout: {findings.sensor_timeout}  # seconds; one lost frame is no fault"


def _base(findings: Findings) -> Iterator[str]:
    if findings.joystick:
        yield "twist: /cmd_vel  # the bag has only a joystick: put your topic here"
    else:
        where = TUB_TOPIC if findings.from_tub else "  # where the recorded commands were sent"
        where = "  # check that a program should drive here" if findings.is_live else where
        yield f"{'ackermann' if findings.steers else 'twist'}: {_quoted(findings.commands)}{where}"
    unstamped = "AckermannDrive" if findings.steers else "Twist"
    kinds = f"true for {unstamped}Stamped, false for {unstamped}"
    yield f"stamped: {json.dumps(findings.stamped)}  # {kinds}"
    if findings.mux:
        yield f"mux: {json.dumps(findings.mux.model_dump(exclude_defaults=True))}"
    if findings.is_live:
        yield "# max_linear: 0.5  # m/s; no task may ask for more"
        yield "# max_steering: 0.3  # rad" if findings.steers else "# max_angular: 1  # rad/s"
    if findings.scanner or findings.depth:
        braking = Base.model_fields["braking"].default
        yield f"# braking: {braking:g}  # m/s²; with more, the obstacle guard slows it later"
        if findings.steers:
            yield "# wheelbase: 0.33  # measure this, for the obstacle guard"


def _depth(findings: Findings) -> Iterator[str]:
    if findings.depth:
        steady = ", noise_free: true" if findings.noise_free else ""
        stream = f"depth: {{kind: range, topic: {_quoted(findings.depth)}{steady}}}"
        yield f"{stream}  # stops the robot short of obstacles"


def _camera(findings: Findings) -> Iterator[str]:
    if findings.camera is None:
        return
    yield f"{CAMERA}:"
    yield "  kind: colour"
    yield f"  topic: {_quoted(findings.camera)}{TUB_TOPIC if findings.from_tub else ''}"
    if findings.info:
        yield f"  info: {_quoted(findings.info)}"
    if findings.noise_free:
        yield "  noise_free: true  # simulated, so equal frames are no sign of a frozen camera"


def _scan(findings: Findings) -> Iterator[str]:
    if (scanner := findings.scanner) is None:
        return
    yield "scan:  # it also stops the robot short of obstacles"
    yield "  kind: scan"
    yield f"  topic: {_quoted(scanner.topic)}"
    if scanner.mount:
        yield "  # No tf places the lidar. This rpy fits how the scans moved; xyz is a guess."
        rpy = ", ".join(f"{angle:g}" for angle in scanner.mount.rpy)
        yield f"  mount: {{xyz: [0, 0, 0], rpy: [{rpy}]}}"
    elif findings.is_live:
        yield "  # mount: {xyz: [0, 0, 0.2], rpy: [0, 0, 0]}  # only if tf does not place it"
    if findings.noise_free:
        yield "  noise_free: true  # simulated, so equal scans are no sign of a frozen driver"


def _patience(interval: float) -> float | None:
    """Return the seconds that outlast one lost frame, if the default time-outs do not."""
    seconds = math.ceil(round(2.25 * interval * 100, 1)) / 100
    return seconds if seconds > Safety().sensor_timeout else None


def _quoted(topic: str) -> str:
    is_plain = topic.isascii() and topic.replace("/", "").replace("_", "").isalnum()
    return topic if is_plain else json.dumps(topic)
