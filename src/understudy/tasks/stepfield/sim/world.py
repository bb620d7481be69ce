"""CASTER on a stepfield course, as its drivers and an onlooker see it."""

from __future__ import annotations

import math
from pathlib import Path

import numpy as np

from understudy.config import Settings
from understudy.errors import unknown
from understudy.messages import Reading, Termination, header
from understudy.sim import sensors
from understudy.sim.mujoco.camera import Renderer, optical_pose
from understudy.sim.mujoco.perturbation import CASTER, NOMINAL, Perturbation
from understudy.state import Command, RobotState
from understudy.tasks.stepfield.options import Course
from understudy.tasks.stepfield.sim import fields, footing, noise
from understudy.tasks.stepfield.sim.chase_camera import ChaseCamera
from understudy.tasks.stepfield.sim.chassis import SETTLE, Chassis
from understudy.tasks.stepfield.sim.model import TIMESTEP
from understudy.tasks.stepfield.sim.referee import Referee
from understudy.tasks.stepfield.sim.table import read_heights

IMAGE_SIZE = (160, 124)
CAMERAS = ("range", "colour")


class CasterWorld:
    """A `World` whose one model and renderers serve every episode."""

    def __init__(self, settings: Settings, perturbed: bool = False) -> None:
        course = Course.of(settings) or Course()
        self._robot, self._level = settings.robot, fields.LEVELS[course.difficulty]
        self._table = read_heights(Path(course.field)) if course.field else None
        seeded_shape = (fields.FIELDS * fields.SIDE, fields.SIDE)
        self.chassis = Chassis(*(seeded_shape if self._table is None else self._table.shape))
        """The truth, for tests and experiments. No driver may see it."""
        continuous = settings.task.action_space
        self._referee = Referee(self.chassis, continuous.rate if continuous else 1)
        self._usual = CASTER if perturbed else NOMINAL
        self.varied = False
        """Whether each seed also draws the robot's friction, mass, noise and camera pose."""
        self._renderer = Renderer(self.chassis.model, *IMAGE_SIZE)
        self._force = self.chassis.data.sensordata
        self._chase_camera = ChaseCamera(self.chassis)
        self._clock = 0
        """In physics steps, so that rounding cannot make a run depend on when it began."""
        self.reset(0)

    def reset(self, seed: int, difficult: bool = False) -> None:
        course, start, drift, hold, robot = (np.random.default_rng([seed, n]) for n in range(5))
        self._seed, self._began = seed, self._clock
        perturbation = Perturbation.random(robot, CASTER) if self.varied else self._usual
        self._noise, self._renderer.perturbation = perturbation.noise, perturbation
        heights = fields.random_course(course, self._level) if self._table is None else self._table
        posts = footing.random_footing(hold, heights.shape, self._level)
        self.chassis.lay(heights, posts, perturbation)
        self._referee.reset(start, difficult)
        errors = noise.deviates(drift, self._noise)
        self._odometry = noise.DeadReckoning(errors, self.chassis.pose.yaw)
        self._accelerometer = noise.Accelerometer(errors)
        self._elapse(round(SETTLE / TIMESTEP), speed=0.0)

    def rewind(self) -> None:
        self._clock = 0

    def advance(self, command: Command, seconds: float) -> None:
        steps = max(round(seconds / TIMESTEP), 1)
        self.chassis.drive(command.linear, command.angular, steps)
        self._elapse(steps, command.linear)

    def halt(self) -> None:
        self.chassis.drive(0.0, 0.0, steps=0)

    def state(self) -> RobotState:
        x, y, z = self._accelerometer.force
        roll, pitch = math.atan2(y, z), math.atan2(-x, math.hypot(y, z))
        return RobotState(self._clock * TIMESTEP, self._odometry.pose, roll, pitch)

    def read(self, stream: str) -> Reading:
        if stream not in self._robot.streams:
            raise unknown("stream", stream, self._robot.streams)
        kind, now = self._robot.streams[stream].kind, self._clock * TIMESTEP
        if kind == "imu":
            mount = np.eye(4)
            mount[:3, 3] = self.chassis.model.site("imu").pos
            return Reading(
                sensors.accelerometer(header(now, "imu_link"), np.array(self._accelerometer.force)),
                mount,
            )
        if kind == "odometry":
            pose = self._odometry.pose
            return Reading(sensors.odometry(header(now, "odom"), self._robot.base_frame, pose))
        rgb, metres = self._renderer.render(self.chassis.data, kind)
        stamp = header(now, f"{kind}_optical_frame")
        # Seeded by the moment, so that a frame is the same however many were read before it.
        random = np.random.default_rng([self._seed, CAMERAS.index(kind), self._clock - self._began])
        if kind == "range":
            image = sensors.depth_image(stamp, noise.noisy_depth(metres, random, self._noise))
        else:
            image = sensors.colour_image(stamp, noise.noisy_colour(rgb, random, self._noise))
        info = sensors.camera_info(stamp, *IMAGE_SIZE, self._renderer.focal(kind))
        return Reading(image, optical_pose(self.chassis.data, kind, "base_link"), info)

    def judge(self) -> Termination:
        return self._referee.judge()

    def intervene(self) -> None:
        self._referee.free()
        self._elapse(round(SETTLE / TIMESTEP), speed=0.0)

    def picture(self, width: int, height: int) -> np.ndarray:
        return self._chase_camera.take(width, height)

    def close(self) -> None:
        self._renderer.close()
        self._chase_camera.close()

    def _elapse(self, steps: int, speed: float) -> None:
        """Move the clock on and sample the fast sensors, so that asking for them draws no noise."""
        self._clock += steps
        self._odometry.update(speed, self.chassis.pose.yaw, steps * TIMESTEP)
        self._accelerometer.update(self._force.tolist(), steps * TIMESTEP)
