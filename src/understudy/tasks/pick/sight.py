"""What the head camera shows of the arena."""

from __future__ import annotations

import numpy as np

from understudy.config import Settings
from understudy.errors import UnderstudyError
from understudy.messages import Snapshot
from understudy.perception.decode import colour
from understudy.perception.points import Scan
from understudy.robots.locobot.options import arm_of, arms_of
from understudy.tasks.pick.block import clear_ahead, clutter_ahead, find_block
from understudy.tasks.pick.floor import levelled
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
        "a robot with an `arm`": arms_of(settings.robot),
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
    """One snapshot, read for the block and the walls, with its floor taken for level."""

    def __init__(self, snapshot: Snapshot, settings: Settings) -> None:
        view = settings.task.views[HEAD_VIEW]
        assert view.depth is not None
        self._depth = view.depth
        believed = snapshot[view.depth].pose.copy()
        believed[2, 3] += arm_of(settings.robot).base_height
        scan = Scan.of(snapshot[view.depth])
        self._pose = levelled(believed, scan)
        self._points = scan.place(self._pose[:3]).transpose(1, 2, 0)
        rgb = colour(snapshot[view.colour].message)
        self.block = find_block(rgb, self._points, Pick.required(settings).block)
        """The block on the floor, if it is in view."""

    def place(self, later: Snapshot) -> np.ndarray:
        """Return the H×W×3 points of a later snapshot, for which the camera has not moved."""
        return Scan.of(later[self._depth]).place(self._pose[:3]).transpose(1, 2, 0)

    def clutter_ahead(self, half_width: float) -> float:
        """Return the metres to the first thing of any height in a lane ahead, if one is near."""
        return clutter_ahead(self._points, half_width)

    def clear_ahead(self, half_width: float) -> float:
        """Return the metres from the middle of the base to the first wall in a lane ahead."""
        return clear_ahead(self._points, half_width)
