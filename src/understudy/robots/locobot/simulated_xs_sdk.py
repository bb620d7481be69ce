"""The simulator's stand-in for Interbotix's `xs_sdk`: enough of it for the makers' own client."""

from __future__ import annotations

import math
import queue
from dataclasses import replace
from typing import Any, NoReturn, Sequence

import rospy

from understudy.robots.locobot import stroke
from understudy.robots.locobot.interbotix import JOINTS, RAMP
from understudy.robots.locobot.options import Interbotix
from understudy.robots.locobot.simulated import joint_state
from understudy.robots.locobot.xs_msgs import service_class
from understudy.ros.backend import Messages, SimulatedPart
from understudy.state import Command, RobotState

LIMITS = {
    "waist": (-180, 180), "shoulder": (-108, 113), "elbow": (-108, 93),
    "forearm_roll": (-180, 180), "wrist_angle": (-100, 123), "wrist_rotate": (-180, 180),
    "pan": (-90, 90), "tilt": (-90, 75),
}  # fmt: skip
"""In degrees."""
SLEEP = {
    "wx200": {"shoulder": -1.3, "elbow": 1.55, "wrist_angle": 0.7},
    "wx250s": {"shoulder": -1.1, "elbow": 1.55, "wrist_angle": 0.5},
}
HORN, LINK = 0.014, 0.024
"""The crank that moves a finger, in metres."""


class SimulatedXsSdk(SimulatedPart):
    """It has no stop and no time-out: each goal and each push of the gripper stands."""

    def __init__(self, arm: Interbotix) -> None:
        self._arm, self._groups = arm, {"arm": arm.arm_joints, "camera": arm.head_joints}
        self._order = (*arm.arm_joints, "gripper", *arm.head_joints, "left_finger", "right_finger")
        self._heard: queue.SimpleQueue[Any] = queue.SimpleQueue()
        self._goals: dict[str, float] = {}
        self._profile = {"Profile_Velocity": 2000, "Profile_Acceleration": RAMP}
        self._services: list[rospy.Service] = []

    def serve(self, prefixes: Sequence[str]) -> None:
        handlers = {
            "get_robot_info": ("RobotInfo", self._describe),
            "set_motor_registers": ("RegisterValues", self._write),
            "get_motor_registers": ("RegisterValues", self._read),
            "set_operating_modes": ("OperatingModes", self._set_modes),
            "set_motor_pid_gains": ("MotorGains", _refuse),
            "torque_enable": ("TorqueEnable", _refuse),
            "reboot_motors": ("Reboot", _refuse),
        }
        self._services = [
            rospy.Service(f"{prefix}{self._arm.namespace}/{name}", service_class(kind), handler)
            for prefix in prefixes
            for name, (kind, handler) in handlers.items()
        ]

    def close(self) -> None:
        for service in self._services:
            service.shutdown()

    def hear(self, topic: str, message: Any) -> None:
        self._heard.put(message)

    def obey(self, command: Command) -> tuple[Command, bool]:
        for message in [self._heard.get() for _ in range(self._heard.qsize())]:
            name, value = message.name, message.cmd
            if not isinstance(value, float):
                names = self._groups.get(name, ())
                goals = dict(zip(names, value)) if len(names) == len(value) else {}
            elif name == "gripper":
                way = "open" if value > 0 else "close" if value < 0 else "stop"
                command, goals = replace(command, gripper=way), {}  # type: ignore[arg-type]
            else:
                goals = {name: value}
            self._goals.update(goals)
            if goals.keys() & self._arm.arm_joints:
                seconds = self._profile["Profile_Velocity"] / 1000
                command = replace(command, arm=self._goal("arm"), arm_time=seconds)
            if goals.keys() & self._arm.head_joints:
                pan, tilt = self._goal("camera")
                command = replace(command, head=(pan, tilt))
        return command, False

    def report(self, state: RobotState) -> Messages:
        if not state.joints:
            return {}
        self._goals = {**state.joints, **self._goals}
        finger = state.joints["left_finger"]
        sine = (finger**2 + HORN**2 - LINK**2) / (2 * finger * HORN)
        positions = {**state.joints, "gripper": math.asin(min(sine, 1))}
        joints = joint_state(state.time, {name: positions[name] for name in self._order})
        return {self._arm.namespace + JOINTS: joints}

    def _goal(self, group: str) -> tuple[float, ...]:
        return tuple(self._goals.get(name, 0.0) for name in self._groups[group])

    def _describe(self, request: Any) -> dict[str, Any]:
        names = self._groups.get(request.name, (request.name,))
        if names == ("gripper",):
            names, mode, limits = ("left_finger",), "pwm", [(stroke.SHUT, stroke.OPEN)]
        elif set(names) <= LIMITS.keys() & self._order:
            degrees = [LIMITS[name] for name in names]
            mode, limits = "position", [(math.radians(a), math.radians(b)) for a, b in degrees]
        else:
            raise rospy.ServiceException(f"no group or motor is named {request.name!r}")
        return {
            "mode": mode,
            "profile_type": "time" if names[0] in self._arm.arm_joints else "velocity",
            "joint_names": names,
            "joint_lower_limits": [low for low, _ in limits],
            "joint_upper_limits": [high for _, high in limits],
            "joint_velocity_limits": [math.pi] * len(names),
            "joint_sleep_positions": [SLEEP[self._arm.model].get(name, 0.0) for name in names],
            "joint_state_indices": [self._order.index(name) for name in names],
            "num_joints": len(names),
            "name": [request.name],
        }

    def _write(self, request: Any) -> dict[str, Any]:
        if request.reg not in self._profile:
            _refuse(request)
        if request.name == "arm":  # The head keeps its own speed.
            self._profile[request.reg] = request.value
        return {}

    def _read(self, request: Any) -> dict[str, Any]:
        if request.reg not in self._profile or request.name != "arm":
            _refuse(request)
        return {"values": [self._profile[request.reg]] * len(self._arm.arm_joints)}

    def _set_modes(self, request: Any) -> dict[str, Any]:
        if request.mode != "position" or request.name not in ("camera", *self._arm.head_joints):
            _refuse(request)
        return {}


def _refuse(request: Any) -> NoReturn:
    raise rospy.ServiceException("the simulator does not model this request")
