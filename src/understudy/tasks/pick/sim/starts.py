"""Where the robot and the block start."""

from __future__ import annotations

import math

import numpy as np

from understudy.config import Settings
from understudy.errors import UnderstudyError
from understudy.state import Pose2D
from understudy.tasks.pick.options import Pick
from understudy.tasks.pick.sim.model import HALF_ARENA
from understudy.tasks.pick.sim.robot_model import BASE_RADIUS

OFF_THE_WALLS = 0.3
NEAR_A_WALL = (0.15, 0.3)
"""The block's distance from a wall in a difficult start."""
STEPS_AHEAD = (1.05, 3.55)
"""Beyond grasping distance. With wheel slip, that takes two to four whole steps."""
IN_THE_OPEN = 0.5
"""The least distance from the walls in an ordinary start with the block ahead."""


def draw_start(
    random: np.random.Generator, settings: Settings, difficult: bool
) -> tuple[Pose2D, Pose2D]:
    """Return the poses of the robot and the block. A difficult block lies near a wall."""
    pick, forward = Pick.required(settings), settings.task.actions["forward"]
    ahead, stride = pick.start == "ahead", forward.linear * forward.duration
    margin = IN_THE_OPEN if ahead and not difficult else OFF_THE_WALLS
    least, most = NEAR_A_WALL if difficult else (margin, HALF_ARENA)
    for _ in range(10_000):
        x, y = random.uniform(margin - HALF_ARENA, HALF_ARENA - margin, 2)
        yaw, block_yaw = random.uniform(-math.pi, math.pi, 2)
        if ahead:
            out = pick.grasp_distance + random.uniform(*STEPS_AHEAD) * stride
            left = random.uniform(-0.06, 0.06)
            cos, sin = math.cos(yaw), math.sin(yaw)
            block = np.array([x + out * cos - left * sin, y + out * sin + left * cos])
        else:
            block = random.uniform(-HALF_ARENA, HALF_ARENA, 2)
        axis = np.argmax(np.abs(block))
        facing_wall = np.sign(block[axis]) * (math.cos(yaw), math.sin(yaw))[axis] > 0.7
        if (
            least <= HALF_ARENA - abs(block[axis]) <= most
            and math.dist(block, (x, y)) > BASE_RADIUS + pick.block.dimensions[0]
            and (facing_wall or not (ahead and difficult))
        ):
            return Pose2D(x, y, yaw), Pose2D(block[0], block[1], block_yaw)
    raise UnderstudyError(f"task {settings.task.name}: two steps ahead is outside the arena")
