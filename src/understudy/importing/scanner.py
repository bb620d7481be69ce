"""Finding a recording's lidar, and how it is mounted: by tf, or else by how its scans move."""

from __future__ import annotations

import math
from contextlib import suppress
from typing import Any, Iterator, Mapping

import numpy as np
from scipy.spatial import cKDTree

from understudy.config.robot import Mount
from understudy.errors import UnderstudyError
from understudy.importing.bags import Recording
from understudy.importing.topics import only
from understudy.importing.track import Track
from understudy.messages import Reading
from understudy.perception import laser
from understudy.perception.geometry import mount_matrix

SCAN, LASER_SCAN = "scan", "sensor_msgs/LaserScan"
MOUNTS = tuple(
    Mount(rpy=(roll, 0, yaw)) for roll in (0, 3.1416) for yaw in (0, 3.1416, 1.5708, -1.5708)
)
"""Upright or upside down, and facing each of four ways. The likelier come first."""
CLEARLY = 0.85
"""A later mount must leave under this share of an earlier one's mismatch."""
PAIRS, APART = 60, 0.4
"""So many pairs of scans are compared, each about so many seconds apart."""
NO_MATCH = 0.15
"""Metres. A point that is further from any of the other scan's counts as this far."""


def scan_topic(recording: Recording, named: Mapping[str, str]) -> str | None:
    """Return the lidar's topic, if there is one. A filtered copy of it is not a second lidar."""
    topics = [named[SCAN]] if SCAN in named else recording.of_type(LASER_SCAN)
    if not topics:
        return None
    first = min(topics, key=lambda topic: (topic != "/scan", "front" not in topic, len(topic)))
    is_plain = first == "/scan" or "front" in first or all(t.startswith(first) for t in topics)
    return first if is_plain else only(SCAN, topics, SCAN)


def first_scan(recording: Recording, topic: str) -> Any:
    """Return the first scan that can be read, or raise with the cause if none can."""
    fault = ""
    for record in recording.records({topic}):
        try:
            laser.ranges(scan := record.decode())
        except UnderstudyError as error:
            fault = str(error)
        else:
            return scan
    raise UnderstudyError(f"{topic}: {fault}")


def likeliest_mount(recording: Recording, topic: str, scans: Track, motion: Track) -> Mount:
    """Return the mount under which the scans best follow `motion`: speeds and turn rates."""
    pairs = list(_pairs(recording, topic, scans, motion.by_arrival()))
    best, least = MOUNTS[0], math.inf
    for mount in MOUNTS if pairs else ():
        mismatch = np.mean([_mismatch(mount_matrix(mount), *pair) for pair in pairs])
        if mismatch < CLEARLY * least:
            best, least = mount, float(mismatch)
    return best


def _pairs(
    recording: Recording, topic: str, scans: Track, motion: Track
) -> Iterator[tuple[Any, Any, complex, float]]:
    """Yield two scans, and how far the robot was told to go and to turn between them."""
    times = scans.arrivals
    ends = np.searchsorted(times, times + APART * 0.9).clip(max=len(times) - 1)
    seconds = times[ends] - times
    speeds = motion.values[motion.latest(times + seconds / 2), :2]
    moves = speeds * seconds[:, None]
    moving = np.flatnonzero((np.abs(moves).max(axis=1) > 0.03) & (seconds < 2 * APART))
    rows = moving[:: len(moving) // PAIRS + 1]
    wanted = {*scans.ordinals[rows], *scans.ordinals[ends[rows]]}
    held = {n: each.decode() for n, each in enumerate(recording.records({topic})) if n in wanted}
    for row in rows:
        before, after = held[scans.ordinals[row]], held[scans.ordinals[ends[row]]]
        with suppress(UnderstudyError):
            if all(np.isfinite(laser.ranges(scan)).any() for scan in (before, after)):
                yield before, after, moves[row, 0] * np.exp(0.5j * moves[row, 1]), moves[row, 1]


def _mismatch(pose: np.ndarray, before: Any, after: Any, shift: complex, turn: float) -> float:
    old, new = (laser.beams(Reading(scan, pose)).points[:, :2] for scan in (before, after))
    moved = new @ [1, 1j] * np.exp(1j * turn) + shift
    gaps = cKDTree(old).query(np.column_stack([moved.real, moved.imag]))[0]
    return float(gaps.clip(max=NO_MATCH).mean())
