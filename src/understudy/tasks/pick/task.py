"""The pick tasks' part in the loop."""

from __future__ import annotations

from understudy.actions.motions import Motion, drive, turn
from understudy.config import Settings
from understudy.control.task import Reset, Task
from understudy.messages import ActionResult, Choice, Snapshot, Termination
from understudy.policies.policy import Policy
from understudy.robots.locobot.options import arm_of
from understudy.state import RobotState
from understudy.tasks.pick import handling
from understudy.tasks.pick.block import Sighting
from understudy.tasks.pick.expert import PickExpert
from understudy.tasks.pick.hand import corrected
from understudy.tasks.pick.reset import Move, Resetter
from understudy.tasks.pick.sight import Sight, pick_settings
from understudy.tasks.pick.verdict import may_be_in_hand


class PickTask(Task):
    """Grasps by geometry, judges by its own senses, and resets its own episodes."""

    name = "pick"
    special_actions = ("grasp",)
    two_part_actions = ("grasp",)
    backs_off_from_bumps = True
    resets_itself = True

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self._pick, self._arm = pick_settings(settings), arm_of(settings.robot)

    def motion(self, choice: Choice, snapshot: Snapshot, state: RobotState) -> Motion | None:
        actions, block = self.settings.task.actions, self._pick.block
        if choice.action == "grasp":
            return handling.reach_over(
                state, self._arm, block, Sight(snapshot, self.settings).block
            )
        move = Move.of(choice)
        if move is Move.GRASP:
            return handling.grasp(state, self._arm, block, _place(choice))
        if move is Move.STOW:
            return handling.get_ready(state, self._arm, self._pick.tilt)
        if move is Move.DROP:
            return handling.drop(state, self._arm, block, _place(choice))
        if move is Move.TURN:
            return turn(state, choice.values[0], actions["turn_left"].angular)
        if move is Move.DRIVE:
            return drive(state, choice.values[0], actions["forward"].linear)
        return None

    def second_part(self, first: Snapshot, second: Snapshot) -> Choice:
        """The arm now hides the block, so its place is the first observation's."""
        sight = Sight(first, self.settings)
        if sight.block is None:  # The executor saw one, but may run another version of OpenCV.
            return Move.STOW.by()
        place = corrected(self._arm, sight.block, sight.place(second))
        return Move.GRASP.by(place.x, place.y, place.yaw)

    def expert(self) -> Policy:
        return PickExpert(self.settings)

    def judge(self, snapshot: Snapshot, previous: ActionResult | None) -> Termination:
        """A grasp ends the episode: well, if the block is in the gripper and off the floor."""
        if previous is None or previous.action != "grasp":
            return Termination()
        held = previous.completed and previous.holding and may_be_in_hand(snapshot, self.settings)
        left = Sight(snapshot, self.settings).block if held else None
        return Termination("success" if held and not (left and left.whole) else "failure")

    def reset(self, snapshot: Snapshot, seed: int, first: bool) -> Reset:
        return Resetter(self.settings, snapshot, seed).run(first)


def _place(choice: Choice) -> Sighting:
    x, y, yaw = choice.values
    return Sighting(x, y, yaw)
