"""What the operator is shown of a step: each camera, with roll and pitch beneath."""

from __future__ import annotations

import math

import cv2
import numpy as np

from understudy.config import Settings
from understudy.errors import UnderstudyError
from understudy.messages import Snapshot
from understudy.perception.attitude import roll_pitch
from understudy.sensors.sensor import sensor_of

HEIGHT = 372
INK, PAPER = (235, 235, 235), (28, 30, 34)


def step_picture(snapshot: Snapshot, settings: Settings) -> np.ndarray:
    """Return a snapshot as one RGB picture."""
    panels = []
    streams = settings.robot.streams
    for name in sorted(snapshot.readings, key=lambda name: streams[name].kind != "colour"):
        if (picture := sensor_of(streams[name]).picture(snapshot[name])) is not None:
            panels.append(_panel(picture, name))
    if len(panels) > 2:
        panels = [cv2.resize(p, None, fx=0.7, fy=0.7, interpolation=cv2.INTER_AREA) for p in panels]
    cameras = np.hstack(panels) if panels else np.zeros((1, 640, 3), np.uint8)
    return np.vstack([cameras, _footer(snapshot, cameras.shape[1])])


def _panel(rgb: np.ndarray, name: str) -> np.ndarray:
    width = round(rgb.shape[1] * HEIGHT / rgb.shape[0])
    panel = cv2.resize(np.ascontiguousarray(rgb), (width, HEIGHT), interpolation=cv2.INTER_LINEAR)
    cv2.rectangle(panel, (0, 0), (20 + 11 * len(name), 28), PAPER, cv2.FILLED)
    _write(panel, name, 8, 20)
    return panel


def _footer(snapshot: Snapshot, width: int) -> np.ndarray:
    footer = np.full((72, width, 3), PAPER, np.uint8)
    _write(footer, f"step {snapshot.id.step}", 12, 42)
    try:
        roll, pitch = roll_pitch(snapshot["imu"])
    except UnderstudyError:
        return footer
    # Seen from behind and from the right: positive roll lowers the right side, and pitch the nose.
    for x, name, angle in ((170, "roll", roll), (410, "pitch", pitch)):
        dx, dy = round(28 * math.cos(angle)), round(28 * math.sin(angle))
        cv2.line(footer, (x - 34, 36), (x + 34, 36), (90, 90, 90), 1)
        cv2.line(footer, (x - dx, 36 - dy), (x + dx, 36 + dy), (255, 196, 60), 4, cv2.LINE_AA)
        _write(footer, f"{name} {round(math.degrees(angle)):+d} deg", x + 46, 42)
    return footer


def _write(image: np.ndarray, text: str, x: int, y: int) -> None:
    cv2.putText(image, text, (x, y), cv2.FONT_HERSHEY_SIMPLEX, 0.6, INK, 1, cv2.LINE_AA)
