"""A LoCoBot within a MuJoCo model: what it does with a command, and what it reports."""

from __future__ import annotations

import math
from operator import add, itemgetter

import mujoco
import numpy as np

from understudy.config import Settings
from understudy.robots.locobot.options import Interbotix, arm_of
from understudy.state import Command, Pose2D, RobotState
from understudy.tasks.pick.sight import pick_settings
from understudy.tasks.pick.sim.drives import KOBUKI_LIMITER, SMOOTHER, Servos, Wheels
from understudy.tasks.pick.sim.grippers import InterbotixFingers, PyRobotFingers
from understudy.tasks.pick.sim.robot_model import robot_xml

BASE = slice(0, 3)
FULL_VOLTAGE, VOLTS_PER_HOUR = 16.4, 0.15


class SimulatedLocobot:
    """Put `xml` ahead of a model's other bodies and actuators, then `reset` it in that model."""

    def __init__(self, settings: Settings) -> None:
        self._tilt = pick_settings(settings).tilt
        self._arm = arm = arm_of(settings.robot)
        self._names = (*arm.arm_joints, *arm.head_joints)
        self.xml = robot_xml(arm)
        # MuJoCo's qpos runs: base, arm, two fingers, head.
        self._finger = finger = BASE.stop + len(arm.arm_joints)
        self._places = [*range(BASE.stop, finger), finger + 2, finger + 3]
        self._servo_angles = itemgetter(*self._places)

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
        arm, interbotix = self._arm, isinstance(self._arm, Interbotix)
        angles = (*arm.angles(arm.stowed), 0.0, self._tilt)
        self._wheels = Wheels(random, friction, KOBUKI_LIMITER if interbotix else SMOOTHER)
        self._servos = Servos(random, arm, angles, arm_error)
        self._fingers = InterbotixFingers() if interbotix else PyRobotFingers()
        data.qpos[self._places] = self._servos.follow(Command(), 0)
        data.qpos[self._finger : self._finger + 2] = self._fingers.wide

    @property
    def pose(self) -> Pose2D:
        """Where the base truly is."""
        return Pose2D(*self._qpos[BASE].tolist())

    @property
    def odometry(self) -> Pose2D:
        """Where the robot believes it is."""
        return self._wheels.odometry

    def place(self, pose: Pose2D) -> None:
        """Set the base down somewhere, at rest."""
        self._qpos[BASE] = pose
        self._wheels.stop()

    def control(self, command: Command, seconds: float) -> None:
        """Set the actuators for the next `seconds`."""
        linear, angular = self._wheels.roll(command.linear, command.angular, seconds)
        yaw, finger = self._qpos.item(2), self._qpos.item(self._finger)
        angles = self._servos.follow(command, seconds)
        gap = self._fingers.follow(command.gripper, finger, seconds)
        self._ctrl[:] = linear * math.cos(yaw), linear * math.sin(yaw), angular, *angles, gap, gap

    def halt(self) -> None:
        """Stop the wheels, and have the arm and the head hold the angles that they are at."""
        self._wheels.stop()
        self._servos.stop(self._servo_angles(self._qpos.tolist()))
        self._fingers.stop(self._qpos.item(self._finger))

    def state(self, time: float, bumped: bool) -> RobotState:
        """Return what the robot reports."""
        qpos = self._qpos.tolist()
        joints = self._fingers.joints(qpos[self._finger])
        read = map(add, self._servo_angles(qpos), self._servos.report_errors)
        return RobotState(
            time=time,
            pose=self._wheels.odometry,
            joints=dict(zip(self._names, read), **joints),
            gripper=self._fingers.state,
            contacts=frozenset(["bumper"] if bumped else []),
            voltage=FULL_VOLTAGE - VOLTS_PER_HOUR * self._data.time / 3600,
        )
