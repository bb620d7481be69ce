"""CASTER's true motion, which only the simulator and its judge may know."""

from __future__ import annotations

import math

import mujoco
import numpy as np

from understudy.state import Pose2D
from understudy.tasks.stepfield.sim import model as parts
from understudy.tasks.stepfield.sim.fields import POST

SKID_SEPARATION = 0.6
"""The track separation that gives about the commanded turn on a floor, where the tracks skid."""
SETTLE = 0.8
LOWERING = 0.01


class Chassis:
    """The physics of the robot on a course of a fixed number of posts."""

    def __init__(self, rows: int, columns: int) -> None:
        self.model = parts.build(rows, columns)
        self.data = mujoco.MjData(self.model)
        self._qpos = self.data.qpos
        self.length, self.half_width = rows * POST, columns * POST / 2
        self._tallest = parts.TALLEST_POST
        self._unit_velocities = parts.track_velocities(self.model)
        self._twist: tuple[float, float] | None = None

    def lay(self, heights: np.ndarray) -> None:
        """Set the posts' heights in metres."""
        self._tallest = heights.max()
        parts.set_heights(self.model, heights)

    def drive(self, linear: float, angular: float, steps: int) -> None:
        """Run the tracks at the speeds for a twist, for `steps` of `TIMESTEP`."""
        if (linear, angular) != self._twist:
            self._twist = (linear, angular)
            skid = angular * SKID_SEPARATION / 2
            left, right = self._unit_velocities
            self.model.geom_surfacevel[:] = (linear - skid) * left + (linear + skid) * right
        mujoco.mj_step(self.model, self.data, steps)

    def place(self, pose: Pose2D) -> None:
        """Set the robot down from just above the posts, clear of the walls, and let it settle."""
        across = parts.LENGTH * abs(math.sin(pose.yaw)) + parts.WIDTH * abs(math.cos(pose.yaw))
        room = max(self.half_width - across / 2 - LOWERING, 0)
        mujoco.mj_resetData(self.model, self.data)
        self.data.qpos[:2] = pose.x, np.clip(pose.y, -room, room)
        self.data.qpos[3:7] = math.cos(pose.yaw / 2), 0, 0, math.sin(pose.yaw / 2)
        heights = np.arange(self._tallest, 0, -LOWERING)
        self.data.qpos[2] = next((z + LOWERING for z in heights if self._touches(z)), 0.0)
        self.drive(0.0, 0.0, round(SETTLE / parts.TIMESTEP))

    @property
    def pose(self) -> Pose2D:
        """Where base_link is in the lane."""
        x, y, _, w, i, j, k = self._qpos[:7].tolist()
        return Pose2D(x, y, math.atan2(2 * (w * k + i * j), 1 - 2 * (j * j + k * k)))

    @property
    def tilt(self) -> tuple[float, float]:
        """The front body's roll and pitch."""
        w, i, j, k = self._qpos[3:7].tolist()
        roll = math.atan2(2 * (w * i + j * k), 1 - 2 * (i * i + j * j))
        return roll, math.asin(max(-1.0, min(1.0, 2 * (w * j - k * i))))

    def _touches(self, height: float) -> bool:
        self.data.qpos[2] = height
        mujoco.mj_kinematics(self.model, self.data)
        mujoco.mj_collision(self.model, self.data)
        return self.data.ncon > 0
