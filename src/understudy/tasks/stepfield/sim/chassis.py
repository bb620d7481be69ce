"""CASTER's true motion, which only the simulator and its judge may know."""

from __future__ import annotations

import math

import mujoco
import numpy as np

from understudy.sim.mujoco.perturbation import NOMINAL, Perturbation
from understudy.state import Pose2D
from understudy.tasks.stepfield.sim import model as parts
from understudy.tasks.stepfield.sim.fields import POST
from understudy.tasks.stepfield.sim.footing import FIRM, Footing

SKID_SEPARATION = 0.6
"""The track separation that gives about the commanded turn on a floor, where the tracks skid."""
SETTLE = 0.8
LOWERING = 0.01
FOOTING_STEPS = 10
"""Physics steps between looks at what each track stands on."""
LATELY = 1.5
"""Seconds, a little more than a step takes."""
PERTURBED_FIELDS = ("geom_friction", "body_mass", "body_inertia")


class Chassis:
    """The physics of the robot on a course of a fixed number of posts."""

    def __init__(self, rows: int, columns: int) -> None:
        self.model = parts.build(rows, columns)
        self.data = mujoco.MjData(self.model)
        self._qpos = self.data.qpos
        self.length, self.half_width = rows * POST, columns * POST / 2
        self._tallest = parts.TALLEST_POST
        self._unit_velocities = parts.track_velocities(self.model)
        self._belts: tuple[float, float] | None = None
        self._track_of = {
            geom: side
            for side, velocities in enumerate(self._unit_velocities)
            for geom in np.flatnonzero(velocities.any(axis=1)).tolist()
        }
        self._walls = {self.model.geom(f"wall_{side}").id for side in parts.SIDES}
        self._looseness = np.zeros(self.model.ngeom)
        self._slips, self._steps, self._at_wall_until = [0.0, 0.0], 0, 0
        self._nominal = {name: getattr(self.model, name).copy() for name in PERTURBED_FIELDS}

    def lay(
        self,
        heights: np.ndarray,
        footing: Footing = FIRM,
        perturbation: Perturbation = NOMINAL,
    ) -> None:
        """Set the posts' heights in metres, how they hold, and the friction and mass of it all."""
        model, posts = self.model, parts.post_geoms(self.model)
        self._tallest = heights.max()
        parts.set_heights(model, heights)
        for name, values in self._nominal.items():
            getattr(model, name)[:] = values
        model.geom_friction[posts, 0] = np.ravel(footing.grip)
        model.geom_friction[list(self._walls), 0] = footing.wall_friction
        self._looseness[posts] = np.ravel(footing.looseness)
        self._run_belts(1.0, 1.0)  # Or MuJoCo would conclude that no surface ever moves.
        perturbation.apply(model, self.data)

    def drive(self, linear: float, angular: float, steps: int) -> None:
        """Drive the tracks at the speeds for a twist, for `steps` of `TIMESTEP`."""
        skid = angular * SKID_SEPARATION / 2
        self._run_belts(linear - skid, linear + skid)
        while steps:
            self._run_belts(linear - skid, linear + skid)  # The slips may have changed.
            stretch = min(steps, FOOTING_STEPS - self._steps % FOOTING_STEPS)
            mujoco.mj_step(self.model, self.data, stretch)
            self._steps, steps = self._steps + stretch, steps - stretch
            if self._steps % FOOTING_STEPS == 0:
                self._feel()

    def place(self, pose: Pose2D) -> None:
        """Set the robot down from just above the posts, clear of the walls, and let it settle."""
        across = parts.LENGTH * abs(math.sin(pose.yaw)) + parts.WIDTH * abs(math.cos(pose.yaw))
        room = max(self.half_width - across / 2 - LOWERING, 0)
        mujoco.mj_resetData(self.model, self.data)
        self._slips, self._steps, self._at_wall_until = [0.0, 0.0], 0, 0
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

    @property
    def at_wall(self) -> bool:
        """Whether the robot has touched a wall in the last `LATELY` seconds."""
        return self._steps < self._at_wall_until

    def _run_belts(self, left: float, right: float) -> None:
        """Set the belts' speeds over the ground, given those at which they are driven."""
        left, right = left * (1 - self._slips[0]), right * (1 - self._slips[1])
        if (left, right) != self._belts:
            self._belts = left, right
            unit_left, unit_right = self._unit_velocities
            self.model.geom_surfacevel[:] = left * unit_left + right * unit_right

    def _feel(self) -> None:
        """Have each track slip by the mean looseness of what it stands on."""
        under: tuple[list[float], list[float]] = [], []
        for ground, part in map(sorted, self.data.contact.geom.tolist()):
            if ground in self._walls:
                self._at_wall_until = self._steps + round(LATELY / parts.TIMESTEP)
            elif part in self._track_of:
                under[self._track_of[part]].append(self._looseness.item(ground))
        self._slips = [sum(each) / max(len(each), 1) for each in under]

    def _touches(self, height: float) -> bool:
        self.data.qpos[2] = height
        mujoco.mj_kinematics(self.model, self.data)
        mujoco.mj_collision(self.model, self.data)
        return self.data.ncon > 0
