"""The streams that a robot could have beside its camera: an IMU for the tilt stop, and odometry.

Each can stop the robot, so one goes into a task only if the user names it and it is sound.
"""

from __future__ import annotations

from dataclasses import replace
from typing import Any, Mapping

import numpy as np

from understudy.config.robot import Robot, Safety
from understudy.errors import UnderstudyError
from understudy.importing.bags import Recording
from understudy.importing.checks import tilt_doubt
from understudy.importing.commands import ODOMETRY
from understudy.importing.index import Index
from understudy.importing.task_file import Extra, Findings
from understudy.messages import Reading
from understudy.sensors import Sensor

IMU = "sensor_msgs/Imu"
SAMPLE = 20
"""One message in so many is decoded."""


def extra_streams(
    recording: Recording, named: Mapping[str, str], index: Index, findings: Findings
) -> tuple[Extra, ...]:
    """Return the sound ones. Raises if the user has named one that is not."""
    extras = []
    for kind, msgtype in (("imu", IMU), ("odometry", ODOMETRY)):
        for topic in (
            [named[kind]] if kind in named else sorted(recording.of_type(msgtype), key=len)
        ):
            try:
                extra = _examined(Extra(kind, topic), recording, index, findings)
            except UnderstudyError as error:
                if kind in named:
                    raise UnderstudyError(
                        f"{recording}: {topic} would stop the robot: {error}"
                    ) from None
            else:
                extras.append(replace(extra, wanted=kind in named))
                break
    return tuple(extras)


def _examined(extra: Extra, recording: Recording, index: Index, findings: Findings) -> Extra:
    """Return a stream with how it is placed, or raise with why it is not sound."""
    arrivals = []
    messages: list[Any] = []
    for place, record in enumerate(recording.records({extra.topic})):
        arrivals.append(record.arrival)
        # A driver's first message may come before its first measurement.
        if place % SAMPLE == 1 and len(messages) < 1000:
            messages.append(record.decode())
    frames = index.tracks[findings.camera].arrivals
    ages = frames - np.take(arrivals, np.searchsorted(arrivals, frames) - 1, mode="clip")
    if (
        not messages
        or np.abs(ages[frames > frames[0] + 1]).max(initial=0) > Safety().sensor_timeout
    ):
        raise UnderstudyError(f"it is at times silent for over {Safety().sensor_timeout:g} s")
    pose = np.eye(4)
    if extra.kind == "imu":
        try:
            base_frame = Robot.model_fields["base_frame"].default
            pose = index.transforms.pose(messages[0].header.frame_id, base_frame)
        except UnderstudyError:
            extra = replace(extra, level=True)
    readings = [Reading(message, pose) for message in messages]
    values = np.array([Sensor.named(extra.kind)().decode(each) for each in readings])
    if len(values) > 1 and not np.ptp(values, axis=0).any() and not findings.noise_free:
        raise UnderstudyError("its values never change")
    doubts = [tilt_doubt(each, Safety()) for each in readings] if extra.kind == "imu" else []
    if np.mean([bool(each) for each in doubts] or 0) > 0.1:
        raise UnderstudyError(next(filter(None, doubts)))
    return extra
