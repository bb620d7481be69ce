"""The `goal` stream: which of the goals that were sent is in force, and where it lies now."""

from __future__ import annotations

import math
import time
from typing import Any

import numpy as np
import rospy

from understudy.config import Settings
from understudy.config.goal import Goal
from understudy.control.route import Route
from understudy.messages import PoseStamped, Reading, header, stamp_of
from understudy.perception.attitude import pose2d
from understudy.perception.goals import no_goal, to_base
from understudy.ros.mounts import Mounts
from understudy.ros.topics import Subscriber
from understudy.ros.view.scene import FRAME as RVIZ_FRAME

BEFORE_RUN = 30.0
"""Seconds for which a goal waits for a run to start. An older one may have been forgotten."""
CONNECTING = 3.0
"""Seconds after subscribing in which a latched message is taken to have been there already."""
PATIENCE = 2.0
"""Seconds that a goal waits for its frame to appear in tf."""


class GoalMonitor:
    """A goal serves one run, and never goes stale in it. Waypoints start afresh with each run."""

    def __init__(self, settings: Settings, mounts: Mounts) -> None:
        self._robot, self._mounts = settings.robot, mounts
        self._options = Goal.of(settings) or Goal()
        self._subscriber: Subscriber[Any] = Subscriber(settings.robot.streams["goal"].topic)
        self._subscribed, self._subscribed_at = time.monotonic(), rospy.get_time()
        self._message: Any = None
        self._unplaced: Route | None = None
        """The newest, until its frame is found."""
        self._route: Route | None = None
        self._anchored = False
        """Whether the route was tied to the odometry stream when it came."""
        self._sent = -math.inf
        self._used = False
        self._run: str | None = None

    def listen(self, odometry: Reading) -> None:
        """Take in a new goal. Call it often, also between runs, as a frame may move."""
        if (message := self._subscriber.latest) is not self._message:
            self._message = message
            if not self._is_left_over(message):
                self._take(message)
        if self._unplaced:
            self._place(self._unplaced, odometry)

    def reading(self, episode: str, odometry: Reading) -> Reading:
        """Return the goal for a step of an episode."""
        # The observations of a reset or a stop have a prefix before the episode's name.
        if self._run is None or not (episode.endswith(self._run) or self._run.endswith(episode)):
            self._begin_run()
            self.listen(odometry)
        self._run, self._used, now = episode, True, rospy.get_time()
        if self._route:
            pose = to_base(pose2d(odometry.message))
            found = pose if self._anchored else self._to_base(self._route.frame, odometry)
            if found is not None:
                return self._route.reading(now, found)
            self._refuse(f"tf no longer leads from {self._route.frame!r} to the robot")
        return no_goal(header(now, self._robot.base_frame))

    def _begin_run(self) -> None:
        waiting = not self._used and (self._route or self._unplaced)
        if waiting and time.monotonic() - self._sent <= BEFORE_RUN:
            return
        if waiting:
            self._refuse(f"it was sent over {BEFORE_RUN:g} s before the run; send it again")
        self._route = self._unplaced = None
        options = self._options
        if options.waypoints:
            frame = (options.frame or self._robot.base_frame).lstrip("/")
            self._unplaced = Route(frame, options.waypoints, options.tolerance)
            self._sent = time.monotonic()
        else:
            rospy.loginfo("Waiting for a goal on %s", self._subscriber.topic)

    def _is_left_over(self, message: Any) -> bool:
        """Whether a publisher had latched a message before this node began."""
        if not (self._subscriber.latched and isinstance(message, PoseStamped)):
            return False
        stamp, soon = stamp_of(message), self._subscriber.arrived - self._subscribed < CONNECTING
        if left_over := stamp < self._subscribed_at if stamp else soon:
            rospy.logwarn("Ignoring a goal that was latched before this launch; send it again")
        return left_over

    def _take(self, message: Any) -> None:
        """Whatever is wrong with it, a new goal ends the last."""
        self._route, self._sent, self._used = None, self._subscriber.arrived, False
        if not isinstance(message, PoseStamped):
            self._refuse(f"it is {self._subscriber.type}, not geometry_msgs/PoseStamped")
            return
        place, frame = message.pose.position, message.header.frame_id.lstrip("/")
        if not (frame and math.isfinite(place.x) and math.isfinite(place.y)):
            self._refuse("it needs a header.frame_id, and a finite position")
            return
        frame = self._robot.base_frame if frame == RVIZ_FRAME else frame
        self._unplaced = Route(frame, [(place.x, place.y)], self._options.tolerance)

    def _place(self, route: Route, odometry: Reading) -> None:
        """A map's goal follows localisation. One in a frame that moves stays where it was put."""
        transform = self._to_base(route.frame, odometry)
        late = time.monotonic() - self._sent > PATIENCE
        if transform is None:
            if late:
                self._refuse(f"tf does not lead from {route.frame!r} to the robot")
            return
        fixed = odometry.message.header.frame_id.lstrip("/")
        self._anchored = route.frame not in self._mounts.ancestry(fixed)
        if self._anchored and late:
            self._refuse(f"it came while the sensors were down, and {route.frame!r} may have moved")
            return
        if self._anchored:
            route = route.in_frame(
                fixed, np.linalg.solve(to_base(pose2d(odometry.message)), transform)
            )
        self._route, self._unplaced = route, None

    def _to_base(self, frame: str, odometry: Reading) -> np.ndarray | None:
        """Go by way of the odometry's frame, so that a slow localiser adds no lag."""
        robot, fixed = self._robot, odometry.message.header.frame_id.lstrip("/")
        if frame == robot.base_frame:
            return np.eye(4)
        to_fixed = np.eye(4) if frame == fixed else self._mounts.between(frame, fixed)
        if to_fixed is None:
            return self._mounts.between(frame, robot.base_frame, self._fresh(odometry))
        # tf's word comes first, since rviz shows the robot by it.
        pose = self._mounts.between(fixed, robot.base_frame, self._fresh(odometry))
        return (to_base(pose2d(odometry.message)) if pose is None else pose) @ to_fixed

    def _fresh(self, odometry: Reading) -> float:
        return stamp_of(odometry.message) - self._robot.safety.sensor_timeout

    def _refuse(self, why: str) -> None:
        self._route = self._unplaced = None
        rospy.logwarn("Not driving to the goal: %s", why)
