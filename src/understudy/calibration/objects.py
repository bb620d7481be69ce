"""What stands out of the floor: the robot's own body, and a block.

Points are H×W×3 metres in the base frame, with the floor at z = 0.
"""

from __future__ import annotations

from typing import Iterator, Sequence

import numpy as np
from scipy import ndimage

from understudy.config.robot import Box
from understudy.errors import UnderstudyError
from understudy.tasks.pick.block import find_block
from understudy.tasks.pick.colours import colour_of
from understudy.tasks.pick.options import Block

REACH = 0.8
"""No part of the robot is further from the middle of its base."""
RAISED = 0.03
MARGIN = 0.02
CELL = 0.03
"""Points in neighbouring cells of this size, seen from above, belong to one thing."""
HORIZON = 1.5
MIN_PIXELS = 12


def body_boxes(xyz: np.ndarray, known: Sequence[Box]) -> list[Box]:
    """Return a box for each part of the robot that is in view and not inside a `known` box.

    A part comes in from the picture's edge, which a loose object does not, and ends within reach,
    which a wall does not.
    """
    edge = ~ndimage.binary_erosion(np.ones(xyz.shape[:2]), iterations=max(len(xyz) // 20, 1))
    masked, boxes = inside(xyz, known), []
    for thing in _things(xyz, RAISED):
        own = xyz[thing]
        is_body = (thing & edge).any() and np.hypot(own[:, 0], own[:, 1]).max() < REACH
        if is_body and (thing & ~masked).sum() >= MIN_PIXELS:
            ends = np.column_stack([own.min(axis=0) - MARGIN, own.max(axis=0) + MARGIN])
            boxes.append(Box(**dict(zip("xyz", ends.astype(float).round(3).tolist()))))
    return boxes


def inside(xyz: np.ndarray, boxes: Sequence[Box]) -> np.ndarray:
    """Return which points lie in any of the boxes."""
    found = np.zeros(xyz.shape[:-1], bool)
    for box in boxes:
        low, high = np.transpose([box.x, box.y, box.z])
        found |= ((xyz >= low) & (xyz <= high)).all(axis=-1)
    return found


def block_colour(rgb: np.ndarray, xyz: np.ndarray, block: Block) -> Block:
    """Return `block` in the colour of the nearest thing of its size, which is found by shape."""
    if rgb.shape[:2] != xyz.shape[:2]:
        raise UnderstudyError("the depth image is not aligned to the colour image")
    length, _, height = block.dimensions
    fitting = [
        thing
        for thing in _things(xyz, height / 2)
        if np.ptp(xyz[thing], axis=0).max() < 2.5 * max(length, height)
        and xyz[thing][:, 2].max() < 2 * height
    ]
    if not fitting:
        raise UnderstudyError(
            f"no block is in view that is about {100 * length:g} cm long and {100 * height:g} cm "
            "high, as the task's `pick.block` says; lay it on open floor, about 0.5 m ahead"
        )
    nearest = min(fitting, key=lambda thing: xyz[thing][:, 0].mean())
    measured = block.model_copy(update=colour_of(rgb[nearest]).model_dump())
    if find_block(rgb, xyz, measured) is None:
        raise UnderstudyError("the block's colour does not set it apart from the floor")
    return measured


def _things(xyz: np.ndarray, height: float) -> Iterator[np.ndarray]:
    """Yield an H×W mask for each separate thing that rises above `height`."""
    raised = (xyz[..., 2] > height) & (np.abs(xyz[..., :2]) < HORIZON).all(axis=-1)
    raised = ndimage.binary_opening(raised, np.ones((2, 2)))  # Speckle joins nothing up.
    rows, columns = ((xyz[raised][:, :2] + HORIZON) // CELL).astype(int).T
    plan = np.zeros((round(2 * HORIZON / CELL) + 1,) * 2, bool)
    plan[rows, columns] = True
    cells, count = ndimage.label(plan, np.ones((3, 3)))
    labels = np.zeros(raised.shape, int)
    labels[raised] = cells[rows, columns]
    for label in range(1, count + 1):
        if (thing := labels == label).sum() >= MIN_PIXELS:
            yield thing
