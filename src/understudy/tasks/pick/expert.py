"""The scripted demonstrator: Algorithm 1 of the paper, from the head camera alone.

A clone sees one image and remembers nothing, so every rule that fires often depends on the
present image only, and leaves room for the clone to act on it a little early or late.
"""

from __future__ import annotations

import math

from understudy.config import Settings
from understudy.messages import Choice
from understudy.policies.policy import Policy
from understudy.sensors.observation import Observation
from understudy.tasks.pick.block import Sighting
from understudy.tasks.pick.sight import Sight, pick_settings

LANE = 0.2
"""Half the width that the base needs, in metres."""
MOVE_AWAY = 0.4
"""Metres to go after a fruitless turn: enough to bring what was underfoot into view."""


class PickExpert(Policy):
    """Turns until it sees the block, faces it, drives up to it and grasps."""

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self._pick = pick_settings(settings)
        self._actions = settings.task.actions
        forward = self._actions["forward"]
        self._stride = forward.linear * forward.duration
        self._turned = self._driven = 0.0
        self._approaching = False

    def act(self, observation: Observation) -> Choice:
        snapshot = observation.snapshot
        sight = Sight(snapshot, self.settings)
        # Counted from what the robot did, which is not what was proposed while a clone drives.
        done, block = self._actions.get(snapshot.previous_action), sight.block
        # What the image's edge cuts is taken for the block only if the robot has driven up to it.
        if block and not block.whole and not (done and done.linear > 0 and self._approaching):
            block = None
        self._approaching = block is not None
        if done is None or block is not None or self._driven >= MOVE_AWAY:
            self._turned = self._driven = 0.0
        elif self._turned < math.tau:
            self._turned = 0.0 if done.linear else self._turned + done.angular * done.duration
        else:
            self._driven += done.linear * done.duration
        return self._search(sight) if block is None else self._approach(block)

    def _approach(self, block: Sighting) -> Choice:
        pick = self._pick
        if abs(block.bearing) > pick.angle_limit:
            action = "turn_left" if block.bearing > 0 else "turn_right"
        elif block.x < pick.grasp_distance:
            action = "grasp"
        elif block.x < pick.slow_distance and "small_forward" in self._actions:
            action = "small_forward"
        else:
            action = "forward"
        where = f"{block.x:.2f} m ahead, at {math.degrees(block.bearing):+.0f}°"
        return Choice(action, reason=f"the block is {where}")

    def _search(self, sight: Sight) -> Choice:
        # Turning on the spot never shows a block that is too near or too far. Crossing open floor
        # does, and unlike a count of turns, open floor is something that a clone can see.
        clear = sight.clear_ahead(LANE)
        if clear > self._pick.open_floor:
            return Choice("forward", reason=f"no block in view, and {clear:.1f} m of open floor")
        if self._turned >= math.tau and clear > self._stride + self._pick.wall_margin:
            return Choice("forward", reason="a full turn showed no block, so moving elsewhere")
        return Choice("turn_left", reason="no block in view")
