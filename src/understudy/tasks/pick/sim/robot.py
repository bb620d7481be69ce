"""The LoCoBot within a MuJoCo model: what it does with a command, and what it reports."""

from __future__ import annotations

import math
from operator import add, itemgetter

import mujoco
import numpy as np

from understudy.config import Settings
from understudy.robots.locobot.arm import STOWED
from understudy.state import Command, Pose2D, RobotState
from understudy.tasks.pick.sight import pick_settings
from understudy.tasks.pick.sim import robot_model
from understudy.tasks.pick.sim.drives import Fingers, Servos, Wheels

# Where each part lies in MuJoCo's qpos.
BASE, SERVOS, FINGERS = slice(0, 3), [3, 4, 5, 6, 7, 10, 11], slice(8, 10)
JOINTS = (*robot_model.SERVO_JOINTS, *robot_model.FINGER_JOINTS)
_servo_angles = itemgetter(*SERVOS)

FULL_VOLTAGE, VOLTS_PER_HOUR = 16.4, 0.15


class SimulatedLocobot:
    """Put `xml` ahead of a model's other bodies and actuators, then `reset` it in that model."""

    def __init__(self, settings: Settings) -> None:
        self._tilt = pick_settings(settings).tilt
        self.xml = robot_model.robot_xml()

    def reset(
        self,
        data: mujoco.MjData,
        random: np.random.Generator,
        friction: float,
        arm_error: float = 0,
    ) -> None:
        """Stow the arm, aim the head, and draw this run's errors.

        `friction` is the floor's, as a share of the usual. `arm_error` is the deviation, in
        radians, of each arm joint's true zero from the one that the robot believes in.
        """
        self._data, self._qpos, self._ctrl = data, data.qpos, data.ctrl
        angles = (*STOWED, 0.0, self._tilt)
        self._wheels, self._servos = Wheels(random, friction), Servos(random, angles, arm_error)
        self._fingers = Fingers()
        data.qpos[SERVOS], data.qpos[FINGERS] = angles, robot_model.FINGER_OPEN

    @property
    def pose(self) -> Pose2D:
        """Where the base truly is."""
        return Pose2D(*self._qpos[BASE].tolist())

    def place(self, pose: Pose2D) -> None:
        """Set the base down somewhere, at rest."""
        self._qpos[BASE] = pose
        self._wheels.stop()

    def control(self, command: Command, seconds: float) -> None:
        """Set the actuators for the next `seconds`."""
        linear, angular = self._wheels.roll(command.linear, command.angular, seconds)
        yaw, finger = self._qpos.item(2), self._qpos.item(FINGERS.start)
        angles = self._servos.follow(command.arm, command.head, seconds)
        gap = self._fingers.follow(command.gripper, finger, seconds)
        self._ctrl[:] = linear * math.cos(yaw), linear * math.sin(yaw), angular, *angles, gap, gap

    def halt(self) -> None:
        """Stop the wheels, and hold the arm and the head."""
        self._wheels.stop()
        self._servos.stop()

    def state(self, time: float, bumped: bool) -> RobotState:
        """Return what the robot reports."""
        qpos = self._qpos.tolist()
        reported = *map(add, _servo_angles(qpos), self._servos.report_errors), *qpos[FINGERS]
        return RobotState(
            time=time,
            pose=self._wheels.odometry,
            joints=dict(zip(JOINTS, reported)),
            gripper=self._fingers.state,
            contacts=frozenset(["bumper"] if bumped else []),
            voltage=FULL_VOLTAGE - VOLTS_PER_HOUR * self._data.time / 3600,
        )

    @property
    def odometry(self) -> Pose2D:
        """Where the robot believes it is."""
        return self._wheels.odometry
