"""Checking a live robot before anything moves. This only listens."""

from __future__ import annotations

import os
import shutil
import time
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Callable, Iterator

import numpy as np
import rosgraph
import rospy

from understudy.config import Settings
from understudy.config.robot import Robot
from understudy.config.task import UNWATCHED
from understudy.errors import UnderstudyError
from understudy.messages import Reading, Snapshot, StepId
from understudy.perception.attitude import pose2d, roll_pitch
from understudy.perception.decode import colour
from understudy.perception.points import points
from understudy.policies.model import Model
from understudy.ros.listening import join_master
from understudy.ros.streams import Mounts, StreamMonitor
from understudy.tasks.stepfield.terrain import terrain_features

MAX_OFFSET = 0.2
"""Seconds between a stamp and this machine's clock that transport alone might explain."""
MIN_FREE_GB = 2


@dataclass(frozen=True)
class Finding:
    """One check. If it failed, `detail` says what to fix."""

    check: str
    ok: bool
    detail: str


def examine(settings: Settings, model: Model | None, folder: Path, seconds: float) -> list[Finding]:
    """Listen to the robot for `seconds`, and return what is right and wrong with it."""
    findings = [
        _attempt("disk", lambda: _disk(folder)),
        _attempt("master", lambda: join_master("understudy_doctor")),
    ]
    if not findings[-1].ok:
        return findings
    robot = settings.robot
    mounts = Mounts(robot)
    watches = {
        name: StreamMonitor(stream, mounts, robot.safety.sensor_timeout, lambda: None)
        for name, stream in robot.streams.items()
    }
    end = time.monotonic() + seconds
    while time.monotonic() < end:
        time.sleep(0.02)
        for watch in watches.values():
            with suppress(UnderstudyError):
                watch.reading()

    readings: dict[str, Reading] = {}

    def stream(name: str) -> str:
        readings[name] = watches[name].reading()
        return _stream(watches[name], readings[name], robot.safety.sensor_timeout)

    findings.append(_attempt("clock", _clock))
    findings += [_attempt(name, partial(stream, name)) for name in watches]
    findings += _connections(robot)
    snapshot = Snapshot(StepId(), rospy.get_time(), readings)
    if len(readings) == len(watches) and settings.task.terrain:
        findings.append(_attempt("ground", lambda: _ground(snapshot, settings)))
    if len(readings) == len(watches) and model:
        findings.append(_attempt("model", lambda: _fit(model, snapshot, settings)))
    return findings


def _attempt(check: str, test: Callable[[], str]) -> Finding:
    try:
        return Finding(check, True, test())
    except UnderstudyError as error:
        return Finding(check, False, str(error))


def _disk(folder: Path) -> str:
    existing = next(path for path in (folder.resolve(), *folder.resolve().parents) if path.exists())
    free = shutil.disk_usage(existing).free / 1e9
    if not os.access(existing, os.W_OK):
        raise UnderstudyError(f"{existing} is not writable; record somewhere else")
    if free < MIN_FREE_GB:
        raise UnderstudyError(f"only {free:.1f} GB free in {existing}; make room before recording")
    return f"{free:.0f} GB free in {existing}"


def _clock() -> str:
    if not rospy.get_param("/use_sim_time", False):
        return "wall time"
    if rospy.get_time() == 0:
        raise UnderstudyError("nothing publishes /clock; run `rosparam set /use_sim_time false`")
    return "simulated time"


def _stream(watch: StreamMonitor, reading: Reading, timeout: float) -> str:
    inlet, kind = watch.inlet, watch.stream.kind
    if (pause := max(inlet.gaps, default=timeout + 1)) > timeout:
        raise UnderstudyError(
            f"{inlet.topic} paused for {pause:.2f} s, and {timeout:g} s stops the "
            "robot; publish it faster, or raise safety.sensor_timeout"
        )
    if abs(watch.skew) > MAX_OFFSET:
        raise UnderstudyError(
            f"{inlet.topic}'s stamps are {watch.skew:+.2f} s from this machine's clock; "
            "synchronise the machines, for instance with chrony"
        )
    return f"{inlet.topic}, {1 / inlet.gaps.mean():.0f} Hz, {_content(kind, reading)}"


def _content(kind: str, reading: Reading) -> str:
    if kind == "imu":
        return "roll {:+.0f}°, pitch {:+.0f}°".format(*np.degrees(roll_pitch(reading)))
    if kind == "odometry":
        return "at x {:.2f} m, y {:.2f} m".format(*pose2d(reading.message))
    pixels = colour(reading.message) if kind == "colour" else points(reading)
    size = f"{pixels.shape[1]}×{pixels.shape[0]} {getattr(reading.message, 'encoding', '')}".strip()
    valid = np.isfinite(pixels[..., 0]).mean()
    if not valid:
        raise UnderstudyError("the range image has no valid pixel; is the lens covered?")
    return size if kind == "colour" else f"{size}, {valid:.0%} valid"


def _connections(robot: Robot) -> Iterator[Finding]:
    master = rosgraph.Master(rospy.get_name())
    published, heard = ({topic for topic, _ in each} for each in master.getSystemState()[:2])
    types, base, arm = dict(master.getTopicTypes()), robot.base, robot.arm
    commands = {base.twist: "geometry_msgs/Twist"}
    if base.tracks:
        commands = dict.fromkeys((base.tracks.left, base.tracks.right), "std_msgs/Float64")
    sensors = [base.bumper, base.cliff, base.wheel_drop, base.battery]
    if arm:
        commands[arm.goal] = "sensor_msgs/JointState"
        commands.update(dict.fromkeys((arm.halt, arm.open, arm.close), "std_msgs/Empty"))
        commands.update(dict.fromkeys((arm.pan, arm.tilt), "std_msgs/Float64"))
        sensors += [arm.joints, arm.gripper]
    for topic, wanted in commands.items():
        if topic not in heard:
            yield Finding("command", False, f"no driver subscribes to {topic}; check the name")
        elif types.get(topic, wanted) not in (wanted, "*"):
            yield Finding("command", False, f"{topic} is {types[topic]}, and we send {wanted}")
        else:
            yield Finding("command", True, str(topic))
    for topic in filter(None, sensors):
        event = topic in (base.bumper, base.cliff, base.wheel_drop)
        if topic not in published:
            yield Finding("state", False, f"nothing publishes {topic}; check the name")
        elif event and not types[topic].startswith("kobuki_msgs/"):
            yield Finding("state", False, f"{topic} is {types[topic]}, not a Kobuki event")
        else:
            yield Finding("state", True, topic)


def _ground(snapshot: Snapshot, settings: Settings) -> str:
    assert settings.task.terrain
    features = terrain_features(snapshot, settings)
    seen, offset = np.mean(features.coverage), features.values[features.names.index("offset")]
    if seen < settings.task.terrain.min_coverage:
        raise UnderstudyError(f"only {seen:.0%} of the window is seen; aim the imager at it")
    return f"{seen:.0%} of the window is seen, and the ground lies at {offset:+.2f} m"


def _fit(model: Model, snapshot: Snapshot, settings: Settings) -> str:
    model.check_settings(settings)
    choice = model.policy(UNWATCHED).choose(snapshot)  # This also checks the camera.
    if not choice.action:
        raise UnderstudyError(choice.reason)
    return "fits the task and the camera"
