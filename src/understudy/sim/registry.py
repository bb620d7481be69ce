"""Building a task's simulator."""

from __future__ import annotations

from understudy.config import Settings
from understudy.control.task import task_for
from understudy.sim.world import World


def world_for(settings: Settings, perturbed: bool = False) -> World:
    """Build the world that stands in for the task's robot, or its perturbed twin."""
    return task_for(settings).world(perturbed)
