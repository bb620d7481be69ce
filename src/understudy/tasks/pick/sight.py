"""What the head camera shows of the arena."""

from __future__ import annotations

from understudy.config import Settings
from understudy.errors import UnderstudyError
from understudy.messages import Snapshot
from understudy.perception.decode import colour
from understudy.perception.points import points
from understudy.robots.locobot.kinematics import BASE_HEIGHT
from understudy.robots.locobot.options import Arm
from understudy.tasks.pick.block import clear_ahead, find_block
from understudy.tasks.pick.options import HEAD_VIEW, Pick

MOVES = {
    "forward": ("linear", 1),
    "backward": ("linear", -1),
    "turn_left": ("angular", 1),
    "turn_right": ("angular", -1),
}


def pick_settings(settings: Settings) -> Pick:
    """Return the task's `pick` section, having checked that the task can be done."""
    task = settings.task
    view = task.views.get(HEAD_VIEW)
    needs: dict[str, object] = {
        "a `pick` section": Pick.of(settings),
        "a robot with an `arm`": Arm.of(settings.robot),
        "a view named `first`, with depth": view and view.depth,
        "an action named grasp": task.actions.get("grasp"),
    }
    for name, (axis, sign) in MOVES.items():
        speed = getattr(task.actions.get(name), axis, 0.0)
        needs[f"an action named {name}, with {axis} {'>' if sign > 0 else '<'} 0"] = (
            speed * sign > 0
        )
    for need, present in needs.items():
        if not present:
            raise UnderstudyError(f"task {task.name} needs {need}")
    return Pick.required(settings)


class Sight:
    """One snapshot, read for the block and the walls."""

    def __init__(self, snapshot: Snapshot, settings: Settings) -> None:
        view = settings.task.views[HEAD_VIEW]
        assert view.depth is not None
        self._points = points(snapshot[view.depth])
        self._points[..., 2] += BASE_HEIGHT
        rgb = colour(snapshot[view.colour].message)
        self.block = find_block(rgb, self._points, Pick.required(settings).block)
        """The block on the floor, if it is in view."""

    def clear_ahead(self, half_width: float) -> float:
        """Return the metres from the middle of the base to the first wall in a lane ahead."""
        return clear_ahead(self._points, half_width)
