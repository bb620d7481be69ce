"""Which of the goals that were sent is in force, and where it lies now. Metres and seconds."""

from __future__ import annotations

import math
from typing import Any, Callable, Protocol

import numpy as np

from understudy.config import Settings
from understudy.config.goal import Goal
from understudy.control.route import Route
from understudy.messages import PoseStamped, Reading, header, stamp_of
from understudy.perception.attitude import pose2d
from understudy.perception.goals import no_goal, to_base

BEFORE_RUN = 30.0
"""How long a goal waits for a run to start. An older one may have been forgotten."""
CONNECTING = 3.0
"""How long after the launch a latched message may arrive, and yet have been there before it."""
CLOCK_AHEAD = 5.0
"""A stamp so far past the odometry's comes from a clock that is wrong."""
PATIENCE = 2.0
"""How long a goal waits for its frame to appear in tf."""
AT_ORIGIN, FAR_FROM_ORIGIN = 0.05, 1.0
"""Odometry that goes from the second distance to the first in one message has been reset."""


class Frames(Protocol):
    """What is asked of tf."""

    def between(self, frame: str, target: str, since: float = 0.0) -> np.ndarray | None:
        """Return the 4×4 transform from `frame` to `target`, unless it is older than a ROS time."""

    def ancestry(self, frame: str) -> list[str]:
        """Return a frame, and then those above it."""


