"""Finding a task's simulator."""

from __future__ import annotations

import ctypes.util
import os

from understudy.config import Settings
from understudy.errors import UnderstudyError
from understudy.sim.world import World


def world_for(settings: Settings, perturbed: bool = False) -> World:
    """Build the world that stands in for the task's robot, or its perturbed twin."""
    if os.environ["MUJOCO_GL"] == "osmesa" and not ctypes.util.find_library("OSMesa"):
        raise UnderstudyError("the simulator renders with OSMesa; `apt install libosmesa6`")
    # Imported on demand: loading MuJoCo's renderer is slow, and breaks torch's optimisers.
    if settings.task.course is not None:
        from understudy.sim.caster.world import CasterWorld

        return CasterWorld(settings, perturbed)
    if settings.task.pick is not None:
        from understudy.sim.locobot.world import LocobotWorld

        return LocobotWorld(settings, perturbed)
    raise UnderstudyError(
        f"there is no simulator for task {settings.task.name}: it has no `course` or `pick` section"
    )
