"""A wheeled robot in a scene. A task extends it with its own `scene` and `judge`."""

from __future__ import annotations

import math
from collections import deque

import mujoco
import numpy as np

from understudy.config import Settings
from understudy.config.simulation import Simulated, SimulatedLidar, sensor_named
from understudy.errors import UnderstudyError, unknown
from understudy.messages import Reading, Termination, header
from understudy.perception.geometry import mount_matrix, rotation_matrix
from understudy.perception.goals import no_goal
from understudy.robots.mobile.sim.cameras import Cameras
from understudy.robots.mobile.sim.chassis import Chassis
from understudy.robots.mobile.sim.drive import Drive, Odometer
from understudy.robots.mobile.sim.lidar import Lidar
from understudy.robots.mobile.sim.model import BODY, TIMESTEP, VIEW, scene_xml
from understudy.robots.mobile.sim.scene import Obstacles, Scene
from understudy.sim import sensors
from understudy.sim.mujoco.perturbation import NOMINAL, WHEELED
from understudy.sim.world import GroundTruth
from understudy.state import Command, Pose2D, RobotState

KINDS = ("colour", "range", "scan", "odometry", "imu", "goal")
X, Y, YAW, LEFT, RIGHT = 0, 1, 3, 4, 5
"""Places in MuJoCo's qpos. The last two are the rear wheels."""
ROAMING = 6.0
"""Metres that the robot may move before the model is built anew, of the obstacles then near it."""
SAME_CONTACT = 0.5
"""Seconds within which a second touch is a bounce of the first."""
TRAIL_SPACING, TRAIL_POSES = 0.1, 6
GRAVITY = 9.81
ACCELEROMETER_NOISE = 0.02
"""Deviation in m/s². Without it, the IMU of a robot at rest would be taken for a frozen one."""


