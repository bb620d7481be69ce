"""A new task: its options and safety check, an action of its own, its judge and its expert."""

from __future__ import annotations

import math
from typing import Iterable, Mapping

from pydantic import PositiveFloat

import understudy
from sonar_patrol.policy import Cautious
from sonar_patrol.sensor import Sonar
from understudy import Choice, Settings, Snapshot, Termination
from understudy.actions.motions import Motion, turn
from understudy.config.inputs import Input
from understudy.config.options import StreamNeed
from understudy.messages import ActionResult
from understudy.sim.world import World
from understudy.state import RobotState


class PatrolSection(understudy.TaskSection):
    """The `patrol` section of a task file. Metres from the wall."""

    name = "patrol"

    turn_at: PositiveFloat = 0.6
    """The expert turns round when the wall is nearer."""
    stop_at: PositiveFloat = 0.25
    """Nobody may drive forward when it is nearer."""

    def needs(self, settings: Settings) -> Iterable[StreamNeed]:
        return StreamNeed("sonar", "sonar"), StreamNeed("odometry", "odometry")

    def inputs(self, settings: Settings) -> Mapping[str, Input]:
        return {"sonar": Input(encoder="reading", options={"stream": "sonar", "size": 1})}

    def blocked_ahead(self, snapshot: Snapshot, settings: Settings) -> str | None:
        (metres,) = Sonar().decode(snapshot["sonar"])
        return f"a wall is {metres:.2f} m ahead" if metres < self.stop_at else None


class Patrol(understudy.Task):
    """Succeeds by turning round near the wall."""

    name = "patrol"
    special_actions = ("turn_around",)

    def motion(self, choice: Choice, snapshot: Snapshot, state: RobotState) -> Motion | None:
        return turn(state, math.pi, speed=2.0) if choice.action == "turn_around" else None

    def judge(self, snapshot: Snapshot, previous: ActionResult | None) -> Termination:
        if previous and previous.action == "turn_around":
            # The corridor is 4 m long, so the far end is far only from beside the near one.
            (metres,) = Sonar().decode(snapshot["sonar"])
            return Termination("success" if metres > 3.2 else "failure")
        return Termination()

    def expert(self) -> understudy.Policy:
        return Cautious(self.settings)

    def world(self, perturbed: bool = False) -> World:
        from sonar_patrol.world import Corridor  # A real robot has no use for it.

        return Corridor()
