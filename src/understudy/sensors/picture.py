"""What the operator is shown of a step: each sensor's picture, with the tilt or command beneath."""

from __future__ import annotations

import math
from typing import Iterator, NamedTuple, Sequence, Tuple

import cv2
import numpy as np

from understudy import registry
from understudy.config import Settings
from understudy.errors import UnderstudyError
from understudy.messages import Snapshot
from understudy.perception.attitude import roll_pitch
from understudy.sensors.sensor import Sensor, sensor_of

Colour = Tuple[int, int, int]

HEIGHT = 372
INK, PAPER = (235, 235, 235), (28, 30, 34)
AMBER, SLATE = (255, 196, 60), (52, 58, 70)
GAUGE_HEIGHT, GAUGE_LEFT = 32, 230


class Gauge(NamedTuple):
    """One axis of a continuous command. The first is the speed, and the second the turn."""

    name: str
    unit: str
    low: float
    high: float
    value: float | None = None

    def __str__(self) -> str:
        amount = "-" if self.value is None else f"{self.value:+.2f} {self.unit}"
        return f"{self.name} {amount}".strip()


def pictures(snapshot: Snapshot, settings: Settings) -> Iterator[tuple[str, np.ndarray]]:
    """Yield the name and RGB picture of each stream that can be drawn, colour cameras first."""
    streams = settings.robot.streams
    known = [name for name in streams if registry.has(Sensor.group, streams[name].kind)]
    for name in sorted(known, key=lambda name: streams[name].kind != "colour"):
        sensor = sensor_of(streams[name])
        if name in snapshot.readings and (picture := sensor.picture_in(snapshot, name)) is not None:
            yield name, picture


def step_picture(
    snapshot: Snapshot, settings: Settings, gauges: Sequence[Gauge] = ()
) -> np.ndarray:
    """Return a snapshot as one RGB picture."""
    panels = [_panel(picture, name) for name, picture in pictures(snapshot, settings)]
    if len(panels) > 2:
        panels = [cv2.resize(p, None, fx=0.7, fy=0.7, interpolation=cv2.INTER_AREA) for p in panels]
    cameras = np.hstack(panels) if panels else np.zeros((1, 640, 3), np.uint8)
    width = cameras.shape[1]
    return np.vstack([cameras, gauge_picture(gauges, width), _footer(snapshot, width)])


def gauge_picture(
    gauges: Sequence[Gauge], width: int, shade: Colour = AMBER, marks: Sequence[float] = ()
) -> np.ndarray:
    """Return a bar from zero for each axis, with a white line at each of `marks`."""
    picture = np.full((GAUGE_HEIGHT * len(gauges), width, 3), PAPER, np.uint8)
    for row, gauge in enumerate(gauges):
        line = picture[GAUGE_HEIGHT * row : GAUGE_HEIGHT * (row + 1)]
        # A positive turn is to the left, and so is its bar.
        ends = (GAUGE_LEFT, max(GAUGE_LEFT, width - 14))[:: -1 if row == 1 else 1]
        values = [0, gauge.value or 0, *marks[row : row + 1]]
        places = np.interp(np.nan_to_num(values), (gauge.low, gauge.high), ends).astype(int)
        line[12:26, min(ends) : max(ends)] = SLATE
        line[12:26, min(places[:2]) : max(places[:2])] = shade
        line[9:29, places[0] : places[0] + 1] = INK
        for mark in places[2:]:
            line[7:31, mark - 2 : mark + 2] = INK
        write(line, str(gauge), 12, 24, 0.55)
    return picture


def write(
    image: np.ndarray, text: str, x: int, y: int, size: float = 0.6, shade: Colour = INK
) -> None:
    """Write a line of ASCII text, whose baseline starts at a pixel."""
    cv2.putText(image, text, (x, y), cv2.FONT_HERSHEY_SIMPLEX, size, shade, 1, cv2.LINE_AA)


def _panel(rgb: np.ndarray, name: str) -> np.ndarray:
    width = max(1, round(rgb.shape[1] * HEIGHT / rgb.shape[0]))
    panel = cv2.resize(np.ascontiguousarray(rgb), (width, HEIGHT), interpolation=cv2.INTER_LINEAR)
    cv2.rectangle(panel, (0, 0), (20 + 11 * len(name), 28), PAPER, cv2.FILLED)
    write(panel, name, 8, 20)
    return panel


def _footer(snapshot: Snapshot, width: int) -> np.ndarray:
    footer = np.full((72, width, 3), PAPER, np.uint8)
    write(footer, f"step {snapshot.id.step}", 12, 42)
    try:
        roll, pitch = roll_pitch(snapshot["imu"])
    except UnderstudyError:
        return footer
    # Seen from behind and from the right: positive roll lowers the right side, and pitch the nose.
    for x, name, angle in ((170, "roll", roll), (410, "pitch", pitch)):
        dx, dy = round(28 * math.cos(angle)), round(28 * math.sin(angle))
        cv2.line(footer, (x - 34, 36), (x + 34, 36), (90, 90, 90), 1)
        cv2.line(footer, (x - dx, 36 - dy), (x + dx, 36 + dy), AMBER, 4, cv2.LINE_AA)
        write(footer, f"{name} {round(math.degrees(angle)):+d} deg", x + 46, 42)
    return footer
