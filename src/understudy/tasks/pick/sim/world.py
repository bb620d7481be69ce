"""A LoCoBot, a block and four walls."""

from __future__ import annotations

import math
from operator import add, itemgetter

import mujoco
import numpy as np

from understudy.config import Settings
from understudy.errors import unknown
from understudy.messages import Reading, Termination, header
from understudy.robots.locobot.arm import STOWED
from understudy.sim import sensors
from understudy.sim.mujoco.camera import Renderer, optical_pose
from understudy.sim.mujoco.perturbation import LOCOBOT, NOMINAL
from understudy.state import Command, Pose2D, RobotState
from understudy.tasks.pick.sight import pick_settings
from understudy.tasks.pick.sim import model as arena
from understudy.tasks.pick.sim.drives import Fingers, Servos, Wheels
from understudy.tasks.pick.sim.noise import Noise
from understudy.tasks.pick.sim.starts import OFF_THE_WALLS, decorate, draw_start

# Where each part lies in MuJoCo's qpos.
BASE, SERVOS, FINGERS, BLOCK = slice(0, 3), [3, 4, 5, 6, 7, 10, 11], slice(8, 10), slice(12, 19)
JOINTS = (*arena.SERVO_JOINTS, *arena.FINGER_JOINTS)
_servo_angles = itemgetter(*SERVOS)

CAMERAS = {
    "colour": "head",
    "depth": "head",
    "overhead_colour": "overhead",
    "overhead_depth": "overhead",
}
FRAMES = {"head": "camera_color_optical_frame", "overhead": "overhead_color_optical_frame"}
FULL_VOLTAGE, VOLTS_PER_HOUR = 16.4, 0.15
LIFTED = 0.1
BUMPER_TRAVEL = 0.002
TOUCHING = arena.HALF_ARENA - arena.BASE_RADIUS - BUMPER_TRAVEL


