"""Watching the robot's sensor topics, and saying what is wrong with them."""

from __future__ import annotations

import math
import time
from typing import Any, Callable

import numpy as np
import rospy

from understudy.config import Settings
from understudy.config.robot import Stream
from understudy.config.topics import IMAGES, info_beside
from understudy.errors import UnderstudyError
from understudy.messages import CameraInfo, Reading, stamp_of
from understudy.ros.mounts import Mounts
from understudy.ros.topics import Subscriber
from understudy.sensors import sensor_of

MAX_SKEW = 1.0
"""Seconds by which a message's stamp may differ from this machine's clock."""
SLOW_PERIODS, SLOW_EXTRA = 2.25, 0.1
"""A slow sensor may lose one message, if that takes at most so many seconds past the time-out."""
OPTIONAL_WAIT = 1.5
"""Seconds that a new stream waits for tf and CameraInfo which it could do without."""


def info_topic(stream: Stream) -> str:
    """Return a camera's CameraInfo topic, by image_transport's convention unless configured."""
    return stream.info or info_beside(stream.topic)


class StreamMonitor:
    """One stream's newest message, and whether it can be trusted."""

    def __init__(
        self,
        stream: Stream,
        mounts: Mounts,
        timeout: float,
        needs_pose: bool,
        wake: Callable[[], None] = lambda: None,
    ) -> None:
        self.stream, self.sensor = stream, sensor_of(stream)
        self._mounts, self._timeout, self._needs_pose = mounts, timeout, needs_pose
        self.subscriber: Subscriber[Any] = Subscriber(stream.topic, None, wake)
        self._info = Subscriber(info_topic(stream), CameraInfo) if stream.is_camera else None
        self._message: Any = None
        self._checked: Any = None
        self._first = math.inf
        self._changed = self._agreed = -math.inf
        self.skew = 0.0
        """Seconds by which the newest stamp was ahead of the ROS clock."""
        self._fresh = self._stamp_advanced = False

    @property
    def period(self) -> float:
        """The usual seconds between messages; infinite until two have come."""
        gaps = self.subscriber.gaps
        return float(np.median(gaps)) if len(gaps) else math.inf

    @property
    def longest_pause(self) -> float:
        """Seconds without news after which the stream has failed."""
        return max(self._timeout, min(SLOW_PERIODS * self.period, self._timeout + SLOW_EXTRA))

    def reading(self) -> Reading:
        """Return the newest reading, or raise UnderstudyError saying why there is none."""
        subscriber, topic = self.subscriber, self.subscriber.topic
        if not subscriber.type:
            raise UnderstudyError(f"no message on {topic}, the {self.stream.kind} topic")
        if subscriber.type not in (types := self.sensor.message_types):
            raise UnderstudyError(f"{topic} is {subscriber.type}, not {' or '.join(types)}")
        if self._too_long_since(subscriber.arrived):
            raise UnderstudyError(f"{topic} has gone stale")
        self._take(subscriber.latest)
        reading = self._placed()
        self._check_content(reading)
        self._check_stamp()
        return reading

    def is_after(self, ros_time: float) -> bool:
        """Whether the last reading was sensed, and was news, after a moment."""
        return self._fresh and stamp_of(self._message) >= ros_time + max(self.skew, 0)

    def _too_long_since(self, moment: float) -> bool:
        pause = time.monotonic() - moment
        return pause > self._timeout and pause > self.longest_pause  # The first spares a median.

    def _take(self, message: Any) -> None:
        if message is self._message:
            return
        self._first = min(self._first, time.monotonic())
        last = self._message
        self._stamp_advanced = last is None or stamp_of(message) != stamp_of(last)
        self._fresh = self._stamp_advanced and not self._repeats(message)
        if self._fresh:
            self._changed = self.subscriber.arrived
        self._message = message
        self.skew = stamp_of(message) - rospy.get_time()

    def _repeats(self, message: Any) -> bool:
        if self._message is None or self.stream.noise_free:
            return False
        return self.sensor.repeats(message, self._message)

    def _placed(self) -> Reading:
        """Return the newest message with its pose and calibration."""
        topic, frame = self.subscriber.topic, self._message.header.frame_id
        info = self._info.latest if self._info else None
        uncalibrated = self._info is not None and info is None and self.subscriber.type in IMAGES
        if self._needs_pose:
            if self._info and uncalibrated and self.stream.kind == "range":
                raise UnderstudyError(f"no message on {self._info.topic}, which {topic} needs")
            return Reading(self._message, self._mounts.pose(self.stream, frame), info)
        pose = self._mounts.last_pose(self.stream, frame)
        # Or what an episode records, and a model is checked against, would depend on a race.
        if (pose is None or uncalibrated) and time.monotonic() - self._first < OPTIONAL_WAIT:
            raise UnderstudyError(f"{topic} has only just begun")
        return Reading(self._message, np.eye(4) if pose is None else pose, info)

    def _check_content(self, reading: Reading) -> None:
        frozen = self._too_long_since(self._changed)
        try:
            if frozen:
                self.sensor.describe(reading)  # It may know better, as of a covered lens.
            elif not self.stream.is_camera and reading.message is not self._checked:
                self.sensor.decode(reading)  # A frame is too large to decode just for this.
                self._checked = reading.message
        except UnderstudyError as error:
            raise UnderstudyError(f"{self.subscriber.topic}: {error}") from None
        if frozen:
            cause = f"{self.subscriber.topic} is frozen: it keeps repeating one message"
            if self._stamp_advanced:
                cause += "; if its values are just that steady, give the stream `noise_free: true`"
            raise UnderstudyError(cause)

    def _check_stamp(self) -> None:
        if abs(self.skew) <= MAX_SKEW:
            self._agreed = time.monotonic()
        # A wrong clock stays wrong. A backlog, after this process was held up, soon clears.
        elif time.monotonic() - self._agreed > self._timeout:
            side = "ahead of" if self.skew > 0 else "behind"
            raise UnderstudyError(
                f"{self.subscriber.topic} is stamped {abs(self.skew):.0f} s {side} the ROS clock; "
                "synchronise the machines' clocks, or check use_sim_time"
            )


def monitors_for(
    settings: Settings, wake: Callable[[], None] = lambda: None, mounts: Mounts | None = None
) -> dict[str, StreamMonitor]:
    """Return a monitor of each sensor's stream, which a goal is not.

    All but the IMU and odometry call `wake` on each message.
    """
    robot = settings.robot
    mounts, timeout = mounts or Mounts(robot), robot.safety.sensor_timeout
    return {
        name: StreamMonitor(
            stream,
            mounts,
            timeout,
            settings.needs_pose(name),
            (lambda: None) if name in ("imu", "odometry") else wake,
        )
        for name, stream in robot.streams.items()
        if name != "goal"
    }
