"""Slowing each command so that the base could still stop short of what is in its way."""

from __future__ import annotations

import math
from dataclasses import replace
from typing import Mapping

import numpy as np

from understudy.config import Settings
from understudy.control.obstacles.depth import DepthView
from understudy.control.obstacles.lidar import LidarView
from understudy.control.obstacles.outline import Arc, Outline
from understudy.control.obstacles.travel import Travel
from understudy.control.obstacles.view import View
from understudy.errors import UnderstudyError
from understudy.messages import Reading, stamp_of
from understudy.state import Command, RobotState

VIEWS: Mapping[str, type[View]] = {"scan": LidarView, "range": DepthView}
LOOK_PERIOD = 0.05
"""Seconds. The guard has no use for readings that come more often."""
LATE = 0.2
"""Seconds past the sensors' time-out, after which the last reading no longer shows the way."""
MAX_LEAD = 1.0
"""Seconds by which a sensor's clock may be ahead."""
RESERVE = 0.1
"""The least seconds of driving that are kept in hand, so that the base slows down smoothly."""
LEAST_ROOM = 0.01
"""Metres. With less room the base stands, where it would otherwise creep."""
UNSEEN_SPEED = 0.25
"""Metres a second in reverse, where no sensor looks that way."""
WHEELBASES = (0.25, 0.6)
"""A car whose file gives none must have room whichever of these it has."""
GRIP = 2.0
"""In a turn that takes over this many times its `braking`, a base may run wide."""
SWERVE = 0.8
"""A car is too fast for an arc that allows less than this share of its speed."""
SETTLED = 0.5
"""Seconds for which the reason for standing holds, so that noise does not make it flicker."""


def guarded_streams(settings: Settings) -> list[str]:
    """Return the streams that the guard watches, which are none if it is off."""
    robot, sections = settings.robot, settings.task.sections
    if not (robot.safety.obstacle_guard and all(each.avoids_obstacles for each in sections)):
        return []
    return [name for name, each in robot.streams.items() if each.kind in VIEWS and each.is_on_robot]


