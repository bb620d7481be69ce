"""Watching the robot's sensor topics, and saying what is wrong with them."""

from __future__ import annotations

import time
from typing import Any, Callable

import numpy as np
import rospy

from understudy.config import Settings
from understudy.config.robot import Robot, Stream
from understudy.config.topics import IMAGES, info_beside
from understudy.errors import UnderstudyError
from understudy.messages import CameraInfo, Reading, stamp_of
from understudy.perception.geometry import mount_matrix, transform_matrix
from understudy.perception.points import ranges
from understudy.ros.topics import Subscriber
from understudy.sensors import sensor_of

MAX_SKEW = 1.0
"""Seconds by which a message's stamp may differ from this machine's clock."""
SPARSE = 4099
"""Bytes between those compared first, which nearly always shows that two frames differ."""


def info_topic(stream: Stream) -> str:
    """Return a camera's CameraInfo topic, by image_transport's convention unless configured."""
    return stream.info or info_beside(stream.topic)


class Mounts:
    """Where each sensor is: from its `mount` in the settings, or else from tf."""

    def __init__(self, robot: Robot) -> None:
        self._base = robot.base_frame
        self._known: dict[str, np.ndarray] = {}
        if any(s.mount is None and s.kind != "odometry" for s in robot.streams.values()):
            import tf2_ros  # Compiled, and so absent from some Pythons that need no tf.

            self._buffer = tf2_ros.Buffer(debug=False)
            self._listener = tf2_ros.TransformListener(self._buffer)
            self._failure = tf2_ros.TransformException

    def pose(self, stream: Stream, frame: str) -> np.ndarray:
        """Return the 4×4 transform from `frame` to the base frame."""
        if stream.mount is not None:
            return mount_matrix(stream.mount)
        if stream.kind == "odometry":
            return np.eye(4)
        try:
            found = self._buffer.lookup_transform(self._base, frame.lstrip("/"), rospy.Time(0))
        except self._failure:
            # tf forgets all when the clock jumps back, and that jump is the fault to report.
            if frame in self._known:
                return self._known[frame]
            raise UnderstudyError(
                f"tf has no transform from {frame!r} to {self._base!r}; "
                "publish it, or give the stream a `mount`"
            ) from None
        t, q = found.transform.translation, found.transform.rotation
        self._known[frame] = transform_matrix((t.x, t.y, t.z), (q.x, q.y, q.z, q.w))
        return self._known[frame]


class StreamMonitor:
    """One stream's newest message, and whether it can be trusted."""

    def __init__(
        self, stream: Stream, mounts: Mounts, timeout: float, wake: Callable[[], None]
    ) -> None:
        self.stream, self._mounts, self._timeout = stream, mounts, timeout
        self._camera = stream.is_camera
        self.inlet: Subscriber[Any] = Subscriber(
            stream.topic, None, wake if self._camera else lambda: None
        )
        self._info = Subscriber(info_topic(stream), CameraInfo) if self._camera else None
        self._message: Any = None
        self._changed = self._agreed = -float("inf")
        self.skew = 0.0
        """Seconds by which the newest stamp was ahead of the ROS clock."""
        self._fresh = False

    def reading(self) -> Reading:
        """Return the newest reading, or raise UnderstudyError saying why there is none."""
        topic, kind = self.inlet.topic, self.stream.kind
        if not self.inlet.type:
            raise UnderstudyError(f"no message on {topic}, the {kind} topic")
        if self.inlet.type not in (types := sensor_of(self.stream).message_types):
            raise UnderstudyError(f"{topic} is {self.inlet.type}, not {' or '.join(types)}")
        if self.inlet.age > self._timeout:
            raise UnderstudyError(f"{topic} has gone stale")
        self._take(self.inlet.latest)
        info = self._info.latest if self._info else None
        if self._info and not info and kind == "range" and self.inlet.type in IMAGES:
            raise UnderstudyError(f"no message on {self._info.topic}, which {topic} needs")
        pose = self._mounts.pose(self.stream, self._message.header.frame_id)
        reading = Reading(self._message, pose, info)
        if time.monotonic() - self._changed > self._timeout:
            if kind == "range" and not np.isfinite(ranges(reading)).any():
                raise UnderstudyError(f"{topic} has no valid pixel")
            raise UnderstudyError(f"{topic} is frozen: it keeps repeating one message")
        if abs(self.skew) <= MAX_SKEW:
            self._agreed = time.monotonic()
        # A wrong clock stays wrong. A backlog, after this process was held up, soon clears.
        elif time.monotonic() - self._agreed > self._timeout:
            side = "ahead of" if self.skew > 0 else "behind"
            raise UnderstudyError(
                f"{topic} is stamped {abs(self.skew):.0f} s {side} the ROS clock; "
                "synchronise the machines' clocks, or check use_sim_time"
            )
        return reading

    def is_after(self, ros_time: float) -> bool:
        """Whether the last reading was sensed, and was news, after a moment."""
        return self._fresh and stamp_of(self._message) >= ros_time + max(self.skew, 0)

    def _take(self, message: Any) -> None:
        if message is self._message:
            return
        self._fresh = self._message is None or not self._repeats(message)
        if self._fresh:
            self._changed = self.inlet.arrived
        self._message = message
        self.skew = stamp_of(message) - rospy.get_time()

    def _repeats(self, message: Any) -> bool:
        if stamp_of(message) == stamp_of(self._message):
            return True
        if not self._camera or self.stream.noise_free:
            return False
        # A real camera's noise makes every frame differ, so a driver is resending its last one.
        new, old = message.data, self._message.data
        return np.array_equal(new[::SPARSE], old[::SPARSE]) and np.array_equal(new, old)


def monitors_for(settings: Settings, wake: Callable[[], None]) -> dict[str, StreamMonitor]:
    """Return a monitor of each stream. `wake` is called when a camera's frame arrives."""
    robot = settings.robot
    mounts, timeout = Mounts(robot), robot.safety.sensor_timeout
    return {
        name: StreamMonitor(each, mounts, timeout, wake) for name, each in robot.streams.items()
    }
