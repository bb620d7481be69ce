"""The onlooker's picture, which alone is worth the cost of shadows and smoothing."""

from __future__ import annotations

import copy
import weakref

import mujoco
import numpy as np

from understudy.tasks.stepfield.sim.chassis import Chassis

NEAR_WALL_HEIGHT = 0.03


class ChaseCamera:
    """Follows the robot from ahead and to its right, with the wall on that side cut away."""

    def __init__(self, chassis: Chassis) -> None:
        self._chassis = chassis
        self._renderer: mujoco.Renderer | None = None

    def take(self, width: int, height: int) -> np.ndarray:
        """Return H×W×3 RGB."""
        if self._renderer is None or (self._renderer.width, self._renderer.height) != (
            width,
            height,
        ):
            self.close()
            self._renderer = mujoco.Renderer(self._studio(width, height), height, width)
            weakref.finalize(self, self._renderer.close)
        model, view = self._renderer.model, mujoco.MjvCamera()
        model.geom_rgba[:] = self._chassis.model.geom_rgba
        view.lookat[:] = 0.7 * self._chassis.pose.x + 0.15 * self._chassis.length, 0, 0.52
        view.distance, view.azimuth, view.elevation = 2.6, 118, -26
        self._renderer.update_scene(self._chassis.data, view)
        scene, near_wall = self._renderer.scene, model.geom("wall_right").id
        for geom in scene.geoms[: scene.ngeom]:
            if (geom.objtype, geom.objid) == (mujoco.mjtObj.mjOBJ_GEOM, near_wall):
                geom.pos[2] = geom.size[2] = NEAR_WALL_HEIGHT / 2
        return self._renderer.render()

    def close(self) -> None:
        """Free the renderer."""
        if self._renderer is not None:
            self._renderer.close()
        self._renderer = None

    def _studio(self, width: int, height: int) -> mujoco.MjModel:
        model = copy.copy(self._chassis.model)
        model.vis.global_.offwidth, model.vis.global_.offheight = width, height
        model.vis.global_.fovy = 40
        quality = model.vis.quality
        quality.offsamples, quality.shadowsize = 4, 4096
        quality.numslices, quality.numstacks = 40, 8
        model.light_castshadow[:] = True
        return model
