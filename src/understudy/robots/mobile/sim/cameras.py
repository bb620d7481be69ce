"""A wheeled robot's colour and depth cameras, and the onlooker's."""

from __future__ import annotations

import math

import mujoco
import numpy as np

from understudy.config.robot import Mount, Robot
from understudy.config.simulation import Simulated, SimulatedCamera, sensor_named
from understudy.errors import UnderstudyError
from understudy.messages import Reading, header
from understudy.perception.geometry import mount_matrix
from understudy.robots.mobile.sim.chassis import Chassis
from understudy.robots.mobile.sim.decor import decorate
from understudy.robots.mobile.sim.model import VIEW, Lens
from understudy.robots.mobile.sim.scene import Floor
from understudy.sim import sensors
from understudy.sim.camera_noise import CameraNoise
from understudy.sim.mujoco.camera import Renderer
from understudy.sim.mujoco.perturbation import NOMINAL, Perturbation

TILT = 0.35
"""Radians by which a camera with no mount looks down."""
ROBOT_GROUP = 2


class Cameras:
    """Draws nothing, and builds nothing to draw with, until a picture is asked for."""

    def __init__(
        self, robot: Robot, options: Simulated, chassis: Chassis, perturbation: Perturbation
    ) -> None:
        self._streams, self._perturbation = robot.streams, perturbation
        self._sizes: dict[str, tuple[int, int]] = {}
        self.lenses: dict[str, Lens] = {}
        front = chassis.x[1], 0, min(chassis.height - chassis.base_height, 0.4)
        usual = Mount(xyz=front, rpy=(-math.pi / 2 - TILT, 0, -math.pi / 2))
        for name in robot.cameras:
            stream = robot.streams[name]
            camera = sensor_named(name, options.cameras, SimulatedCamera(), robot)
            if not stream.is_on_robot:
                raise UnderstudyError(f"the simulator's cameras are on the robot, unlike {name!r}")
            pose = mount_matrix(stream.mount or camera.mount or usual)
            self.lenses[name], self._sizes[name] = Lens(pose, camera.field_of_view), camera.size
        self._renderers: dict[str, Renderer] = {}
        self._noise = CameraNoise(perturbation.noise) if self.lenses else None

    def show(
        self, model: mujoco.MjModel, data: mujoco.MjData, floor: Floor | None, seed: int
    ) -> None:
        """Look at a new model from now on."""
        self.close()
        self._model, self._data, self._floor, self._seed = model, data, floor, seed
        self._decorated = False
        if self._noise:
            self._noise.seed(seed)

    def read(self, name: str, time: float, moment: int) -> Reading:
        """Return a stream's frame. Its noise depends on the seed and on `moment`."""
        assert self._noise is not None
        camera, size = f"lens_{name}", self._sizes[name]
        rgb, metres = self._render(camera, size)
        stamped, frame = (
            header(time, f"{name}_optical_frame"),
            (list(self.lenses).index(name), moment),
        )
        if self._streams[name].kind == "colour":
            image = sensors.colour_image(stamped, self._noise.colour(rgb, frame))
        else:
            metres = np.where(metres < 0.99 * VIEW, metres, np.float32("nan"))
            image = sensors.depth_image(stamped, self._noise.depth(metres, frame))
        info = sensors.camera_info(stamped, *size, self._renderers[camera].focal(camera))
        return Reading(image, self.lenses[name].pose, info)

    def picture(self, width: int, height: int) -> np.ndarray:
        """Return the onlooker's view as RGB."""
        return self._render("onlooker", (width, height))[0]

    def close(self) -> None:
        """Free the renderers."""
        while self._renderers:
            self._renderers.popitem()[1].close()

    def _render(self, camera: str, size: tuple[int, int]) -> tuple[np.ndarray, np.ndarray]:
        model, data = self._model, self._data
        if not self._decorated:
            decorate(model, self._floor, self._seed)
            self._decorated = True
        renderer = self._renderers.get(camera)
        if renderer is None or (renderer.width, renderer.height) != size:
            if renderer is not None:
                renderer.close()
            on_robot = camera != "onlooker"
            model.vis.quality.offsamples = 0 if on_robot else 4
            renderer = Renderer(model, *size, self._perturbation if on_robot else NOMINAL)
            renderer.show_group(ROBOT_GROUP, not on_robot)
            self._renderers[camera] = renderer
        # A step leaves the geoms where they were before it.
        mujoco.mj_kinematics(model, data)
        mujoco.mj_comPos(model, data)
        mujoco.mj_camlight(model, data)
        return renderer.render(data, camera)
