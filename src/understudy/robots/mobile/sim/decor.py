"""Floors, paint and light that vary by seed."""

from __future__ import annotations

import math

import cv2
import mujoco
import numpy as np

from understudy.robots.mobile.sim.model import PALETTE, REPEAT, TEXTURE
from understudy.robots.mobile.sim.scene import Floor
from understudy.sim.mujoco.textures import ANY_HUE, FLOORS, paint


def random_floor(random: np.random.Generator, metres: int) -> np.ndarray:
    """Return a square of any kind of floor as RGB bytes, in about as much detail as is drawn."""
    texture = FLOORS[random.choice(list(FLOORS))]
    return np.tile(texture(random, TEXTURE // metres), (metres, metres, 1))


def decorate(model: mujoco.MjModel, floor: Floor | None, seed: int) -> None:
    """Give a model its floor, paint and light. A renderer must be made after this."""
    random = np.random.default_rng([seed, 5])
    for number in range(PALETTE):
        model.material(f"paint{number}").rgba[:3] = paint(random, ANY_HUE, (0, 0.6), (0.3, 1))
    _pixels(model, "sky")[:] = 255 * paint(random, ANY_HUE, (0, 0.2), (0.4, 0.9))
    bearing, slant = random.uniform((0, 0.1), (math.tau, 0.9))
    sun, tint = model.light("sun"), random.uniform(0.88, 1, 3)
    sun.dir = slant * math.cos(bearing), slant * math.sin(bearing), -1
    sun.dir /= np.linalg.norm(sun.dir)
    sun.diffuse = random.uniform(0.3, 0.7) * tint
    model.vis.headlight.ambient = random.uniform(0.35, 0.7) * tint
    picture = floor.picture if floor else random_floor(random, REPEAT)
    model.material("ground").rgba[:3] = np.array(cv2.mean(picture)[:3]) / 255
    shrinks = min(picture.shape[:2]) > TEXTURE
    method = cv2.INTER_AREA if shrinks else cv2.INTER_LINEAR
    resized = cv2.resize(picture, (TEXTURE, TEXTURE), interpolation=method)
    _pixels(model, "floor")[:] = resized.reshape(-1, 3)


def _pixels(model: mujoco.MjModel, name: str) -> np.ndarray:
    texture = model.texture(name)
    start, count = texture.adr[0], texture.width[0] * texture.height[0]
    return model.tex_data[start : start + 3 * count].reshape(-1, 3)
