"""Furniture, as boxes, outside the arena's walls. The robot sees it, and cannot touch it."""

from __future__ import annotations

import math
from itertools import product
from typing import Iterator, NamedTuple

import mujoco
import numpy as np

from understudy.sim.mujoco.textures import ANY_HUE, paint
from understudy.tasks.pick.sim.model import HALF_ARENA

PIECES, BOXES = 8, 5
"""Two along each wall, and the most boxes in one."""
LEG = 0.04


class Box(NamedTuple):
    """The spans of a part: along the wall from the piece's middle, back from its front, and up."""

    along: tuple[float, float]
    back: tuple[float, float]
    up: tuple[float, float]


def furniture_xml() -> str:
    """Return the geoms that `arrange` moves about."""
    # A geom that is compiled at its body's origin, or along its axes, would stay there.
    anywhere = 'size="1 1 1" pos="0 0 -2" euler="0 0 1"'
    return "".join(
        f'<geom name="furniture_{piece}_{box}" class="shown" {anywhere}/>'
        for piece, box in product(range(PIECES), range(BOXES))
    )


def arrange(random: np.random.Generator, model: mujoco.MjModel) -> None:
    """Stand a piece, or none, at each of the places."""
    for piece in range(PIECES):
        kind = KINDS[random.integers(len(KINDS))]
        boxes = list(kind(random, random.uniform(0.2, 0.45), random.uniform(0.3, 0.55)))
        yaw = piece // 2 * math.pi / 2 + random.uniform(-0.12, 0.12)
        front = HALF_ARENA + random.uniform(0.15, 0.5)
        middle = (-1) ** piece * random.uniform(0.45, 0.7)
        hue, saturation = ((15, 45), (0.2, 0.75)) if random.random() < 0.5 else (ANY_HUE, (0, 0.9))
        colour = paint(random, hue, saturation, (0.15, 0.9))
        for number in range(BOXES):
            geom = model.geom(f"furniture_{piece}_{number}")
            geom.rgba = *(colour * random.uniform(0.8, 1)), number < len(boxes)
            if number < len(boxes):
                along, back, up = np.mean(boxes[number], axis=1)
                place = complex(front + back, middle + along) * np.exp(1j * yaw)
                geom.pos = place.real, place.imag, up
                geom.quat = math.cos(yaw / 2), 0, 0, math.sin(yaw / 2)
                geom.size = np.ptp(boxes[number], axis=1)[[1, 0, 2]] / 2


def _cabinet(random: np.random.Generator, half: float, depth: float) -> Iterator[Box]:
    height = random.uniform(0.5, 1.2)
    yield Box((-half, half), (0.02, depth), (0, height))
    for doors in ((0.02 - half, -0.01), (0.01, half - 0.02)):
        yield Box(doors, (0, 0.02), (0.08, height - 0.03))


def _table(random: np.random.Generator, half: float, depth: float) -> Iterator[Box]:
    height = random.uniform(0.35, 0.75)
    yield Box((-half, half), (0, depth), (height - 0.03, height))
    for along, back in product((-half, half - LEG), (0, depth - LEG)):
        yield Box((along, along + LEG), (back, back + LEG), (0, height - 0.03))


def _armchair(random: np.random.Generator, half: float, depth: float) -> Iterator[Box]:
    yield Box((0.1 - half, half - 0.1), (0.03, depth), (0.05, 0.4))
    yield Box((-half, half), (depth, depth + 0.15), (0, random.uniform(0.7, 0.9)))
    for arm in ((-half, 0.1 - half), (half - 0.1, half)):
        yield Box(arm, (0, depth), (0, 0.55))


def _crate(random: np.random.Generator, half: float, depth: float) -> Iterator[Box]:
    yield Box((-half / 2, half / 2), (0, depth), (0, random.uniform(0.15, 0.4)))


def _nothing(random: np.random.Generator, half: float, depth: float) -> Iterator[Box]:
    yield from ()


KINDS = (_cabinet, _table, _armchair, _crate, _nothing)
