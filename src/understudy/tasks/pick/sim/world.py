"""A LoCoBot, a block and four walls, in the scene that the task names."""

from __future__ import annotations

import math

import mujoco
import numpy as np

from understudy.config import Settings
from understudy.errors import unknown
from understudy.messages import Reading, Termination, header
from understudy.sim import sensors
from understudy.sim.camera_noise import CameraNoise
from understudy.sim.mujoco.camera import Renderer, optical_pose
from understudy.sim.mujoco.perturbation import LOCOBOT, NOMINAL
from understudy.state import Command, Pose2D, RobotState
from understudy.tasks.pick.options import Pick
from understudy.tasks.pick.sim import model as arena
from understudy.tasks.pick.sim.robot import SimulatedLocobot
from understudy.tasks.pick.sim.robot_model import BASE_RADIUS
from understudy.tasks.pick.sim.scenes import scene_for
from understudy.tasks.pick.sim.starts import OFF_THE_WALLS, draw_start

CAMERAS = {
    "colour": "head",
    "depth": "head",
    "overhead_colour": "overhead",
    "overhead_depth": "overhead",
}
FRAMES = {"head": "camera_color_optical_frame", "overhead": "overhead_color_optical_frame"}
LIFTED = 0.1
BUMPER_TRAVEL = 0.002
TOUCHING = arena.HALF_ARENA - BASE_RADIUS - BUMPER_TRAVEL


class LocobotWorld:
    """A `World` for the pick tasks. It never rules on a run: the robot's own senses do."""

    def __init__(self, settings: Settings, perturbed: bool = False) -> None:
        self._settings, self.robot = settings, SimulatedLocobot(settings)
        self.scene = scene_for(Pick.required(settings))
        self.model = mujoco.MjModel.from_xml_string(self.scene.xml(self.robot.xml))
        self.data = mujoco.MjData(self.model)
        self._block = self.data.joint("block").qpos
        perturbation = self._perturbation = LOCOBOT if perturbed else NOMINAL
        perturbation.apply(self.model, self.data)
        self._renderer = Renderer(self.model, arena.WIDTH, arena.HEIGHT, perturbation)
        self._noise = CameraNoise(perturbation.noise)
        self._frames: dict[str, tuple[np.ndarray, np.ndarray]] = {}
        self._onlooker: Renderer | None = None
        self._steps = 0
        self.reset(0)

    @property
    def robot_pose(self) -> Pose2D:
        """Where the robot truly is in the arena."""
        return self.robot.pose

    @property
    def block_position(self) -> np.ndarray:
        """Where the middle of the block truly is in the arena."""
        return self._block[:3].copy()

    @property
    def block_lifted(self) -> bool:
        """Whether the block is truly well off the floor."""
        return bool(self.block_position[2] > LIFTED)

    def reset(self, seed: int, difficult: bool = False) -> None:
        random = np.random.default_rng(seed)
        self.scene.decorate(self.model, seed, random)
        for renderer in filter(None, (self._renderer, self._onlooker)):
            renderer.upload_textures()
        mujoco.mj_resetData(self.model, self.data)
        self._noise.seed(seed)
        self._began, self._seed = self._steps, seed
        self.robot.reset(self.data, random, self._perturbation.friction, self.scene.arm_error)
        self.place(*draw_start(random, self._settings, difficult))

    def rewind(self) -> None:
        self._steps = 0

    def place(self, robot: Pose2D, block: Pose2D) -> None:
        """Put the robot and the block somewhere in the arena, as a person would."""
        self.robot.place(robot)
        self.scene.block.place(self.data, block)
        self.scene.scatter(self.data, self._seed, robot, block)
        self.data.qvel[:] = 0
        self._frames.clear()

    def advance(self, command: Command, seconds: float) -> None:
        steps = max(1, round(seconds / arena.TIMESTEP))
        self.robot.control(command, steps * arena.TIMESTEP)
        mujoco.mj_step(self.model, self.data, steps)
        self._steps += steps
        self._frames.clear()

    def halt(self) -> None:
        self.robot.halt()

    def state(self) -> RobotState:
        return self.robot.state(self._time, _bumped(*self.robot.pose))

    def read(self, stream: str) -> Reading:
        if stream == "odometry":
            base, pose = self._settings.robot.base_frame, self.robot.odometry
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
        if stream.endswith("colour"):
            taken = self._noise.colour(self.scene.develop(rgb, frame), frame)
            message = sensors.colour_image(stamped, taken)
        else:
            message = sensors.depth_image(stamped, self._noise.depth(metres, frame))
        info = sensors.camera_info(stamped, arena.WIDTH, arena.HEIGHT, self._renderer.focal(camera))
        if camera != "head":
            return Reading(message, np.eye(4), info)
        true = optical_pose(self.data, camera, "base_link")
        return Reading(message, true @ np.linalg.inv(self.scene.misalignment), info)

    def judge(self) -> Termination:
        return Termination()

    def intervene(self) -> None:
        (x, y, yaw), limit = self.robot.pose, arena.HALF_ARENA - OFF_THE_WALLS
        x, y = np.clip((x, y), -limit, limit)
        self.robot.place(Pose2D(x, y, yaw))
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
