"""The only thing that moves the robot: it runs one motion at a time, and latches every stop."""

from __future__ import annotations

import math
from dataclasses import replace
from typing import Callable, Iterable

from understudy.control.hazards import Hazards
from understudy.errors import UnderstudyError, unknown
from understudy.messages import ActionResult, Choice, Driver, Snapshot, StepId
from understudy.perception.terrain import unseen_ground
from understudy.policies.policy import is_request_for_help
from understudy.robots.motions import Motion, MotionError, drive, hold
from understudy.robots.state import Command, RobotState
from understudy.tasks.skill import Skill

TICK = 0.02
"""Seconds between commands."""
DISARMED = "disarmed"
BACK_OFF_DISTANCE, BACK_OFF_SPEED = 0.08, 0.1


class Executor:
    """State in, command out, each tick. After any stop it stands still until `arm`."""

    def __init__(self, skill: Skill, armed: bool) -> None:
        self.stop = "" if armed else DISARMED
        """Why the robot may not move, or empty."""
        self.needs_hand = False
        """Whether the stop is owed to where the robot is, so that an operator's hand would cure it.

        The ground has tilted, bumped or blinded it, or is more than the clone can cope with.
        """
        self.result: ActionResult | None = None
        """How the last action ended, or None while it runs."""
        self._skill = skill
        self._settings = skill.settings
        self._hazards = Hazards(self._settings.robot.safety)
        self._state: RobotState | None = None
        self._motion: Motion | None = None
        self._fresh = False
        self._running = ActionResult(StepId(), "", completed=False)
        self._may_back_off = self._backing_off = self._drove = False
        self._travel = 0.0

    @property
    def moving(self) -> bool:
        """Whether an action is in progress."""
        return self._motion is not None

    def trip(self, reason: str, needs_hand: bool = False) -> None:
        """Drop any action in progress and latch. The first real cause is the one kept."""
        # A stop that needs a hand gives way to any other, since the simulator clears those itself.
        if self.stop in ("", DISARMED) or (self.needs_hand and not needs_hand):
            self.stop, self.needs_hand = reason, needs_hand
        if self._motion is not None:
            self._motion.close()
            self._finish(stop=self.stop)

    def arm(self, repositioned: bool = False) -> None:
        """Clear the latch. A tilt, bump or cliff that remains lets only the operator back out."""
        if repositioned:
            self._hazards.forget()
        else:
            self._hazards.excuse()
        self.stop, self.needs_hand = "", False

    def begin(self, snapshot: Snapshot, driver: Driver, choice: Choice, state: RobotState) -> None:
        """Start the action chosen on `snapshot`, or stop the robot if that would be unsafe."""
        if self._motion is not None:
            self.trip("a new step began before the last had ended")
        self._state, self.result = state, None
        self._running = ActionResult(snapshot.id, "", completed=False)
        if not self.stop:
            self._vet(snapshot, driver, choice)
        if self.stop:
            self._finish(stop=self.stop)
            return
        self._running = replace(self._running, action=choice.action)
        self._drove = False
        self._may_back_off = self._skill.backs_off_from_bumps and driver in ("expert", "reset")
        self._start(self._then_settle(lambda: self._skill.motion(choice.action, snapshot, state)))

    def tick(self, state: RobotState) -> Command:
        """Return the command for this moment."""
        if self._state is not None and state.time < self._state.time:
            self.trip("the ROS clock jumped back")
        self._state = state
        self._heed(self._hazards.update(state, self._travel).items(), state)
        if self._motion is None:
            return Command()
        try:
            command = next(self._motion) if self._fresh else self._motion.send(state)
        except StopIteration:
            self._finish()
            return Command()
        except UnderstudyError as error:
            self.trip(str(error))
            return Command()
        self._fresh = False
        if not self._within_limits(command):
            self.trip(f"a motion asked for {command}, beyond the robot's limits")
            return Command()
        self._travel = command.linear or self._travel
        # A bump is the robot's own doing only if its base, and not its arm, was last to move.
        self._drove = bool(command.linear or command.angular) or (self._drove and not command.arm)
        return command

    def _vet(self, snapshot: Snapshot, driver: Driver, choice: Choice) -> None:
        action = self._settings.task.actions.get(choice.action)
        linear = action.linear if action else 0.0
        hazard = next(iter(self._hazards.present.values()), "")
        if not choice.action and is_request_for_help(choice.reason):
            return self.trip(choice.reason, needs_hand=True)
        if (linear > 0 or not choice.action) and (
            unseen := unseen_ground(snapshot, self._settings)
        ):
            return self.trip(unseen, needs_hand=True)
        if not choice.action:
            return self.trip(choice.reason)
        if action is None and driver != "reset":
            return self.trip(str(unknown("action", choice.action, self._settings.task.actions)))
        if not all(map(math.isfinite, choice.scores)):
            return self.trip("the model's output is not finite")
        if hazard and driver != "teleop":
            remedy = "move the robot clear" if driver == "reset" else "take over and back out"
            return self.trip(f"{hazard}; {remedy}", needs_hand=True)
        if hazard and (self._hazards.bars(linear) or action is None or action.special):
            return self.trip(f"{hazard}; back out the way you came", needs_hand=True)
        return None

    def _heed(self, hazards: Iterable[tuple[str, str]], state: RobotState) -> None:
        for kind, text in hazards:
            if kind == "bumper" and self._motion is not None and self._may_back_off and self._drove:
                if not self._backing_off:
                    self._motion.close()
                    self._start(self._back_off(state))
                    self._backing_off = True
            elif not self.stop:
                self.trip(text, needs_hand=True)

    def _back_off(self, state: RobotState) -> Motion:
        self._running = replace(self._running, note="bumped into something and backed off")
        return self._then_settle(lambda: drive(state, -BACK_OFF_DISTANCE, BACK_OFF_SPEED))

    def _then_settle(self, make: Callable[[], Motion]) -> Motion:
        try:
            yield from make()
        except MotionError as error:
            self._running = replace(self._running, note=str(error))
        assert self._state is not None
        return (yield from hold(self._state, Command(), self._settings.task.settle))

    def _start(self, motion: Motion) -> None:
        self._motion, self._fresh, self._backing_off = motion, True, False

    def _finish(self, stop: str = "") -> None:
        assert self._state is not None
        voltage = self._state.voltage
        self._motion = None
        self.result = replace(
            self._running,
            completed=not stop and not self._running.note,
            stop=stop,
            holding=self._state.gripper == "holding",
            battery_low=voltage is not None and voltage < self._settings.robot.base.low_voltage,
        )

    def _within_limits(self, command: Command) -> bool:
        base = self._settings.robot.base
        joints = (*(command.arm or ()), *(command.head or ()))
        return (
            abs(command.linear) <= base.max_linear
            and abs(command.angular) <= base.max_angular
            and all(map(math.isfinite, joints))
        )
