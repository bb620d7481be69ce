"""The scripted expert: rules of the kind that CASTER's operators describe.

It watches the ground about a robot's length ahead, holds the robot against its veering, keeps it
from rolling, and takes another line when a block holds it up. Metres, radians; left is positive.
"""

from __future__ import annotations

import math
from dataclasses import dataclass

from understudy.config import Settings
from understudy.errors import UnderstudyError
from understudy.messages import Choice
from understudy.policies.policy import Policy
from understudy.sensors.observation import Observation
from understudy.tasks.stepfield.mapping.mapper import Mapper

ACTIONS = (
    "forward", "forward_left", "forward_right", "spin_left", "spin_right",
    "reverse", "reverse_left", "reverse_right",
)  # fmt: skip
LOOK_AHEAD = 1.1
ROOM, ROOM_WHILE_CLIMBING, NO_ROOM = 0.31, 0.2, -0.05
"""Between a wall and the point at which the robot aims, `LOOK_AHEAD` on."""
ASKEW = 0.6
ONE_TRACK_UP, NEARLY_ROLLING = 0.15, 0.5
DIVING, REARING = 0.5, -0.85
PROGRESS = 0.04
"""A step is idle unless it takes the robot this far past the place of its last progress."""
PUSH, BACK_OFF, SWING, RETRY, ROUND = 3, 6, 7, 9, 12
"""The idle step at which each part of getting unstuck begins, and at which it all starts again."""


@dataclass(frozen=True)
class Situation:
    """What an operator can tell from the range images and the tilt."""

    room_left: float = math.inf
    room_right: float = math.inf
    heading: float = 0.0
    roll: float = 0.0
    pitch: float = 0.0
    idle_steps: int = 0
    previous_action: str = ""
    ground_seen: bool = True


def rule(now: Situation) -> tuple[str, str]:
    """Return the action of the first rule that applies, and its reason."""
    room = min(now.room_left, now.room_right)
    near, away = ("left", "right") if now.room_left < now.room_right else ("right", "left")
    idle = (
        now.idle_steps
        if now.idle_steps < ROUND
        else PUSH + (now.idle_steps - ROUND) % (ROUND - PUSH)
    )

    if not now.ground_seen:
        return "reverse", "too little of the ground ahead is seen"
    if abs(now.roll) > NEARLY_ROLLING:
        return "reverse", "close to rolling over"
    if now.pitch < REARING:
        return "reverse", "too steep to climb"
    if now.pitch > DIVING:
        return "forward", "going down a step, where a turn could roll it"

    if idle == BACK_OFF:
        return "reverse", "stuck, so backing off"
    if SWING <= idle < RETRY:
        # Reversing to one side swings the nose to the other. Once begun, it keeps to that side.
        begun = now.previous_action.startswith("reverse_")
        return now.previous_action if begun else f"reverse_{near}", "backing onto another line"
    if idle >= PUSH and room > NO_ROOM:
        return "forward", "held up, so pushing with both tracks"

    if abs(now.heading) > ASKEW and idle < PUSH:
        return f"spin_{'right' if now.heading > 0 else 'left'}", "askew to the lane"
    if room < (ROOM_WHILE_CLIMBING if abs(now.roll) > ONE_TRACK_UP else ROOM):
        return f"forward_{away}", f"veering towards the {near} wall"
    return "forward", "the way ahead is clear"


class StepfieldExpert(Policy):
    """Applies the rules. It sees only the range image, the IMU and odometry."""

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        if missing := [name for name in ACTIONS if name not in self.actions.names]:
            raise UnderstudyError(
                f"the stepfield expert needs the actions {', '.join(missing)}; "
                f"task {settings.task.name} has {', '.join(self.actions.names)}"
            )
        self._mapper = Mapper(settings)
        self._progress_x, self._idle_steps = -math.inf, 0

    def act(self, observation: Observation) -> Choice:
        snapshot = observation.snapshot
        if not snapshot.previous_action:
            self._progress_x = -math.inf  # The map starts afresh.
        elevation, pose = self._mapper.update(snapshot)
        self._idle_steps += 1
        if pose.x > self._progress_x + PROGRESS:
            self._progress_x, self._idle_steps = pose.x, 0
        right_wall, left_wall = elevation.walls
        aim = pose.y + LOOK_AHEAD * math.sin(pose.yaw)
        situation = Situation(
            room_left=left_wall - aim,
            room_right=aim - right_wall,
            heading=pose.yaw,
            roll=pose.roll,
            pitch=pose.pitch,
            idle_steps=self._idle_steps,
            previous_action=snapshot.previous_action,
            ground_seen=not self.settings.blocked_ahead(snapshot),
        )
        action, reason = rule(situation)
        return Choice(action, reason=reason)