class WheeledWorld:
    """A `World` for any robot file with a mobile base. The floor is flat and the base level."""

    def __init__(self, settings: Settings, perturbed: bool = False) -> None:
        """Call `reset` before anything else."""
        self.settings, robot = settings, settings.robot
        options = Simulated.of(robot) or Simulated()
        perturbation = self._perturbation = WHEELED if perturbed else NOMINAL
        chassis = self.chassis = Chassis.of(robot, options)
        self._drive = Drive(robot.base, options, chassis, perturbation.delay)
        self._cameras = Cameras(robot, options, chassis, perturbation)
        self._lidars: dict[str, Lidar] = {}
        for name, stream in robot.streams.items():
            if stream.kind == "scan":
                lidar = sensor_named(name, options.lidars, SimulatedLidar(), robot)
                mount, height = stream.mount or lidar.mount, chassis.base_height
                self._lidars[name] = Lidar(name, lidar, mount, height, perturbation.noise)
        self._steps = 0

    def scene(self, seed: int, difficult: bool) -> Scene:
        """Return the surroundings of an episode: by default, an empty room."""
        return Scene(Pose2D(0.0, 0.0, 0.0), Obstacles.room((-3, 3), (-3, 3)))

    def judge(self) -> Termination:
        return Termination()

    def ground_truth(self) -> GroundTruth:
        """Return what `evaluate` measures a run by."""
        return GroundTruth(self.pose, self.contacts)

    @property
    def time(self) -> float:
        """ROS time, to which zero would mean that there is no clock yet."""
        return 1 + self._steps * TIMESTEP

    @property
    def elapsed(self) -> float:
        """Seconds since `reset`."""
        return (self._steps - self._began) * TIMESTEP

    @property
    def velocity(self) -> tuple[float, float]:
        """The true speed ahead in m/s, and the turn rate in rad/s."""
        vx, vy, _, turn = self._data.qvel[:4].tolist()
        return vx * math.cos(self.pose.yaw) + vy * math.sin(self.pose.yaw), turn

    def reset(self, seed: int, difficult: bool = False) -> None:
        robot, noise = self.settings.robot, self._perturbation.noise
        self._scene, self._seed, self._began = self.scene(seed, difficult), seed, self._steps
        self.obstacles = self._scene.obstacles
        """The scene's, and those that were `put` there."""
        self.pose = self._scene.start
        """Where the robot truly is."""
        self.travelled = 0.0
        """Metres driven since `reset`."""
        self.contacts = 0
        """Separate touches of an obstacle since `reset`."""
        self._odometer = Odometer(self.chassis, self.pose, "imu" in robot.streams, noise, seed)
        for lidar in self._lidars.values():
            lidar.restart(seed)
        self._build()
        self.place(self.pose)

    def rewind(self) -> None:
        self._steps = 0

    def place(self, pose: Pose2D) -> None:
        """Set the robot down at rest, as a person would. Odometry follows, so a goal stays put."""
        pose = Pose2D(*map(float, pose))
        self._odometer.pose, self.pose = self.to_odometry(pose), pose
        mujoco.mj_resetData(self._model, self._data)
        self._data.qpos[[X, Y, YAW]] = self.pose
        self._drive.rest()
        self._odometer.velocity = (0.0, 0.0)
        self.touching, self._bumped, self._last_touch = False, False, -math.inf
        self._trail = deque([self.pose], TRAIL_POSES)
        self._keep_up(sweep=True)

    def put(self, things: Obstacles) -> None:
        """Add obstacles in mid-run, in place of any that were added before."""
        self.obstacles = self._scene.obstacles + things
        self._rebuild()

    def intervene(self) -> None:
        """Put the robot back where it was half a metre ago."""
        self.place(self._trail[0])

    def to_odometry(self, pose: Pose2D) -> Pose2D:
        """Return a pose of the world in the odometry frame, as that has drifted by now."""
        return self._odometer.pose.compose(self.pose.inverse().compose(pose))

    def advance(self, command: Command, seconds: float) -> None:
        model, data, steps = self._model, self._data, max(1, round(seconds / TIMESTEP))
        seconds, qpos = steps * TIMESTEP, data.qpos
        data.ctrl = self._drive.controls(command, seconds)
        before = qpos.tolist()
        self.touching = self._bumped = False
        for _ in range(steps):
            mujoco.mj_step(model, data)
            self._steps += 1
            if data.ncon != self._tyres:
                self._feel()
        after = qpos.tolist()
        rolled = after[LEFT] - before[LEFT], after[RIGHT] - before[RIGHT]
        self._odometer.update(rolled, after[YAW] - before[YAW], seconds)
        self.travelled += math.hypot(after[X] - before[X], after[Y] - before[Y])
        self.pose = Pose2D(after[X], after[Y], math.remainder(after[YAW], math.tau))
        if not self.touching and math.dist(self.pose[:2], self._trail[-1][:2]) >= TRAIL_SPACING:
            self._trail.append(self.pose)
        self._keep_up()

    def halt(self) -> None:
        self._drive.halt()

    def state(self) -> RobotState:
        if self._bumped and self.settings.robot.base.bumper:
            return RobotState(self.time, self._odometer.pose, contacts=frozenset(["bumper"]))
        return RobotState(self.time, self._odometer.pose)

    def read(self, stream: str) -> Reading:
        robot = self.settings.robot
        if stream not in robot.streams:
            raise unknown("stream", stream, robot.streams)
        kind = robot.streams[stream].kind
        if kind not in KINDS:
            raise UnderstudyError(
                f"the simulator has no sensor of kind {kind} for the stream {stream!r}; "
                f"it has {', '.join(KINDS)}"
            )
        if kind == "scan":
            return self._lidars[stream].read()
        if kind == "goal":
            return no_goal(header(self.time, "odom"))
        if kind == "imu":
            return self._imu()
        if kind == "odometry":
            pose, velocity = self._odometer.pose, self._odometer.velocity
            stamped = header(self.time, "odom")
            return Reading(sensors.odometry(stamped, robot.base_frame, pose, velocity))
        return self._cameras.read(stream, self.time, self._steps - self._began)

    def picture(self, width: int, height: int) -> np.ndarray:
        return self._cameras.picture(width, height)

    def close(self) -> None:
        self._cameras.close()

    def _imu(self) -> Reading:
        robot = self.settings.robot
        mount = robot.streams["imu"].mount
        pose = np.eye(4) if mount is None else mount_matrix(mount)
        to_imu, heading = pose[:3, :3].T, rotation_matrix(0, 0, self._odometer.pose.yaw)
        force = (*self._data.qacc[:2], GRAVITY) @ rotation_matrix(0, 0, self.pose.yaw)
        random = np.random.default_rng([self._seed, self._steps - self._began])
        force += random.normal(0, ACCELEROMETER_NOISE * self._perturbation.noise, 3)
        rate = to_imu[:, 2] * self._odometer.velocity[1]
        stamped = header(self.time, robot.base_frame if mount is None else "imu_link")
        return Reading(sensors.imu(stamped, heading @ to_imu.T, rate, to_imu @ force), pose)

    def _feel(self) -> None:
        """Note any contact of the body with an obstacle."""
        contact = self._data.contact
        points = contact.pos[(contact.geom == self._body).any(axis=1), :2]
        if len(points):
            self.contacts += self.elapsed - self._last_touch > SAME_CONTACT
            self.touching, self._last_touch = True, self.elapsed
            x, y, yaw = self.pose
            self._bumped = bool(((points - (x, y)) @ (math.cos(yaw), math.sin(yaw)) > 0).any())

    def _keep_up(self, sweep: bool = False) -> None:
        """Bring the model's obstacles and the lidars up to the robot's new pose."""
        if math.dist(self.pose[:2], self._middle) > ROAMING:
            self._rebuild()
        for lidar in self._lidars.values():
            lidar.spin(self.time, self.elapsed, self.pose, sweep)

    def _build(self) -> None:
        """Make a model of what is near the robot, so that a large map costs no more to run."""
        x, y = self._middle = self.pose[:2]
        for lidar in self._lidars.values():
            lidar.surround(self.obstacles.near(x, y, ROAMING + lidar.reach))
        near, floor = self.obstacles.near(x, y, ROAMING + VIEW), self._scene.floor
        xml = scene_xml(self.chassis, self._cameras.lenses, near, floor, (x, y))
        self._model = mujoco.MjModel.from_xml_string(xml)
        self._data = mujoco.MjData(self._model)
        self._perturbation.apply(self._model, self._data)
        self._body, self._tyres = self._model.geom(BODY).id, len(self.chassis.wheels)
        self._cameras.show(self._model, self._data, floor, self._seed)

    def _rebuild(self) -> None:
        old = self._data
        self._build()
        self._data.qpos, self._data.qvel = old.qpos, old.qvel
