"""The pick tasks' part in the loop."""

from __future__ import annotations

import re

from understudy.config import Settings
from understudy.messages import ActionResult, Snapshot, Verdict
from understudy.perception.block import Sighting
from understudy.policies.policy import Policy
from understudy.robots.motions import Motion, drive, turn
from understudy.robots.state import RobotState
from understudy.tasks.pick import handling
from understudy.tasks.pick.expert import PickExpert
from understudy.tasks.pick.reset import Stager
from understudy.tasks.pick.sight import Sight, pick_settings
from understudy.tasks.skill import Reset, Skill

NUMBER = r"( -?\d\.\d+)"
RESET_ACTION = re.compile(f"stow|turn{NUMBER}|drive{NUMBER}|drop{NUMBER * 3}")


class PickSkill(Skill):
    """Grasps by geometry, judges by its own senses, and stages its own episodes."""

    backs_off_from_bumps = True
    resets_itself = True

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self._pick = pick_settings(settings)

    def motion(self, action: str, snapshot: Snapshot, state: RobotState) -> Motion:
        """Also knows the reset's actions: "stow", "drop X Y YAW", "turn ANGLE", "drive METRES"."""
        actions = self.settings.task.actions
        if action == "grasp":
            return handling.grasp(state, Sight(snapshot, self.settings).block)
        if action in actions or not RESET_ACTION.fullmatch(action):
            return super().motion(action, snapshot, state)
        verb, *words = action.split()
        numbers = [float(word) for word in words]
        if verb == "stow":
            return handling.get_ready(state, self._pick.tilt)
        if verb == "drop":
            return handling.drop(state, Sighting(*numbers))
        if verb == "turn":
            return turn(state, numbers[0], actions["turn_left"].angular)
        return drive(state, numbers[0], actions["forward"].linear)

    def expert(self) -> Policy:
        return PickExpert(self.settings)

    def judge(self, snapshot: Snapshot, previous: ActionResult | None) -> Verdict:
        """A grasp ends the episode: well, if the gripper holds something and the block is gone."""
        if previous is None or previous.action != "grasp":
            return Verdict()
        held = previous.completed and previous.holding
        gone = held and Sight(snapshot, self.settings).block is None
        return Verdict("success" if gone else "failure")

    def reset(self, snapshot: Snapshot, seed: int, first: bool) -> Reset:
        return Stager(self.settings, snapshot, seed).stage(first)
