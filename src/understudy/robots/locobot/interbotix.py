"""An Interbotix LoCoBot's arm, gripper and head, on the topics of `xs_sdk`."""

from __future__ import annotations

import math
import threading
import time
from collections import deque
from contextlib import suppress
from dataclasses import replace
from typing import Any, Callable, Sequence

import numpy as np
import rospy

from understudy.config.robot import Robot
from understudy.robots.locobot.description import mismatches
from understudy.robots.locobot.joints import Joints
from understudy.robots.locobot.options import Interbotix, arm_of
from understudy.robots.locobot.stroke import Stroke
from understudy.robots.locobot.xs_msgs import message_class, service_class
from understudy.ros.backend import Part, Publish, SimulatedPart, Wiring
from understudy.state import Command, RobotState

GROUP, SINGLE = "/commands/joint_group", "/commands/joint_single"
JOINTS = "/dynamixel/joint_states"
"""The driver's own. `joint_states` beside it is republished for ever after the driver has died."""
RAMP = 300
"""Milliseconds of acceleration at each end of a move: the makers' own."""
RETRY = 0.5
UNANSWERED = (rospy.ServiceException, rospy.ROSException, OSError)


class InterbotixTopics(Part):
    """What a robot's `interbotix` section adds to its base.

    The driver has no stop, so a halt sends the present angles as a goal. A loaded joint sags from
    there, so that is done only if another goal has been sent since, by us or by anyone else.
    """

    name = "interbotix"

    def __init__(self, robot: Robot) -> None:
        super().__init__(robot)
        arm = arm_of(robot)
        assert isinstance(arm, Interbotix)
        self._arm, self._groups = arm, {"arm": arm.arm_joints, "camera": arm.head_joints}
        self._group, self._single = arm.namespace + GROUP, arm.namespace + SINGLE
        commands = {
            self._group: message_class("JointGroupCommand"),
            self._single: message_class("JointSingleCommand"),
        }
        self.wiring = Wiring(commands, (arm.namespace + JOINTS,))
        self._lock = threading.RLock()
        self._stroke, self._may_push = Stroke(), True
        self._commanded = dict.fromkeys(self._groups, time.monotonic())
        """When each group that may be moving was last sent a goal."""
        self._recent: deque[dict[str, float]] = deque(maxlen=100)
        self._heard = math.inf
        self._timing: threading.Thread | None = None
        self._wrong_mode: str | None = None
        """Why the servos would misread our commands. It is None until the driver has said."""

    def inspect(self) -> list[str]:
        urdf = str(rospy.get_param(f"{self._arm.namespace}/robot_description", ""))
        found = mismatches(self._arm, urdf, self.robot.base_frame)
        with suppress(*UNANSWERED):  # A driver that is down is reported by its topics.
            found += filter(None, [_wrong_mode(self._arm.namespace)])
        return found

    def attach(self, publish: Publish, prefix: str) -> None:
        super().attach(publish, prefix)
        self._services = prefix + self._arm.namespace
        _keep_trying(self._check_modes)
        with self._lock:
            self._joints = Joints(self.robot, self._arm.namespace + JOINTS, self._on_joints)
        for topic, callback in ((self._group, self._on_goal), (self._single, self._on_single)):
            cls = self.wiring.commands[topic]
            rospy.Subscriber(prefix + topic, cls, callback, tcp_nodelay=True)

    def read(self, state: RobotState) -> RobotState:
        with self._lock:
            return replace(state, joints=self._joints.positions, gripper=self._stroke.state)

    def send(self, command: Command) -> None:
        for group, goal in (("arm", command.arm), ("camera", command.head)):
            if goal:
                self._send_goal(group, goal)
        if command.gripper in ("open", "close"):
            with self._lock:
                self._stroke.begin(command.gripper)
                if self._stroke.is_over:
                    self._end_stroke()
                else:
                    self._push(self._arm.grip if command.gripper == "open" else -self._arm.grip)

    def halt(self) -> None:
        if self._wrong_mode:  # Nothing of ours has moved it, and a halt would.
            return
        with self._lock:
            positions, timeout = self._joints.positions, self.robot.safety.sensor_timeout
            for group, sent in self._commanded.copy().items():
                angles = [positions.get(name, math.nan) for name in self._groups[group]]
                # Angles from long before the goal might be anywhere.
                if all(map(math.isfinite, angles)) and self._joints.heard > sent - 2 * timeout:
                    del self._commanded[group]
                    self._send_goal(group, angles)
            if self._may_push and self._stroke.is_known and not self._stroke.may_grip:
                self._end_stroke()

    def problem(self, driving: bool) -> str | None:
        if problem := self._joints.problem():
            return problem
        if "forearm_roll" in self._joints.positions and self._arm.model != "wx250s":
            return "the arm has six joints, so it is no wx200; use a wx250s's robot file"
        if not driving:
            return None
        with self._lock:
            if self._wrong_mode is None:
                return f"{self._services}/get_robot_info has yet to give the servos' modes"
            if self._wrong_mode:
                return self._wrong_mode
            self._timing = self._timing or _keep_trying(self._set_move_time)
            if self._timing.is_alive():
                return f"{self._services}/set_motor_registers has yet to set the arm's speed"
        return None

    def simulated(self) -> SimulatedPart:
        from understudy.robots.locobot.simulated_xs_sdk import SimulatedXsSdk

        return SimulatedXsSdk(self._arm)

    def _check_modes(self) -> bool:
        self._wrong_mode = _wrong_mode(self._services)
        return not self._wrong_mode

    def _set_move_time(self) -> bool:
        """The servos keep whatever the last program asked for, which may be a fifth of a second."""
        service = f"{self._services}/set_motor_registers"
        write = rospy.ServiceProxy(service, service_class("RegisterValues"))
        write("group", "arm", "Profile_Velocity", round(1000 * self._arm.move_time))
        write("group", "arm", "Profile_Acceleration", RAMP)
        return True

    def _send_goal(self, group: str, angles: Sequence[float]) -> None:
        self.publish({self._group: self.wiring.commands[self._group](group, list(angles))})

    def _push(self, pwm: float) -> None:
        self._may_push = bool(pwm)
        self.publish({self._single: self.wiring.commands[self._single]("gripper", pwm)})

    def _end_stroke(self) -> None:
        self._stroke.end()
        self._push(0)

    def _on_joints(self) -> None:
        with self._lock:
            silence, self._heard = self._joints.heard - self._heard, self._joints.heard
            if silence > self.robot.safety.sensor_timeout and self._wrong_mode == "":
                # The driver may have started again, with other modes and its own speed.
                self._wrong_mode = self._timing = None
                _keep_trying(self._check_modes)
            self._recent.append(positions := self._joints.positions)
            self._stroke.update(positions.get("left_finger", math.nan), rospy.get_time())
            if self._stroke.is_over:
                self._end_stroke()

    def _on_goal(self, goal: Any) -> None:
        with self._lock:
            if goal.name in self._groups and not self._is_halt(goal):
                self._commanded[goal.name] = time.monotonic()

    def _is_halt(self, goal: Any) -> bool:
        """Whether a goal repeats angles that were just reported: our halt, or the other node's."""
        names = self._groups[goal.name]
        reported = [[each.get(name, math.nan) for name in names] for each in self._recent]
        return list(goal.cmd) in np.array(reported, np.float32).tolist()

    def _on_single(self, command: Any) -> None:
        with self._lock:
            if command.name == "gripper":
                self._may_push = bool(command.cmd)
            for group, names in self._groups.items():
                if command.name in names:
                    self._commanded[group] = time.monotonic()


