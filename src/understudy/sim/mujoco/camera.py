"""Rendering MuJoCo cameras off screen."""

from __future__ import annotations

import math
import weakref

import cv2
import mujoco
import numpy as np

from understudy.sim.mujoco.perturbation import NOMINAL, Perturbation

OPTICAL = np.diag([1.0, -1.0, -1.0, 1.0])
"""Turns a MuJoCo camera's frame (looking down -z, y up) into REP 103's optical frame."""


class Renderer:
    """Draws any camera of a model at one size.

    Unlike MuJoCo's own, it takes colour and depth from the same pass, and one context serves all
    the cameras.
    """

    def __init__(
        self, model: mujoco.MjModel, width: int, height: int, perturbation: Perturbation = NOMINAL
    ) -> None:
        self.width, self.height = width, height
        self._model, self.perturbation = model, perturbation
        model.vis.global_.offwidth, model.vis.global_.offheight = width, height
        self._gl = mujoco.GLContext(width, height)
        self._gl.make_current()
        self._context = mujoco.MjrContext(model, mujoco.mjtFontScale.mjFONTSCALE_50)
        self._context.readDepthMap = mujoco.mjtDepthMap.mjDEPTH_ZEROFAR
        mujoco.mjr_setBuffer(mujoco.mjtFramebuffer.mjFB_OFFSCREEN, self._context)
        self._scene = mujoco.MjvScene(model, maxgeom=model.ngeom + model.nsite)
        self._options, self._camera = mujoco.MjvOption(), mujoco.MjvCamera()
        self._camera.type = mujoco.mjtCamera.mjCAMERA_FIXED
        # Left to the interpreter's exit, OpenGL's bindings would be gone before the context.
        self._free = weakref.finalize(self, _free, self._gl, self._context)

    def focal(self, camera: str) -> float:
        """Return a camera's focal length in pixels."""
        return self.height / 2 / math.tan(math.radians(self._model.camera(camera).fovy[0]) / 2)

    def show_group(self, group: int, shown: bool) -> None:
        """Draw the geoms of one group, or leave them out."""
        self._options.geomgroup[group] = shown

    def upload_textures(self) -> None:
        """Take up any change to the pixels of the model's textures."""
        self._gl.make_current()
        for texture in range(self._model.ntex):
            mujoco.mjr_uploadTexture(self._model, self._context, texture)

    def render(self, data: mujoco.MjData, camera: str) -> tuple[np.ndarray, np.ndarray]:
        """Return H×W×3 RGB, and H×W metres along the optical axis."""
        model, size = self._model, (self.height, self.width)
        self._camera.fixedcamid = model.camera(camera).id
        everything = mujoco.mjtCatBit.mjCAT_ALL
        mujoco.mjv_updateScene(
            model, data, self._options, None, self._camera, everything, self._scene
        )
        if self.perturbation != NOMINAL:
            self._knock()
        rgb, z = np.empty((*size, 3), np.uint8), np.empty(size, np.float32)
        whole = mujoco.MjrRect(0, 0, self.width, self.height)
        self._gl.make_current()
        mujoco.mjr_render(whole, self._scene, self._context)
        mujoco.mjr_readPixels(rgb, z, whole, self._context)
        # The buffer is linear in inverse depth, from 0 at the far plane to 1 at the near one.
        near, far = model.vis.map.znear * model.stat.extent, model.vis.map.zfar * model.stat.extent
        return cv2.flip(rgb, 0), 1 / (1 / far + z[::-1] * (1 / near - 1 / far))

    def close(self) -> None:
        """Free the rendering context."""
        self._free()

    def _knock(self) -> None:
        """Move the viewpoint and not the model's camera, so that tf knows nothing of it."""
        shift, tilt = self.perturbation.camera_shift, self.perturbation.camera_tilt
        for eye in self._scene.camera:
            ahead, up = eye.forward.copy(), eye.up.copy()
            eye.pos += shift * np.cross(ahead, up)
            eye.forward = math.cos(tilt) * ahead - math.sin(tilt) * up
            eye.up = math.sin(tilt) * ahead + math.cos(tilt) * up


def optical_pose(data: mujoco.MjData, camera: str, body: str) -> np.ndarray:
    """Return the 4×4 transform from a camera's optical frame to a body's frame."""
    lens, base = data.camera(camera), data.body(body)
    to_base = base.xmat.reshape(3, 3).T
    pose = np.eye(4)
    pose[:3, :3] = to_base @ lens.xmat.reshape(3, 3)
    pose[:3, 3] = to_base @ (lens.xpos - base.xpos)
    return pose @ OPTICAL


def _free(gl: mujoco.GLContext, context: mujoco.MjrContext) -> None:
    gl.make_current()
    context.free()
    gl.free()
