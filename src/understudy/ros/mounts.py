"""Where each sensor is on the robot."""

from __future__ import annotations

import math
import time
from dataclasses import dataclass
from typing import Any

import numpy as np
import rospy
import yaml

from understudy.config.robot import Robot, Stream
from understudy.errors import UnderstudyError
from understudy.perception.geometry import mount_matrix, transform_matrix

SLOWEST_TF = 2.5
"""Seconds. No transform that is not static may pause for longer."""
FADING = 0.8
"""How much of the longest recent gap is remembered from one transform to the next."""


@dataclass(frozen=True)
class Transform:
    """The newest that tf gave for one frame."""

    matrix: np.ndarray
    stamp: Any
    """Zero if it is static."""
    seen: float
    """When this stamp first appeared, on the monotonic clock."""
    period: float
    """The longest recent gap in seconds; infinite for the first."""


class Mounts:
    """A sensor's pose comes from its `mount` in the settings, or else from tf."""

    def __init__(self, robot: Robot) -> None:
        self._base, self._timeout = robot.base_frame, robot.safety.sensor_timeout
        self._known: dict[str, Transform] = {}
        self._buffer: Any = None
        if any(s.mount is None and s.kind != "odometry" for s in robot.streams.values()):
            try:
                import tf2_ros
            except ImportError:  # It is compiled, and so absent from some Pythons.
                return
            self._buffer = tf2_ros.Buffer(debug=False)
            self._listener = tf2_ros.TransformListener(self._buffer)
            self._failure = tf2_ros.TransformException

    def pose(self, stream: Stream, frame: str) -> np.ndarray:
        """Return the 4×4 transform from `frame` to the base frame, or raise if it is not known."""
        pose = self.last_pose(stream, frame)
        if pose is None:
            source = "tf has" if self._buffer else "tf2_ros cannot be imported, so there is"
            raise UnderstudyError(
                f"{source} no transform from {frame!r} to {self._base!r}; "
                "publish it, or give the stream a `mount`"
            )
        known = self._known.get(frame.lstrip("/")) if stream.mount is None else None
        if known and known.stamp:
            # Fixed mounts are often repeated only once a second, and those are not stale.
            allowed = max(self._timeout, min(3 * known.period, SLOWEST_TF))
            if time.monotonic() - known.seen > allowed:
                raise UnderstudyError(f"tf from {frame!r} to {self._base!r} has gone stale")
        return pose

    def last_pose(self, stream: Stream, frame: str) -> np.ndarray | None:
        """Return the transform however old it is, or None if there has never been one."""
        frame = frame.lstrip("/")
        if stream.mount is not None:
            return mount_matrix(stream.mount)
        if stream.kind == "odometry" or frame == self._base:
            return np.eye(4)
        if frame and self._buffer:
            self._look_up(frame)
        return self._known[frame].matrix if frame in self._known else None

    def between(self, frame: str, target: str, since: float = 0.0) -> np.ndarray | None:
        """Return tf's transform from `frame` to `target`, unless it is older than a ROS time."""
        found = self._newest(frame, target)
        if found is None or 0 < found.header.stamp.to_sec() < since:
            return None
        return _matrix(found)

    def ancestry(self, frame: str) -> list[str]:
        """Return a frame, and then those above it in tf."""
        links = yaml.safe_load(self._buffer.all_frames_as_yaml()) if self._buffer else None
        parents = {str(child): link["parent"] for child, link in (links or {}).items()}
        line = [frame]
        while parents.get(line[-1], frame) not in line:
            line.append(parents[line[-1]])
        return line

    def _newest(self, frame: str, target: str) -> Any:
        if self._buffer is None:
            return None
        try:
            return self._buffer.lookup_transform(target, frame, rospy.Time(0))
        except self._failure:
            return None

    def _look_up(self, frame: str) -> None:
        found = self._newest(frame, self._base)
        if found is None:
            return  # tf forgets all when the clock jumps back, and that is the fault to report.
        last, stamp, now = self._known.get(frame), found.header.stamp, time.monotonic()
        if last and stamp and stamp == last.stamp:
            return
        period = math.inf
        if last:
            # Two publishers along one chain take turns, with a short gap and a long one.
            gap = max(now - last.seen, (stamp - last.stamp).to_sec())
            period = gap if last.period == math.inf else max(gap, FADING * last.period)
        self._known[frame] = Transform(_matrix(found), stamp, now, period)


def _matrix(stamped: Any) -> np.ndarray:
    t, q = stamped.transform.translation, stamped.transform.rotation
    return transform_matrix((t.x, t.y, t.z), (q.x, q.y, q.z, q.w))
