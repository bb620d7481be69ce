"""A robot's streams beside camera and lidar: an IMU for the tilt stop, and odometry.

Each can stop the robot, so one goes into a task only if it is sound and the user names it.
A robot with a lidar keeps its odometry unasked, since goals need it.
"""

from __future__ import annotations

from dataclasses import replace
from typing import Any, Mapping

import numpy as np

from understudy.config.robot import Safety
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
    recording: Recording, named: Mapping[str, str], index: Index, main: str, findings: Findings
) -> tuple[Extra, ...]:
    """Return the sound ones. Raises if the user has named one that is not.

    `main` is the topic whose frames are the steps.
    """
    extras = []
    for kind, msgtype in (("imu", IMU), ("odometry", ODOMETRY)):
        for topic in (
            [named[kind]] if kind in named else sorted(recording.of_type(msgtype), key=len)
        ):
            try:
                extra = _examined(Extra(kind, topic), recording, index, main, findings)
            except UnderstudyError as error:
                if kind in named:
                    raise UnderstudyError(
                        f"{recording}: {topic} would stop the robot: {error}"
                    ) from None
            else:
                wanted = kind in named or (kind == "odometry" and findings.scanner is not None)
                extras.append(replace(extra, wanted=wanted))
                break
    return tuple(extras)


def _examined(
    extra: Extra, recording: Recording, index: Index, main: str, findings: Findings
) -> Extra:
    """Return a stream with how it is placed, or raise with why it is not sound."""
    arrivals = []
    messages: list[Any] = []
    for place, record in enumerate(recording.records({extra.topic})):
        arrivals.append(record.arrival)
        # A driver's first message may come before its first measurement.
        if place % SAMPLE == 1 and len(messages) < 1000:
            messages.append(record.decode())
    frames, timeout = index.tracks[main].arrivals, findings.sensor_timeout
    ages = frames - np.take(arrivals, np.searchsorted(arrivals, frames) - 1, mode="clip")
    if not messages or np.abs(ages[frames > frames[0] + 1]).max(initial=0) > timeout:
        raise UnderstudyError(f"it is at times silent for over {timeout:g} s")
    pose = np.eye(4)
    if extra.kind == "imu":
        try:
            pose = index.transforms.pose(messages[0].header.frame_id, findings.base_frame)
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
