"""Rendering MuJoCo cameras off screen."""

from __future__ import annotations

import weakref

import mujoco
import numpy as np

OPTICAL = np.diag([1.0, -1.0, -1.0, 1.0])
"""Turns a MuJoCo camera's frame (looking down -z, y up) into REP 103's optical frame."""


class Camera:
    """One named camera of a model, at a fixed image size."""

    def __init__(self, model: mujoco.MjModel, name: str, width: int, height: int) -> None:
        self.name, self.width, self.height = name, width, height
        self.focal = height / 2 / np.tan(np.radians(model.camera(name).fovy[0]) / 2)
        self._renderer = mujoco.Renderer(model, height, width)
        # Left to the interpreter's last sweep, it outlives the GL library and prints a traceback.
        weakref.finalize(self, self._renderer.close)

    def colour(self, data: mujoco.MjData) -> np.ndarray:
        """Return H×W×3 RGB."""
        self._renderer.disable_depth_rendering()
        self._renderer.update_scene(data, self.name)
        return self._renderer.render()

    def depth(self, data: mujoco.MjData) -> np.ndarray:
        """Return H×W metres along the optical axis."""
        self._renderer.enable_depth_rendering()
        self._renderer.update_scene(data, self.name)
        return self._renderer.render()

    def pose(self, data: mujoco.MjData, body: str) -> np.ndarray:
        """Return the 4×4 transform from the optical frame to a body's frame."""
        camera, base = data.camera(self.name), data.body(body)
        to_base = base.xmat.reshape(3, 3).T
        pose = np.eye(4)
        pose[:3, :3] = to_base @ camera.xmat.reshape(3, 3)
        pose[:3, 3] = to_base @ (camera.xpos - base.xpos)
        return pose @ OPTICAL

    def close(self) -> None:
        """Free the rendering context."""
        self._renderer.close()
