"""How well each post holds a track. Arrays are indexed [row, column], as a course is.

A field's posts stand unfastened in a frame. They are packed against one side of it, so the slack
lies along the other. A post there rocks back under a track and takes some of its travel. That
track falls behind the other, and the robot veers towards the slack, and the wall beyond it.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy import ndimage, special

from understudy.tasks.stepfield.sim.fields import SIDE, Level

GRIP = (0.8, 1.2)
"""The least and the greatest friction of rubber on a post."""
SLACK_FROM, SLACK_TO = -0.04, 0.21
"""Where posts begin to rock, and rock most, in widths of the lane from its centre line."""
PATCHINESS, PATCH = 0.25, (2, 1.5)
"""How much of the looseness comes and goes in patches, and their size in rows and columns."""


@dataclass(frozen=True, eq=False)
class Footing:
    """How a course holds the tracks. The first two have a value for each post, or one for all."""

    grip: np.ndarray | float
    """The friction of rubber on it."""
    looseness: np.ndarray | float
    """The share of a track's travel that it takes by rocking."""
    wall_friction: float


FIRM = Footing(grip=sum(GRIP) / 2, looseness=0.0, wall_friction=0.3)


def random_footing(random: np.random.Generator, shape: tuple[int, ...], level: Level) -> Footing:
    """Return the footing of a course, in which each field has its slack on a side of its own."""
    rows, columns = shape
    sides = random.choice((-1, 1), rows // SIDE + 1).repeat(SIDE)[:rows]
    towards_slack = np.outer(sides, np.linspace(-0.5, 0.5, columns))
    noise = ndimage.gaussian_filter(random.standard_normal(shape), PATCH, mode="wrap")
    patches = 2 * special.ndtr((noise - noise.mean()) / noise.std()) - 1
    share = (towards_slack - SLACK_FROM) / (SLACK_TO - SLACK_FROM) + PATCHINESS * patches
    return Footing(
        random.uniform(*GRIP, shape), level.looseness * share.clip(0, 1), level.wall_friction
    )
