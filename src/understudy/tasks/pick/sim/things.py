"""The loose things in the arena: the block, and what must not be taken for it."""

from __future__ import annotations

import math
from dataclasses import dataclass
from enum import Enum, auto

import mujoco
import numpy as np

from understudy.sim.mujoco.textures import ANY_HUE, paint
from understudy.state import Pose2D
from understudy.tasks.pick.options import Block, Colour, Shape

MASS = 0.02
SATURATIONS, VALUES = (0.4, 5 / 6), (37 / 57, 52 / 57)
"""Where a block's paint lies between the least that its colour allows and 1."""


class Likeness(Enum):
    """How a thing's colour compares with the block's."""

    SAME = auto()
    NEAR = auto()
    """Such as orange or magenta to red."""
    OTHER = auto()


@dataclass(frozen=True)
class Thing:
    """A free body, with a material and a joint of its name."""

    name: str
    shape: Shape
    dimensions: tuple[float, float, float]
    likeness: Likeness = Likeness.SAME
    chance: float = 1.0
    """Of its being in a run."""

    @property
    def radius(self) -> float:
        """Of the circle that it covers on the floor."""
        return math.hypot(*self.dimensions[:2]) / 2

    @property
    def xml(self) -> str:
        """Its sections of a model."""
        shared = f'material="{self.name}" contype="1" conaffinity="3"'
        geoms = "".join(f"<geom {shared} {geom}/>" for geom in self._geoms())
        return f"""
  <asset><material name="{self.name}" specular="0"/></asset>
  <worldbody><body name="{self.name}"><freejoint name="{self.name}"/>{geoms}</body></worldbody>"""

    def place(self, data: mujoco.MjData, pose: Pose2D) -> None:
        """Stand it on the floor."""
        turn = (math.cos(pose.yaw / 2), 0, 0, math.sin(pose.yaw / 2))
        data.joint(self.name).qpos = (pose.x, pose.y, self.dimensions[2] / 2, *turn)

    def draw_colour(self, random: np.random.Generator, block: Colour) -> np.ndarray:
        """Return RGB from 0 to 1."""
        tolerance = block.hue_tolerance
        saturation = _between(block.min_saturation, SATURATIONS)
        value = _between(block.min_value, VALUES)
        if self.likeness is Likeness.SAME:
            hues = (block.hue - tolerance / 2, block.hue + tolerance / 2)
            return paint(random, hues, saturation, value)
        if self.likeness is Likeness.NEAR:
            hue = block.hue + random.choice((-1, 1)) * (tolerance + random.uniform(15, 35))
            return paint(random, (hue, hue), saturation, value)
        hues = (block.hue + tolerance + 35, block.hue + ANY_HUE[1] - tolerance - 35)
        return paint(random, hues, (0, 0.95), (0.2, 0.95))

    def _geoms(self) -> list[str]:
        length, width, height = (each / 2 for each in self.dimensions)
        solid = f'mass="{MASS}" condim="4" friction="0.8 0.005"'
        if self.shape == "ball":
            rolling = f'mass="{MASS}" condim="6" friction="0.8 0.005 0.002"'
            return [f'type="sphere" size="{width}" {rolling}']
        if self.shape == "cylinder":
            return [f'type="cylinder" size="{width} {height}" {solid}']
        if self.shape == "bottle":
            neck = f'size="{width / 2} {height / 4}" pos="0 0 {0.75 * height}" mass="0.001"'
            body = f'size="{width} {0.75 * height}" pos="0 0 {-height / 4}" {solid}'
            return [f'type="cylinder" {body}', f'type="cylinder" {neck}']
        return [f'size="{length} {width} {height}" {solid}']


def the_block(block: Block) -> Thing:
    """Return the thing that a task names."""
    return Thing("block", block.shape, block.dimensions)


def clutter(block: Block) -> list[Thing]:
    """Return what else lies on a furnished room's floor. Nothing has the block's hue and shape."""
    unlike = Block(shape="bar" if block.dimensions[2] > 0.04 else "bottle")
    return [
        Thing("twin", block.shape, block.dimensions, Likeness.NEAR, 0.6),
        Thing("unlike", unlike.shape, unlike.dimensions, Likeness.SAME, 0.3),
        Thing("book", "bar", (0.18, 0.12, 0.025), Likeness.SAME, 0.3),
        Thing("tin", "cylinder", (0.09, 0.09, 0.06), Likeness.OTHER, 0.6),
        Thing("brick", "bar", (0.06, 0.03, 0.03), Likeness.OTHER, 0.8),
        Thing("ball", "ball", (0.04, 0.04, 0.04), Likeness.OTHER, 0.8),
    ]


def _between(least: float, shares: tuple[float, float]) -> tuple[float, float]:
    return least + shares[0] * (1 - least), least + shares[1] * (1 - least)
