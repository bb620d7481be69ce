"""Closed tracks of tape, and the floors that they lie on. Metres, from the room's middle."""

from __future__ import annotations

import math

import cv2
import numpy as np

from understudy.robots.mobile.sim.decor import random_floor
from understudy.robots.mobile.sim.scene import Floor
from understudy.sim.mujoco.textures import ANY_HUE, clouds, paint

SIDE = 4
"""Of the square room."""
EXTENT = 1.35
"""No part of a track is further than this from the middle, along either axis."""
TIGHTEST = 0.35
"""The least radius of a bend."""
COUNTER_BEND = 0.8
"""Every track also bends against its own direction, at least this tightly."""
SPACING = 0.01
HARMONICS = np.arange(2, 6)
SUBPIXEL = 4
"""Bits of a pixel to which the tape is drawn."""


def random_track(random: np.random.Generator) -> np.ndarray:
    """Return N×2 points, `SPACING` apart, round a loop that runs either way."""
    turned = np.linspace(0, math.tau, 360, endpoint=False)
    while True:
        sizes = random.uniform(0, 0.8, len(HARMONICS)) / HARMONICS**1.5
        phases = random.uniform(0, math.tau, len(HARMONICS))
        radius = 1 + np.cos(turned[:, None] * HARMONICS + phases) @ sizes
        loop = radius * np.exp(1j * turned)
        loop *= EXTENT / max(abs(loop.real).max(), abs(loop.imag).max())
        bends = curvatures(np.column_stack([loop.real, loop.imag]))
        if abs(bends).max() < 1 / TIGHTEST and bends.min() < -1 / COUNTER_BEND:
            break
    closed = np.append(loop, loop[0])[:: random.choice([-1, 1])]
    along = np.append(0, abs(np.diff(closed)).cumsum())
    even = np.interp(np.arange(0, along[-1] - SPACING / 2, SPACING), along, closed)
    return np.roll(np.column_stack([even.real, even.imag]), random.integers(len(even)), axis=0)


def curvatures(loop: np.ndarray) -> np.ndarray:
    """Return how a loop of N×2 points bends at each, in radians per metre to the left."""
    steps = (np.roll(loop, -1, axis=0) - loop) @ (1, 1j)
    return np.angle(np.roll(steps, -1) / steps) / abs(steps)


def taped_floor(random: np.random.Generator, track: np.ndarray, width: float) -> Floor:
    """Return a floor of any kind with worn, nearly black tape on it, in patchy light."""
    floor = random_floor(random, SIDE)
    side = len(floor)
    pixels = (track * (1, -1) / SIDE + 0.5) * side - 0.5
    thickness = round(width * random.uniform(0.85, 1.15) * side / SIDE)
    cover = np.zeros((side, side), np.uint8)
    corners = np.rint(pixels * 2**SUBPIXEL).astype(np.int32)
    cv2.polylines(cover, [corners], True, 255, thickness, cv2.LINE_AA, SUBPIXEL)
    wear = abs(clouds(random, side, 100)) * random.uniform(0, 0.04)
    share = (cover * (1 - wear) / 255).astype(np.float32)
    tape = np.full_like(floor, 255 * paint(random, ANY_HUE, (0, 0.3), (0.04, 0.13)))
    picture = cv2.blendLinear(tape, floor, share, 1 - share)
    light = np.exp(random.uniform(0.03, 0.18) * clouds(random, side, 6))
    picture = cv2.multiply(picture, cv2.merge([light] * 3), dtype=cv2.CV_8U)
    return Floor(picture, (-SIDE / 2, SIDE / 2), (-SIDE / 2, SIDE / 2))
