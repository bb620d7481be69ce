"""Setting up the next episode by the robot's own motions.

There is no map, and odometry drifts, so each move is checked against the last observation.
"""

from __future__ import annotations

import math
import random
from enum import Enum

from understudy.config import Settings
from understudy.control.task import Reset
from understudy.errors import UnderstudyError
from understudy.messages import Choice, Snapshot
from understudy.tasks.pick.expert import PickExpert
from understudy.tasks.pick.sight import Sight, pick_settings
from understudy.tasks.pick.verdict import may_be_in_hand

DROP_X, DROP_Y = (0.35, 0.48), 0.05
"""Where the block is set down, in metres: in reach and in view."""
ELBOW_ROOM = 0.1
"""Left free of clutter about that place."""
STEPS_BACK = 3
SHORTEST_DRIVE = 0.1
SEARCH_STEPS = 200
GRASP_TRIES = 5
ROOM_TRIES = 40
LOST = "put it on the floor in view of the robot and run the same command again"


class Move(Enum):
    """The motions that no driver chooses. Their numbers are metres and radians."""

    STOW = "reset:stow"
    DROP = "reset:drop"
    """x, y and yaw."""
    GRASP = "reset:grasp"
    """The same. It is the second part of every `grasp`."""
    TURN = "reset:turn"
    DRIVE = "reset:drive"

    @classmethod
    def of(cls, choice: Choice) -> Move | None:
        """Return the move that a choice asks for, if it is one and has the right numbers."""
        counts = {cls.STOW: 0, cls.DROP: 3, cls.GRASP: 3, cls.TURN: 1, cls.DRIVE: 1}
        for move, count in counts.items():
            if move.value == choice.action and len(choice.values) == count:
                return move if all(map(math.isfinite, choice.values)) else None
        return None

    def by(self, *numbers: float) -> Choice:
        """Return the choice of this move, to the millimetre."""
        return Choice(self.value, values=tuple(round(number, 3) for number in numbers))


class Resetter:
    """One reset. It keeps the latest observation, and whether the block is in the gripper."""

    def __init__(self, settings: Settings, snapshot: Snapshot, seed: int) -> None:
        self._settings, self._pick = settings, pick_settings(settings)
        self._random = random.Random(seed)
        self._snapshot, self._holding, self._stopped = snapshot, False, False

    def run(self, first: bool) -> Reset:
        """Fetch the block if need be, set it down, and move away from it."""
        yield from self._stow()
        if first and not self._holding and self._already_set_up():
            return
        if not self._holding:
            yield from self._fetch()
        yield from self._leave_ahead() if self._pick.start == "ahead" else self._leave_anywhere()

    def _stow(self) -> Reset:
        """Put the arm away, and set down whatever the gripper claims to hold unseen."""
        seen = may_be_in_hand(self._snapshot, self._settings)
        yield from self._do(Move.STOW.by(), needed=True)
        if self._holding and not seen:
            yield from self._face_room(DROP_X[1])
            yield from self._drop()

    def _already_set_up(self) -> bool:
        if self._pick.start == "anywhere":
            return True
        block = self._sight().block
        forward = self._settings.task.actions["forward"]
        if block is None or abs(block.bearing) > self._pick.angle_limit:
            return False
        steps = (block.x - self._pick.grasp_distance) / (forward.linear * forward.duration)
        # Two to four steps, give or take the camera's error.
        return 0.8 < steps < 4.2

    def _fetch(self) -> Reset:
        expert, grasps = PickExpert(self._settings), 0
        for _ in range(SEARCH_STEPS):
            choice = expert.choose(self._snapshot)
            yield from self._do(choice)
            if choice.action == "grasp":
                grasps += not self._stopped  # A grasp that was stopped did not miss.
                # Backing off from a bump drops a grasp halfway, with the arm in view.
                yield from self._stow()
            if self._holding:
                return
            if grasps == GRASP_TRIES:
                raise UnderstudyError(f"the block was missed {grasps} times in a row; {LOST}")
        raise UnderstudyError(f"the block is lost: {SEARCH_STEPS} steps did not find it; {LOST}")

    def _leave_anywhere(self) -> Reset:
        yield from self._wander()
        yield from self._wander()
        yield from self._face_room(DROP_X[1])
        yield from self._drop()
        # One leg only: after it the block may be too near to see, and so to steer clear of.
        yield from self._wander()
        yield from self._turn_at_random()

    def _leave_ahead(self) -> Reset:
        backward = self._settings.task.actions["backward"]
        retreat = STEPS_BACK * -backward.linear * backward.duration
        for _ in range(ROOM_TRIES):
            if self._room() >= DROP_X[1]:
                # Nothing senses backwards, and over many episodes the robot creeps: look first.
                yield from self._do(Move.TURN.by(math.pi))
                behind = self._room()
                yield from self._do(Move.TURN.by(-math.pi))
                if behind >= retreat and self._room() >= DROP_X[1]:
                    yield from self._drop()
                    for _ in range(STEPS_BACK):
                        yield from self._do(Choice("backward"))
                    return
            yield from self._wander()
        raise self._cramped()

    def _drop(self) -> Reset:
        uniform = self._random.uniform
        x, y, yaw = uniform(*DROP_X), uniform(-DROP_Y, DROP_Y), uniform(-math.pi, math.pi)
        yield from self._do(Move.DROP.by(x, y, yaw), needed=True)

    def _wander(self) -> Reset:
        yield from self._turn_at_random()
        yield from self._face_room(SHORTEST_DRIVE)
        yield from self._do(Move.DRIVE.by(self._random.uniform(SHORTEST_DRIVE, self._room())))

    def _turn_at_random(self) -> Reset:
        yield from self._do(Move.TURN.by(self._random.uniform(-math.pi, math.pi)))

    def _face_room(self, distance: float) -> Reset:
        for _ in range(ROOM_TRIES):
            if self._room() >= distance:
                return
            yield from self._do(Move.TURN.by(self._random.uniform(0.3, 0.9)))
        raise self._cramped()

    def _room(self) -> float:
        """Return how far ahead a thing may go and keep its margin from the walls and the block."""
        sight, margin = self._sight(), self._pick.wall_margin
        clear = sight.clear_ahead(margin)
        if sight.block is not None and abs(sight.block.y) < margin:
            clear = min(clear, sight.block.x)
        return min(clear - margin, sight.clutter_ahead(DROP_Y + ELBOW_ROOM) - ELBOW_ROOM)

    def _do(self, choice: Choice, needed: bool = False) -> Reset:
        result, self._snapshot = yield choice
        # A stop has been waited out by now, but may have left the arm anywhere.
        if result.stop:
            yield from self._do(Move.STOW.by(), needed=True)
            if self._holding and Move.of(choice) is Move.DROP:
                yield from self._face_room(DROP_X[1])  # The robot may have been moved meanwhile.
                yield from self._do(choice, needed)
        elif needed and result.note:
            raise UnderstudyError(f"{choice.action} failed: {result.note}")
        else:
            self._holding = result.holding
        self._stopped = bool(result.stop)

    def _sight(self) -> Sight:
        return Sight(self._snapshot, self._settings)

    def _cramped(self) -> UnderstudyError:
        return UnderstudyError(
            f"the reset sees no floor that is {self._pick.wall_margin} m clear of the walls; "
            "check the depth camera, move the robot into the open, or lower pick.wall_margin"
        )
