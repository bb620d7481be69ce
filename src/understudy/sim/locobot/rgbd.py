"""RGB-D cameras: colour and aligned depth from one rendering pass, and a RealSense's noise."""

from __future__ import annotations

import weakref

import cv2
import numpy as np

# This import chooses MuJoCo's renderer, so it must come first.
from understudy.sim.camera import OPTICAL

# isort: split
import mujoco

from understudy.sim.locobot.model import HEIGHT, WIDTH

MIN_RANGE = 0.17
DEPTH_NOISE = 0.002
"""Deviation in metres at 1 m. A stereo camera's grows with the square of the range."""
HOLES = 0.005
"""The share of depth pixels with no measurement."""


class Renderer:
    """Draws any camera of a model. One context serves them all, since switching is slow."""

    def __init__(self, model: mujoco.MjModel) -> None:
        self._model = model
        self._gl = mujoco.GLContext(WIDTH, HEIGHT)
        self._gl.make_current()
        self._context = mujoco.MjrContext(model, mujoco.mjtFontScale.mjFONTSCALE_50)
        self._context.readDepthMap = mujoco.mjtDepthMap.mjDEPTH_ZEROFAR
        mujoco.mjr_setBuffer(mujoco.mjtFramebuffer.mjFB_OFFSCREEN, self._context)
        self._scene, self._options = mujoco.MjvScene(model, maxgeom=100), mujoco.MjvOption()
        self._camera = mujoco.MjvCamera()
        self._camera.type = mujoco.mjtCamera.mjCAMERA_FIXED
        # Left to the interpreter's exit, OpenGL's bindings would be gone before the context.
        self._free = weakref.finalize(self, _free, self._gl, self._context)

    def render(self, data: mujoco.MjData, camera: str) -> tuple[np.ndarray, np.ndarray]:
        """Return H×W×3 RGB, and H×W metres along the optical axis."""
        model, whole = self._model, mujoco.MjrRect(0, 0, WIDTH, HEIGHT)
        self._camera.fixedcamid = model.camera(camera).id
        everything = mujoco.mjtCatBit.mjCAT_ALL
        mujoco.mjv_updateScene(
            model, data, self._options, None, self._camera, everything, self._scene
        )
        rgb, z = np.empty((HEIGHT, WIDTH, 3), np.uint8), np.empty((HEIGHT, WIDTH), np.float32)
        self._gl.make_current()
        mujoco.mjr_render(whole, self._scene, self._context)
        mujoco.mjr_readPixels(rgb, z, whole, self._context)
        # The buffer is linear in inverse depth, from 0 at the far plane to 1 at the near one.
        near, far = model.vis.map.znear * model.stat.extent, model.vis.map.zfar * model.stat.extent
        return cv2.flip(rgb, 0), 1 / (1 / far + z[::-1] * (1 / near - 1 / far))

    def close(self) -> None:
        """Free the rendering context."""
        self._free()


def _free(gl: mujoco.GLContext, context: mujoco.MjrContext) -> None:
    gl.make_current()
    context.free()
    gl.free()


class Noise:
    """Sensor noise. Each frame takes a new slice of one long draw, which is far quicker."""

    def __init__(self) -> None:
        random = np.random.default_rng(0)
        self._normal = random.standard_normal(2**21, np.float32)
        self._with_holes = np.where(random.random(2**21) < HOLES, np.float32("nan"), self._normal)
        self.seed(0)

    def seed(self, seed: int) -> None:
        """Start a run, with its own amount of noise."""
        self._random = np.random.default_rng([seed, 1])
        self._grain, self._roughness = self._random.uniform((1.0, 0.7), (3.0, 1.5)).tolist()

    def colour(self, rgb: np.ndarray) -> np.ndarray:
        """Return H×W×3 uint8 with grain."""
        grain = self._slice(self._normal, rgb)
        return cv2.addWeighted(rgb, 1, grain, self._grain, 0, dtype=cv2.CV_8U)

    def depth(self, metres: np.ndarray) -> np.ndarray:
        """Return H×W metres with noise, NaN where the camera would have no measurement."""
        error = self._slice(self._with_holes, metres) * (self._roughness * DEPTH_NOISE)
        return np.where(metres < MIN_RANGE, np.float32("nan"), metres + error * metres * metres)

    def _slice(self, draw: np.ndarray, image: np.ndarray) -> np.ndarray:
        start = self._random.integers(len(draw) - image.size)
        return draw[start : start + image.size].reshape(image.shape)


def optical_pose(data: mujoco.MjData, camera: str, body: str) -> np.ndarray:
    """Return the 4×4 transform from a camera's optical frame to a body's frame."""
    lens, base = data.camera(camera), data.body(body)
    to_base = base.xmat.reshape(3, 3).T
    pose = np.eye(4)
    pose[:3, :3] = to_base @ lens.xmat.reshape(3, 3)
    pose[:3, 3] = to_base @ (lens.xpos - base.xpos)
    return pose @ OPTICAL
