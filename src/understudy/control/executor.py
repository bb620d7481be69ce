"""The only thing that moves the robot: it runs one motion at a time, and latches every stop."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from typing import Callable, Iterable, Mapping

from understudy.actions.motions import NO_ODOMETRY, Motion, MotionError, StalledError, drive, hold
from understudy.control.hazards import Hazards
from understudy.control.obstacles.guard import ObstacleGuard
from understudy.control.task import Task
from understudy.errors import UnderstudyError
from understudy.messages import ActionResult, Choice, Driver, Reading, Snapshot, StopCause
from understudy.state import Command, RobotState

TICK = 0.02
"""Seconds between commands."""
BACK_OFF_DISTANCE, BACK_OFF_SPEED = 0.08, 0.1
OBSTACLE_WAIT = 2.0
"""Seconds for which a named step waits for its way to clear, before it falls short."""


@dataclass(frozen=True)
class Stop:
    """Why the robot may not move."""

    cause: StopCause
    reason: str


DISARMED = Stop(StopCause.DISARMED, "disarmed")
RUN_OVER = "the run is over"
INTERVENTION = "intervention: reposition the robot, then arm it"
SEVERITY = (StopCause.DISARMED, StopCause.HELP, StopCause.HAZARD, StopCause.FAULT)
"""A stop gives way to a later one here. The dead-man clears a request for help, and the simulator a
hazard too, so neither may hide what came after it."""


class Executor:
    """State in, command out, each tick. After any stop it stands still until `arm`.

    A named step has its `result` once the robot has settled. A set-point has its result at once,
    and moves the robot until the next replaces it, it is released, or it expires.
    """

    def __init__(self, task: Task, armed: bool) -> None:
        task.actions.check_drivable()
        self.stop: Stop | None = None if armed else DISARMED
        self.result: ActionResult | None = None
        """How the last action ended, or None while it runs."""
        self._task, self._settings, self._actions = task, task.settings, task.actions
        self._hazards = Hazards(self._settings.robot.safety)
        self._guard = ObstacleGuard(self._settings)
        self._lag = self._waited = 0.0
        """Seconds that the guard has cost the present step, and for how many it has stood."""
        self._state: RobotState | None = None
        self._motion: Motion | None = None
        self._motion_is_new = False
        self._pending: ActionResult | None = None
        """The result so far of an action that has yet to end."""
        self._last_command, self._last_tick = Command(), math.inf
        self._may_back_off = self._backing_off = self._base_moved_last = False
        self._last_speed = 0.0
        self._intervened = False

    @property
    def moving(self) -> bool:
        """Whether an action is in progress."""
        return self._motion is not None

    @property
    def obstacle(self) -> str:
        """Why the obstacle guard holds the robot still, or empty. That is no stop: it goes on."""
        return self._guard.reason

    def see(self, readings: Mapping[str, Reading], state: RobotState) -> None:
        """Show the obstacle guard readings that are newer than the step's snapshot."""
        self._guard.see(readings, state)

    def trip(self, reason: str, cause: StopCause = StopCause.FAULT) -> None:
        """Drop any action in progress and latch. Of equally severe causes, the first is kept."""
        if self.stop is None or SEVERITY.index(cause) > SEVERITY.index(self.stop.cause):
            self.stop = Stop(cause, reason)
        self._end_motion()

    def intervene(self) -> None:
        """Stop, so that the operator can move the robot or clear its way."""
        self.trip(INTERVENTION)
        self._intervened = True

    def arm(self, repositioned: bool = False) -> None:
        """Clear the latch. A tilt, bump or cliff that remains lets only the operator back out."""
        if repositioned:
            self._hazards.forget()
            self._guard.forget()
        else:
            self._hazards.excuse()
        if self._intervened:  # After any other stop, what held the robot is still there.
            self._guard.forget_unseen()
        self.stop, self._intervened = None, False

    def release(self) -> None:
        """Drop the set-point and stand still, without latching. Nobody is driving any more."""
        if self._actions.continuous:
            self._end_motion()

    def begin(self, snapshot: Snapshot, driver: Driver, choice: Choice, state: RobotState) -> None:
        """Start the action chosen on `snapshot`, or stop the robot if that would be unsafe."""
        if self._pending is not None:
            self.trip("a new step began before the last had ended")
        self._state, self.result = state, None
        self._pending = ActionResult(snapshot.id, "", completed=False)
        self._guard.see(snapshot.readings, state)
        if refusal := self.stop or self._refusal(snapshot, driver, choice, state):
            self.trip(refusal.reason, refusal.cause)
            return
        self._pending = replace(self._pending, action=choice.action)
        self._base_moved_last = False
        self._may_back_off = self._task.backs_off_from_bumps and driver in ("expert", "reset")
        resets_own = driver == "reset" and choice.action != self._actions.name
        if self._actions.continuous and not resets_own:
            elapsed = max(state.time - self._last_tick, 0)
            self._start(self._actions.motion(choice, state, self._last_command, elapsed))
            self._pending = replace(self._pending, note=self.obstacle)
            self._report()
        else:
            self._start(self._then_settle(lambda: self._step_motion(choice, snapshot, state)))

    def tick(self, state: RobotState) -> Command:
        """Return the command for this moment."""
        if self._state is not None and state.time < self._state.time:
            self.trip("the ROS clock jumped back")
        self._state = state
        self._heed(self._hazards.update(state, self._last_speed).items(), state)
        command = self._guard.limit(self._next_command(self._motions_own(state)), state)
        self._last_command, self._last_tick = command, state.time
        self._last_speed = command.linear or self._last_speed
        # A bump is the robot's own doing only if its base, and not its arm, was last to move.
        if command.linear or command.angular:
            self._base_moved_last = True
        elif command.arm:
            self._base_moved_last = False
        return command

    def _motions_own(self, state: RobotState) -> RobotState:
        """Return the state on the step's own clock, which runs only as fast as the guard allows.

        So a step that is slowed goes as far as any other, and does not look stalled.
        """
        if self._pending is None or self._motion_is_new:
            return state
        elapsed = max(state.time - self._last_tick, 0)
        self._lag += (1 - self._guard.share) * elapsed
        self._waited += 0 if self._guard.share else elapsed
        return replace(state, time=state.time - self._lag) if self._lag else state

    def _next_command(self, state: RobotState) -> Command:
        if self._motion is None:
            return Command()
        try:
            if self._waited > OBSTACLE_WAIT:
                self._waited = 0.0
                command = self._motion.throw(MotionError(self.obstacle))
            else:
                command = next(self._motion) if self._motion_is_new else self._motion.send(state)
        except StopIteration:
            self._end_motion()
            return Command()
        except UnderstudyError as error:
            stalled = isinstance(error, StalledError)
            self.trip(str(error), StopCause.HAZARD if stalled else StopCause.FAULT)
            return Command()
        self._motion_is_new = False
        if not self._within_limits(command):
            self.trip(f"a motion asked for {command}, beyond the robot's limits")
            return Command()
        return command

    def _refusal(
        self, snapshot: Snapshot, driver: Driver, choice: Choice, state: RobotState
    ) -> Stop | None:
        """Return why a choice may not be carried out, if it may not."""
        if choice.needs_help:
            return Stop(StopCause.HELP, choice.reason)
        speed = self._actions.forward_speed(choice)
        ahead = not choice.action or (speed or 0) > 0
        if ahead and (blocked := self._settings.blocked_ahead(snapshot)):
            return Stop(StopCause.HAZARD, blocked)
        if not choice.action:
            return Stop(StopCause.FAULT, choice.reason or f"{driver} chose no action")
        if not all(map(math.isfinite, choice.scores)):
            return Stop(StopCause.FAULT, "the model's output is not finite")
        try:
            if driver != "reset":  # A reset has motions of its own.
                self._actions.target(choice)
        except UnderstudyError as error:
            return Stop(StopCause.FAULT, str(error))
        named = self._settings.task.actions.get(choice.action)
        if named and named.closed_loop and state.pose is None:
            return Stop(StopCause.FAULT, NO_ODOMETRY)
        hazard = next(iter(self._hazards.present.values()), None)
        if hazard and driver != "teleop":
            remedy = "move the robot clear" if driver == "reset" else "take over and back out"
            return Stop(StopCause.HAZARD, f"{hazard}; {remedy}")
        if hazard and (speed is None or self._hazards.bars(speed)):
            return Stop(StopCause.HAZARD, f"{hazard}; back out the way you came")
        return None

    def _step_motion(self, choice: Choice, snapshot: Snapshot, state: RobotState) -> Motion:
        own = self._task.motion(choice, snapshot, state)
        return own or self._actions.motion(choice, state, Command(), 0.0)

    def _heed(self, hazards: Iterable[tuple[str, str]], state: RobotState) -> None:
        for kind, text in hazards:
            if kind == "bumper" and self._pending and self._may_back_off and self._base_moved_last:
                self._back_off(self._pending, state)
            elif not self.stop or self.stop.cause is StopCause.HELP:
                self.trip(text, StopCause.HAZARD)

    def _back_off(self, pending: ActionResult, state: RobotState) -> None:
        if not self._backing_off:
            self._pending = replace(pending, note="bumped into something and backed off")
            self._start(self._then_settle(lambda: drive(state, -BACK_OFF_DISTANCE, BACK_OFF_SPEED)))
            self._backing_off = True

    def _then_settle(self, make: Callable[[], Motion]) -> Motion:
        try:
            yield from make()
        except MotionError as error:
            assert self._pending is not None
            self._pending = replace(self._pending, note=str(error))
        assert self._state is not None
        self._lag = self._waited = 0.0
        return (yield from hold(self._state, Command(), self._settings.task.settle))

    def _start(self, motion: Motion) -> None:
        if self._motion is not None:
            self._motion.close()
        self._motion, self._motion_is_new, self._backing_off = motion, True, False
        self._lag = self._waited = 0.0

    def _end_motion(self) -> None:
        if self._motion is not None:
            self._motion.close()
        self._motion, self._last_command = None, Command()
        self._report()

    def _report(self) -> None:
        """Turn the pending result, if there is one, into the final one."""
        pending, state, self._pending = self._pending, self._state, None
        if pending is None or state is None:
            return
        self.result = replace(
            pending,
            completed=not self.stop and not pending.note,
            stop=self.stop.reason if self.stop else "",
            holding=state.gripper == "holding",
            battery_low=self._settings.robot.base.is_low(state.voltage),
        )

    def _within_limits(self, command: Command) -> bool:
        base = self._settings.robot.base
        speeds = (command.linear, command.angular, command.steering)
        limits = (base.max_linear, base.max_angular, base.max_steering)
        values = (*speeds, *(command.arm or ()), *(command.head or ()))
        too_fast = any(limit and abs(speed) > limit for speed, limit in zip(speeds, limits))
        return all(map(math.isfinite, values)) and not too_fast
