"""Building a task's simulator."""

from __future__ import annotations

import ctypes.util
import os

from understudy.config import Settings
from understudy.control.task import task_for
from understudy.errors import UnderstudyError
from understudy.sim.world import World


def world_for(settings: Settings, perturbed: bool = False) -> World:
    """Build the world that stands in for the task's robot, or its perturbed twin."""
    if os.environ["MUJOCO_GL"] == "osmesa" and not ctypes.util.find_library("OSMesa"):
        raise UnderstudyError("the simulator renders with OSMesa; `apt install libosmesa6`")
    return task_for(settings).world(perturbed)