class ObstacleGuard:
    """Scales a command's speed and turn rate alike, so the robot keeps to the arc that was chosen.

    It latches nothing: the robot goes on as soon as the way is clear.
    """

    def __init__(self, settings: Settings) -> None:
        self._robot, self._base = settings.robot, settings.robot.base
        self.streams = guarded_streams(settings)
        self._sensors: dict[str, complex] = {}
        self._outline = Outline(self._robot)
        self._oldest = self._robot.safety.sensor_timeout + LATE
        self.share = 1.0
        """How much of the last command's speed was let through."""
        self.reason = ""
        """Why the robot stands though it is told to move, or empty."""
        self._stood = -math.inf
        self._sent = Command()
        self._forget(-math.inf)

    def see(self, readings: Mapping[str, Reading], state: RobotState) -> None:
        """Take in those of the readings that are news."""
        if not self.streams:
            return
        self._follow(state)
        for name in self.streams:
            reading = readings.get(name)
            if reading is None or (stamp := stamp_of(reading.message)) <= self._stamps[name]:
                continue
            if name not in self._sensors:
                self._sensors[name] = complex(*reading.pose[:2, 3])
                self._outline = Outline(self._robot, self._sensors.values())
            # One stamp far in the future must not hide every reading until then.
            self._stamps[name], self._heard[name] = min(stamp, state.time + MAX_LEAD), state.time
            self._faults.pop(name, None)
            # A slow link and a wrong clock look alike, and put an obstacle in different places.
            if state.time - stamp > self._oldest:
                self._faults[name] = f"its stamps are over {self._oldest:g} s old on arrival"
                continue
            try:
                self._views[name].see(reading, self._travel.at(stamp), self._outline)
            except UnderstudyError as error:
                self._faults[name] = str(error)

    def limit(self, command: Command, state: RobotState) -> Command:
        """Return as much of a command as is safe. Call it on every tick, moving or not."""
        if not self.streams:
            return command
        self._follow(state)
        self.share, reason = 1.0, ""
        if command.steering != self._sent.steering:
            command = replace(command, steering=self._steering(command.steering))
        if command.linear or command.angular:
            reason = self.blindness(command.linear, state.time)
            self.share = 0.0 if reason else self._allowed(command)
        if not self.share:
            self.reason, self._stood = reason or self._obstacle(command.linear), state.time
            self._operator_was_told = True
        elif not 0 <= state.time - self._stood < SETTLED:
            self.reason = ""
        if self.share < 1:
            linear, angular = command.linear * self.share + 0.0, command.angular * self.share + 0.0
            command = replace(command, linear=linear, angular=angular)
        self._operator_was_told &= not (command.linear or command.angular)
        self._sent = command
        return command

    def blindness(self, linear: float, now: float) -> str:
        """Return why the way that a speed leads cannot be seen, or empty."""
        for name, view in self._views.items():
            topic = self._robot.streams[name].topic
            if name in self._faults:
                return f"the obstacle guard cannot read {topic}: {self._faults[name]}"
            if now - self._heard[name] > self._oldest:
                return f"the obstacle guard has no recent reading of {topic}"
            if (view.blind_ahead or linear < 0) and (view.blind_behind or linear > 0):
                way = "ahead" if linear >= 0 else "behind"
                return f"{topic} shows nothing {way}: it may be covered, or something is too near"
        return ""

    def intrusion(self) -> complex | None:
        """Return a place in the base frame where something already touches the outline, if any."""
        places = self._places()
        return next(map(complex, places[self._outline.touches(places)]), None)

    def forget(self) -> None:
        """Start afresh, since the robot has been set down elsewhere."""
        self._forget(self._travel.now.time)

    def forget_unseen(self) -> None:
        """Forget what is out of sight, if the robot stood for it and the operator has looked."""
        if self._operator_was_told:
            for view in self._views.values():
                view.trust_last_reading()

    def _places(self) -> np.ndarray:
        """Return every obstacle, seen or remembered, in the base frame."""
        now, places = self._travel.now, [view.places for view in self._views.values()]
        return (np.concatenate(places) - now.place) / now.facing

    def _forget(self, until: float) -> None:
        """Drop all that was seen, and heed no reading from before a time."""
        self._travel, self._sent = Travel(self._base), Command()
        self._views = {name: VIEWS[self._robot.streams[name].kind]() for name in self.streams}
        self._stamps = dict.fromkeys(self.streams, until - 1e-6)
        self._heard = dict.fromkeys(self.streams, -math.inf)
        self._faults: dict[str, str] = {}
        self._operator_was_told = False

    def _follow(self, state: RobotState) -> None:
        if state.time < self._travel.now.time:
            self._forget(-math.inf)
        self._travel.update(state, self._sent.linear, self._turn_rates(self._sent)[0])

    def _obstacle(self, linear: float) -> str:
        way = "ahead" if linear > 0 else "behind" if linear < 0 else "of the turn"
        guess = "" if self._robot.footprint else " (the robot's file gives no footprint)"
        return f"something is in the way {way}{guess}"

    def _steering(self, wanted: float) -> float:
        """A car that is too fast to stop on a new arc keeps its old one, if that has more room."""
        held, (speed, _) = self._sent.steering, self._travel.momentum()
        if abs(speed) < UNSEEN_SPEED:
            return wanted
        share = self._share(Command(speed, steering=wanted))
        is_worse = share < SWERVE and share < self._share(Command(speed, steering=held))
        return held if is_worse else wanted

    def _allowed(self, command: Command) -> float:
        share = self._share(command)
        if command.linear < 0 and not any(view.sees_behind for view in self._views.values()):
            return min(share, UNSEEN_SPEED / -command.linear)
        return share

    def _share(self, command: Command) -> float:
        """Return the share of a command from which the base could still stop in time."""
        speed, turn = self._travel.momentum()
        speed = speed if speed * command.linear > 0 else 0.0  # Reversing is the hardest braking.
        if self._base.ackermann:
            turn = self._turn_rates(replace(self._sent, linear=speed))[0]
        rates = self._turn_rates(command)
        if speed and abs(rates[0] / command.linear) * speed**2 > GRIP * self._base.braking:
            widest = GRIP * self._base.braking / speed**2 * abs(command.linear)
            rates.append(math.copysign(widest, rates[0]))
        return min(self._share_on_arc(command.linear, rate, speed, turn) for rate in rates)

    def _share_on_arc(self, linear: float, angular: float, speed: float, turn: float) -> float:
        """The base goes on at `speed` and `turn` for its delay, and then follows the arc."""
        outline, base = self._outline, self._base
        reserve = max(RESERVE, base.delay)
        # Distances along the arc are those of the fastest part: on the spot, a corner.
        pace = max(abs(linear), abs(angular) * outline.reach)
        needed = pace * reserve + pace**2 / (2 * base.braking) + 2 * LEAST_ROOM
        lead, margin = abs(speed) * base.delay, outline.margin
        room = max(view.range for view in self._views.values()) - lead - margin
        room = min(needed, max(room, 2 * LEAST_ROOM))

        places = self._places()
        places = places[abs(places) < lead + room + margin]
        if len(places):
            lead_in = Arc(speed, turn, base.delay)
            room = outline.room(places, lead_in, Arc(linear / pace, angular / pace, room))
        if room == needed:
            return 1.0
        if room < LEAST_ROOM:
            return 0.0
        eased = base.braking * reserve
        return min((math.sqrt(eased**2 + 2 * base.braking * room) - eased) / pace, 1.0)

    def _turn_rates(self, command: Command) -> list[float]:
        if not self._base.ackermann:
            return [command.angular]
        wheelbases = (self._base.wheelbase,) if self._base.wheelbase else WHEELBASES
        return [command.linear * math.tan(command.steering) / each for each in wheelbases]
