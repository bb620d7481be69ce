"""The `navigation` section of a task."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any, ClassVar, Iterable, Literal, Mapping

from understudy.config.goal import Goal
from understudy.config.inputs import Input
from understudy.config.options import StreamNeed, TaskSection

if TYPE_CHECKING:
    from understudy.config import Settings
    from understudy.sim.world import World

SCAN = "scan"


class Navigation(TaskSection):
    """Where the simulated robot drives, and who says where to."""

    name = "navigation"
    paths = ("worlds",)
    flags: ClassVar[Mapping[str, str]] = {
        "worlds": "navigate: a map_server YAML file, or a folder of BARN's worlds.",
        "goals": "navigate: seeded, or clicked to wait for rviz in a launch.",
    }

    worlds: str | None = None
    """A map_server YAML file or a folder of BARN's files, in place of the seeded worlds."""
    goals: Literal["seeded", "clicked"] = "seeded"
    """Whether the simulator sends each run's goal, or the robot waits for one from rviz."""

    def robot_changes(self, settings: Settings) -> Mapping[str, Any]:
        """Lower the speed limits to those of a slower base. They are never raised."""
        space, base = settings.task.action_space, settings.robot.base
        if space is None or space.unitless:
            return {}
        limits = {"linear": base.max_linear, "angular": base.max_angular}
        axes = {
            name: {"min": max(axis.min, -limit), "max": min(axis.max, limit)}
            for name, axis in space.axes.items()
            if (limit := limits.get(name)) and axis.reach > limit
        }
        return {"action_space": {"axes": axes}} if axes else {}

    def check(self, settings: Settings) -> None:
        if settings.task.action_type != "twist":
            raise ValueError("navigation needs an action_space of type twist")
        if Goal.of(settings) is None:
            raise ValueError("navigation needs a `goal` section")
        base = settings.robot.base
        if not base.ackermann and not (base.max_linear and base.max_angular):
            raise ValueError(
                "navigation drives as fast as the base allows, so robot "
                f"{settings.robot.name} must give base.max_linear and base.max_angular"
            )

    def needs(self, settings: Settings) -> Iterable[StreamNeed]:
        return StreamNeed(SCAN, "scan", placed=True), StreamNeed("odometry", "odometry")

    def inputs(self, settings: Settings) -> Mapping[str, Input]:
        # Most scanners see this much, so a clone can move from one to another.
        scan = Input(encoder="scan", options={"stream": SCAN, "span": math.radians(270)})
        return {SCAN: scan, "goal": Input(encoder="goal", options={"max_distance": 5.0})}

    @property
    def title(self) -> str | None:
        return self.worlds

    def world(self, settings: Settings, perturbed: bool) -> World:
        # Imported on demand: a robot's computer has no MuJoCo.
        from understudy.tasks.navigate.sim.world import NavigateWorld

        return NavigateWorld(settings, perturbed)
