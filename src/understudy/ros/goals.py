"""The `goal` stream on ROS."""

from __future__ import annotations

import time
from dataclasses import replace
from typing import Any

import rospy

from understudy.config import Settings
from understudy.control.goals import GoalTracker
from understudy.messages import PoseStamped, Reading
from understudy.perception.goals import goal_offset
from understudy.ros.mounts import Mounts
from understudy.ros.topics import Subscriber
from understudy.ros.view.scene import FRAME as RVIZ_FRAME


class GoalMonitor:
    """Passes the goal topic's messages to a `GoalTracker`, and logs what it refuses."""

    def __init__(self, settings: Settings, mounts: Mounts) -> None:
        self._base_frame = settings.robot.base_frame
        self._tracker = GoalTracker(
            settings, mounts, lambda why: rospy.logwarn("Not driving to the goal: %s", why)
        )
        self._subscriber: Subscriber[Any] = Subscriber(settings.robot.streams["goal"].topic)
        self._message: Any = None

    def listen(self, odometry: Reading) -> None:
        """Take in any new goal. Call it often, also between runs."""
        subscriber = self._subscriber
        if (message := subscriber.latest) is not self._message:
            self._message = message
            if isinstance(message, PoseStamped) and message.header.frame_id == RVIZ_FRAME:
                # Our own rviz draws round the base, in a frame that may not be in the robot's tf.
                placed = replace(message.header, frame_id=self._base_frame)
                message = replace(message, header=placed)
            self._tracker.take(message, odometry, subscriber.arrived, subscriber.latched)
        self._tracker.update(odometry, time.monotonic())

    def reading(self, episode: str, odometry: Reading) -> Reading:
        """Return the goal for a step of an episode."""
        first = self._tracker.is_new_run(episode)
        reading = self._tracker.reading(episode, odometry, time.monotonic())
        if first and not goal_offset(reading):
            rospy.loginfo("Waiting for a goal on %s", self._subscriber.topic)
        return reading
