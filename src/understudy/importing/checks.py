"""Whether a step's readings can be read, and whether they can be true."""

from __future__ import annotations

import math
from typing import Mapping

import numpy as np

from understudy.config import Settings
from understudy.config.robot import Safety
from understudy.errors import UnderstudyError
from understudy.messages import CompressedImage, Reading
from understudy.perception.attitude import roll_pitch
from understudy.perception.compressed import JPEG, declared_size
from understudy.perception.points import points
from understudy.sensors import sensor_of

LOWEST_FLOOR = -1.0
"""Metres. No robot's base frame is so far above most of what it sees."""
START_OF_SCAN = b"\xff\xda"


class Reader:
    """Decodes readings to see that they can be, since training will have to."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._sensors = {name: sensor_of(each) for name, each in settings.robot.streams.items()}
        self._jpeg_headers: dict[str, bytes] = {}

    def stored(self, stream: str, reading: Reading) -> Reading:
        """Return a reading as the task stores it, or raise if it is unusable."""
        sensor = self._sensors[stream]
        if sensor.name == "range" and self._settings.needs_pose(stream):
            points(reading)
        stored = sensor.compress(reading) if self._settings.task.action_space else reading
        if stored is reading and not self._is_like_last_jpeg(stream, reading):
            sensor.decode(reading)
            self._jpeg_headers[stream] = _jpeg_header(reading)
        return stored

    def _is_like_last_jpeg(self, stream: str, reading: Reading) -> bool:
        """A whole JPEG decodes if its header does, which saves most of an import's time."""
        header = _jpeg_header(reading)
        return bool(header) and header == self._jpeg_headers.get(stream)


def _jpeg_header(reading: Reading) -> bytes:
    """Return all that comes before a whole JPEG's pixels, or else nothing."""
    data = bytes(reading.message.data) if isinstance(reading.message, CompressedImage) else b""
    if not (data.startswith(JPEG) and START_OF_SCAN in data and declared_size(data)):
        return b""
    return data[: data.index(START_OF_SCAN) + 14]


def doubt(readings: Mapping[str, Reading], settings: Settings) -> str:
    """Return why a step cannot show a robot that is driving on the ground, or empty if it can."""
    if "imu" in readings and (tilted := tilt_doubt(readings["imu"], settings.robot.safety)):
        return tilted
    for stream, reading in readings.items():
        if settings.robot.streams[stream].kind == "range" and settings.needs_pose(stream):
            heights = points(reading)[..., 2]
            heights = heights[np.isfinite(heights)]
            if len(heights) and (floor := np.median(heights)) < LOWEST_FLOOR:
                return (
                    f"the {stream} stream shows the ground {-floor:.1f} m below the robot, so the "
                    "unit of its depths (millimetres, or metres as floats) or its mount is wrong"
                )
    return ""


def tilt_doubt(imu: Reading, safety: Safety) -> str:
    """Return how an IMU's reading is past the tilt at which the robot is stopped, if it is."""
    roll, pitch = roll_pitch(imu)
    if abs(roll) <= safety.max_roll and abs(pitch) <= safety.max_pitch:
        return ""
    return (
        f"the IMU shows the robot past max_roll or max_pitch (roll {math.degrees(roll):.0f}°, "
        f"pitch {math.degrees(pitch):.0f}°); give it the `mount` that it has"
    )


def refuse_upside_down(imu: Reading) -> None:
    """Raise if an IMU's reading shows the robot on its back."""
    if abs(roll_pitch(imu)[0]) > math.pi / 2:
        raise UnderstudyError(
            "the IMU shows the robot upside down; if its z points down, give it the `mount` "
            "{rpy: [3.1416, 0, 0]}"
        )


def refuse_doubtful(doubts: list[str], subject: object) -> None:
    """Raise if every step is in doubt."""
    if doubts and all(doubts):
        raise UnderstudyError(f"{subject}: in every step, {doubts[0]}")