class LocobotWorld:
    """A `World` for the pick tasks. It never rules on a run: the robot's own senses do."""

    def __init__(self, settings: Settings, perturbed: bool = False) -> None:
        self._settings, self._pick = settings, pick_settings(settings)
        self.model = mujoco.MjModel.from_xml_string(arena.arena_xml())
        self.data = mujoco.MjData(self.model)
        self._qpos, self._ctrl = self.data.qpos, self.data.ctrl
        perturbation = self._perturbation = LOCOBOT if perturbed else NOMINAL
        perturbation.apply(self.model, self.data)
        self._renderer = Renderer(self.model, arena.WIDTH, arena.HEIGHT, perturbation)
        self._noise = Noise(perturbation.noise)
        self._frames: dict[str, tuple[np.ndarray, np.ndarray]] = {}
        self._onlooker: Renderer | None = None
        self._steps = 0
        self.reset(0)

    @property
    def robot_pose(self) -> Pose2D:
        """Where the robot truly is in the arena."""
        return Pose2D(*self.data.qpos[BASE].tolist())

    @property
    def block_position(self) -> np.ndarray:
        """Where the middle of the block truly is in the arena."""
        return self.data.qpos[BLOCK][:3].copy()

    @property
    def block_lifted(self) -> bool:
        """Whether the block is truly well off the floor."""
        return bool(self.block_position[2] > LIFTED)

    def reset(self, seed: int, difficult: bool = False) -> None:
        random = np.random.default_rng(seed)
        mujoco.mj_resetData(self.model, self.data)
        decorate(random, self.model)
        self._noise.seed(seed)
        self._began = self._steps
        angles = (*STOWED, 0.0, self._pick.tilt)
        self._wheels, self._servos, self._fingers = (
            Wheels(random, self._perturbation.friction),
            Servos(random, angles),
            Fingers(),
        )
        self.data.qpos[SERVOS], self.data.qpos[FINGERS] = angles, arena.FINGER_OPEN
        self.place(*draw_start(random, self._settings, difficult))

    def rewind(self) -> None:
        self._steps = 0

    def place(self, robot: Pose2D, block: Pose2D) -> None:
        """Put the robot and the block somewhere in the arena, as a person would."""
        turn = (math.cos(block.yaw / 2), 0, 0, math.sin(block.yaw / 2))
        self.data.qpos[BASE] = robot
        self.data.qpos[BLOCK] = (block.x, block.y, arena.BLOCK_SIZE / 2, *turn)
        self.data.qvel[:] = 0
        self._frames.clear()

    def advance(self, command: Command, seconds: float) -> None:
        steps = max(1, round(seconds / arena.TIMESTEP))
        seconds = steps * arena.TIMESTEP
        linear, angular = self._wheels.roll(command.linear, command.angular, seconds)
        yaw, finger = self._qpos.item(2), self._qpos.item(FINGERS.start)
        angles = self._servos.follow(command.arm, command.head, seconds)
        gap = self._fingers.follow(command.gripper, finger, seconds)
        self._ctrl[:] = linear * math.cos(yaw), linear * math.sin(yaw), angular, *angles, gap, gap
        mujoco.mj_step(self.model, self.data, steps)
        self._steps += steps
        self._frames.clear()

    def halt(self) -> None:
        self._wheels.stop()
        self._servos.stop()

    def state(self) -> RobotState:
        qpos = self._qpos.tolist()
        reported = *map(add, _servo_angles(qpos), self._servos.report_errors), *qpos[FINGERS]
        return RobotState(
            time=self._time,
            pose=self._wheels.odometry,
            joints=dict(zip(JOINTS, reported)),
            gripper=self._fingers.state,
            contacts=frozenset(["bumper"] if _bumped(*qpos[BASE]) else []),
            voltage=FULL_VOLTAGE - VOLTS_PER_HOUR * self.data.time / 3600,
        )

    def read(self, stream: str) -> Reading:
        if stream == "odometry":
            base, pose = self._settings.robot.base_frame, self._wheels.odometry
            return Reading(sensors.odometry(header(self._time, "odom"), base, pose))
        if stream not in CAMERAS:
            raise unknown("simulated stream", stream, [*CAMERAS, "odometry"])
        camera = CAMERAS[stream]
        if camera not in self._frames:
            self._update_geometry()
            self._frames[camera] = self._renderer.render(self.data, camera)
        rgb, metres = self._frames[camera]
        stamped = header(self._time, FRAMES[camera])
        # Named by the moment, so that a frame is the same whichever others were read.
        frame = list(CAMERAS).index(stream), self._steps - self._began
        return Reading(
            sensors.colour_image(stamped, self._noise.colour(rgb, frame))
            if stream.endswith("colour")
            else sensors.depth_image(stamped, self._noise.depth(metres, frame)),
            optical_pose(self.data, camera, "base_link") if camera == "head" else np.eye(4),
            sensors.camera_info(stamped, arena.WIDTH, arena.HEIGHT, self._renderer.focal(camera)),
        )

    def judge(self) -> Termination:
        return Termination()

    def intervene(self) -> None:
        qpos, limit = self.data.qpos, arena.HALF_ARENA - OFF_THE_WALLS
        qpos[:2] = qpos[:2].clip(-limit, limit)
        self._wheels.stop()
        self._frames.clear()

    def picture(self, width: int, height: int) -> np.ndarray:
        onlooker = self._onlooker
        if onlooker is None or (onlooker.width, onlooker.height) != (width, height):
            if onlooker is not None:
                onlooker.close()
            self.model.vis.quality.offsamples = 4
            onlooker = self._onlooker = Renderer(self.model, width, height)
        self._update_geometry()
        return onlooker.render(self.data, "onlooker")[0]

    def close(self) -> None:
        if self._onlooker is not None:
            self._onlooker.close()
        self._renderer.close()

    @property
    def _time(self) -> float:
        # To ROS, a time of zero means that there is no clock yet.
        return 1 + self._steps * arena.TIMESTEP

    def _update_geometry(self) -> None:
        # A step leaves the geoms where they were before it.
        mujoco.mj_kinematics(self.model, self.data)
        mujoco.mj_comPos(self.model, self.data)
        mujoco.mj_camlight(self.model, self.data)


def _bumped(x: float, y: float, yaw: float) -> bool:
    """Whether a wall presses on the front half of the base. The block is too light to."""
    return (abs(x) > TOUCHING and x * math.cos(yaw) > 0) or (
        abs(y) > TOUCHING and y * math.sin(yaw) > 0
    )