def _wrong_mode(namespace: str) -> str:
    """Return which servos are not in the mode that our commands are meant for, or empty.

    The makers' MoveIt launch sets others. There, our milliseconds would be read as top speed.
    """
    describe = rospy.ServiceProxy(f"{namespace}/get_robot_info", service_class("RobotInfo"))
    arm = describe("group", "arm")
    for setting, found, wanted in (
        ("arm's operating_mode", arm.mode, "position"),
        ("arm's profile_type", arm.profile_type, "time"),
        ("gripper's operating_mode", describe("single", "gripper").mode, "pwm"),
        ("pan's operating_mode", describe("single", "pan").mode, "position"),
        ("tilt's operating_mode", describe("single", "tilt").mode, "position"),
    ):
        if found != wanted:
            return (
                f"the {setting} is {found!r}, and must be {wanted!r}; "
                "start the drivers with xslocobot_control.launch and its own modes"
            )
    return ""


def _keep_trying(attempt: Callable[[], bool]) -> threading.Thread:
    """Start a thread that calls the driver's services until an attempt returns True."""

    def run() -> None:
        while not rospy.is_shutdown():
            with suppress(*UNANSWERED):
                if attempt():
                    return
            time.sleep(RETRY)

    thread = threading.Thread(target=run, daemon=True)
    thread.start()
    return thread
