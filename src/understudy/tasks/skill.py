"""What a task adds to the loop. All of it works from sensors alone, so it runs on hardware."""

from __future__ import annotations

from typing import Generator, Tuple

from understudy.config import Settings
from understudy.errors import UnderstudyError, unknown
from understudy.messages import ActionResult, Snapshot, Verdict
from understudy.policies.policy import Policy
from understudy.robots.motions import Motion, perform
from understudy.robots.state import RobotState

Reset = Generator[str, Tuple[ActionResult, Snapshot], None]
"""Yields an action for `Skill.motion`, and is sent its result and the look that followed."""


class Skill:
    """Plain driving, judged by the operator. Other tasks override what they have more of."""

    backs_off_from_bumps = False
    """Whether the expert and the resets, which run unattended, may back off and carry on."""
    resets_itself = False
    """Whether `reset` stages the next episode, with no help from a person or the simulator."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings

    def motion(self, action: str, snapshot: Snapshot, state: RobotState) -> Motion:
        """Return the motion that carries out `action`, which was chosen on `snapshot`."""
        actions = self.settings.task.actions
        if action not in actions:
            raise unknown("action", action, actions)
        return perform(state, actions[action])

    def expert(self) -> Policy:
        """Return the task's scripted demonstrator."""
        raise UnderstudyError(f"task {self.settings.task.name} has no scripted expert")

    def judge(self, snapshot: Snapshot, previous: ActionResult | None) -> Verdict:
        """Say whether the episode is over, from a look and the result of the action before it."""
        return Verdict()

    def reset(self, snapshot: Snapshot, seed: int, first: bool) -> Reset:
        """Stage the next episode, or raise UnderstudyError if the run cannot go on.

        `first` is set before a run's first episode, when nothing is known of the robot's pose.
        """
        yield from ()