class GoalTracker:
    """A goal serves one run, and never goes stale in it. Waypoints start afresh with each run.

    `now` and `arrived` are on a clock that never jumps. `refuse` is told why a goal is given up.
    """

    def __init__(self, settings: Settings, frames: Frames, refuse: Callable[[str], None]) -> None:
        self._robot, self._frames, self._tell = settings.robot, frames, refuse
        self._options = Goal.of(settings) or Goal()
        self._route: Route | None = None
        self._unplaced: Route | None = None
        """The newest route, until its frame is found."""
        self._anchored = False
        """Whether the route was tied to the odometry stream when it came."""
        self._message: Any = None
        self._sent = -math.inf
        self._unused = False
        """Whether a goal was sent, even a bad one, that no run has seen yet."""
        self._run: str | None = None
        self._launched: tuple[float, float] | None = None
        """The first odometry's ROS time, and `now` then. /clock may be silent any earlier."""
        self._from_origin = 0.0
        self._odometry_was_reset = False

    def update(self, odometry: Reading, now: float) -> None:
        """Take in the newest odometry. Call it often, also between runs, as a frame may move."""
        self._launched = self._launched or (stamp_of(odometry.message), now)
        before, self._from_origin = self._from_origin, math.hypot(*pose2d(odometry.message)[:2])
        # A simulator resets its odometry as it sends the next run's goal, in either order.
        if before > FAR_FROM_ORIGIN and self._from_origin < AT_ORIGIN and not self._unused:
            self._odometry_was_reset = True
        if self._unplaced:
            self._place(self._unplaced, odometry, now)

    def take(self, message: Any, odometry: Reading, arrived: float, latched: bool) -> None:
        """Take in a message from the goal's topic. Even a bad goal ends the last one."""
        if latched and isinstance(message, PoseStamped):
            if stamp_of(message) and message == self._message:
                return  # Its publisher sends it again whenever the connection is made anew.
            if self._is_left_over(stamp_of(message), stamp_of(odometry.message), arrived):
                self._tell("it was latched before this launch; send it again")
                return
        self._message, self._sent, self._unused = message, arrived, True
        self._route, self._odometry_was_reset = None, False
        if not isinstance(message, PoseStamped):
            self._refuse(f"it is {message.__msgtype__}, not geometry_msgs/PoseStamped")
            return
        point, frame = message.pose.position, message.header.frame_id.lstrip("/")
        place = point.x, point.y, point.z  # In a camera's optical frame, z is ahead.
        if frame and all(map(math.isfinite, place)):
            self._unplaced = Route(frame, [place], self._options.tolerance)
        else:
            self._refuse("it needs a header.frame_id, and a finite position")

    def is_new_run(self, episode: str) -> bool:
        """Whether the last reading was for another run. A reset or a stop prefixes the name."""
        return self._run is None or not (episode.endswith(self._run) or self._run.endswith(episode))

    def reading(self, episode: str, odometry: Reading, now: float) -> Reading:
        """Return the goal for a step of an episode."""
        if self.is_new_run(episode):
            self._begin_run(now)
        self.update(odometry, now)
        self._run, self._unused, stamp = episode, False, stamp_of(odometry.message)
        if self._route and self._odometry_was_reset:
            self._refuse("the odometry was reset, so its place is lost; send it again")
        if self._route:
            pose = to_base(pose2d(odometry.message))
            found = pose if self._anchored else self._to_base(self._route.frame, odometry)
            if found is not None:
                return self._route.reading(stamp, _level(found))
            self._refuse(f"tf no longer leads from {self._route.frame!r} to the robot")
        return no_goal(header(stamp, self._robot.base_frame))

    def _begin_run(self, now: float) -> None:
        """Whoever sent a goal does not expect the waypoints, even if it is refused."""
        if self._unused:
            if now - self._sent > BEFORE_RUN:
                self._refuse(f"it was sent over {BEFORE_RUN:g} s before the run; send it again")
            return
        options = self._options
        self._route = self._unplaced = None
        if options.waypoints:
            frame = (options.frame or self._robot.base_frame).lstrip("/")
            places = [(x, y, 0.0) for x, y in options.waypoints]
            self._unplaced, self._sent = Route(frame, places, options.tolerance), now

    def _is_left_over(self, stamp: float, ros_now: float, arrived: float) -> bool:
        """A stamp of zero, or one from a clock that runs ahead, does not tell."""
        first_stamp, began = self._launched or (math.inf, math.inf)
        if 0 < stamp <= ros_now + CLOCK_AHEAD:
            return stamp < first_stamp
        return arrived - began < CONNECTING

    def _place(self, route: Route, odometry: Reading, now: float) -> None:
        """A map's goal follows localisation. One in a frame that moves stays where it was put."""
        transform, late = self._to_base(route.frame, odometry), now - self._sent > PATIENCE
        if transform is None:
            if late:
                self._refuse(f"tf does not lead from {route.frame!r} to the robot")
            return
        fixed = frame_of(odometry)
        self._anchored = route.frame not in self._frames.ancestry(fixed)
        if self._anchored and late:
            self._refuse(f"it came while the sensors were down, and {route.frame!r} may have moved")
            return
        if self._anchored:
            to_fixed = np.linalg.solve(to_base(pose2d(odometry.message)), transform)
            route = route.in_frame(fixed, to_fixed)
        self._route, self._unplaced, self._odometry_was_reset = route, None, False

    def _to_base(self, frame: str, odometry: Reading) -> np.ndarray | None:
        """Go by way of the odometry's frame, so that a slow localiser adds no lag."""
        base, fixed = self._robot.base_frame, frame_of(odometry)
        if frame == base:
            return np.eye(4)
        fresh = stamp_of(odometry.message) - self._robot.safety.sensor_timeout
        to_fixed = np.eye(4) if frame == fixed else self._frames.between(frame, fixed)
        if to_fixed is None:
            return self._frames.between(frame, base, fresh)
        # tf is preferred to the odometry's own pose, since rviz shows the robot by it.
        pose = self._frames.between(fixed, base, fresh)
        return (to_base(pose2d(odometry.message)) if pose is None else pose) @ to_fixed

    def _refuse(self, why: str) -> None:
        self._route = self._unplaced = None
        self._tell(why)


def frame_of(odometry: Reading) -> str:
    """Return the name of the odometry's fixed frame."""
    return str(odometry.message.header.frame_id).lstrip("/")


def _level(transform: np.ndarray) -> np.ndarray:
    """Keep only the robot's x, y and yaw. On a slope, a goal's height would shift it."""
    robot = np.linalg.inv(transform)
    return to_base((robot[0, 3], robot[1, 3], math.atan2(robot[1, 0], robot[0, 0])))
