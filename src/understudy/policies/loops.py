"""Noticing that a clone is getting nowhere, and what to try instead.

A loop is the same action from the same place, again and again. That covers stalls, oscillation
and circling, and leaves alone one search turn, or backing out to take another line.
"""

from __future__ import annotations

import math
from collections import Counter, deque
from dataclasses import dataclass
from typing import Sequence

from understudy.config import Settings
from understudy.encoders.landmarks import Landmark
from understudy.messages import Choice, Snapshot, StepId
from understudy.perception.attitude import pose2d
from understudy.policies.policy import ask_for_help

REPEATS, MIN_STEPS = 2, 4
"""An action was taken here so many times before, beginning at least so many steps ago."""
MEMORY = 100
"""Steps remembered, beyond the task's patience."""
SUPPORT = 0.02
"""The least score that speaks for a motion. A softmax gives even the worst one a little."""
FAIR_TRIES = 3
"""The least breakouts before help is asked."""


@dataclass
class _Visit:
    pose: tuple[float, float, float]
    landmark: Landmark | None
    action: str = ""
    """What was then executed, whoever chose it."""
    breakout: str = ""
    """What was proposed in place of the clone's choice, if anything was."""


class LoopBreaker:
    """Call `observe` at every step, and then `review` if the clone has a choice."""

    def __init__(self, settings: Settings, patience: int) -> None:
        self._settings, self._actions, self._patience = settings, settings.task.actions, patience
        strides = [abs(a.linear) * a.duration for a in self._actions.values() if a.linear]
        turns = [abs(a.angular) * a.duration for a in self._actions.values() if a.angular]
        # Under half of any step, so that a step that worked always leads to another place.
        self._near, self._aligned = 0.45 * min(strides, default=1), 0.45 * min(turns, default=1)
        self._visits: deque[_Visit] = deque(maxlen=MEMORY + patience)
        self._last = StepId()

    def observe(self, snapshot: Snapshot, landmark: Landmark | None) -> None:
        """Note where the robot is. After a stop it may have been moved, so all is forgotten."""
        follows = self._last == StepId(snapshot.id.episode, snapshot.id.step - 1)
        self._last = snapshot.id
        if not follows or snapshot.previous_action not in self._actions:
            self._visits.clear()
        elif self._visits:
            self._visits[-1].action = snapshot.previous_action
        self._visits.append(_Visit(self._pose(snapshot), landmark))

    def review(self, snapshot: Snapshot, choice: Choice) -> Choice:
        """Return the choice or, if it would go on with a loop, a way out or a request for help."""
        action = self._actions[choice.action]
        if not (action.linear or action.angular or action.special):
            # It has learnt to wait, perhaps for a person, so it must not be moved on.
            return choice
        *past, now = self._visits
        here = [index for index, visit in enumerate(past) if self._same_place(visit, now)]
        again = [index for index in here if past[index].action == choice.action]
        if len(again) < REPEATS or len(past) - again[0] < MIN_STEPS:
            return choice

        cycle = [visit.action for visit in past[again[-2] : again[-1]]]
        steps, trouble = len(past) - here[0], self._name(cycle)
        tries = [index for index, visit in enumerate(past) if visit.action == visit.breakout]
        own_tries = sum(index >= here[0] for index in tries)
        if steps >= self._patience and own_tries >= FAIR_TRIES:
            why = (
                f"{trouble}; no further on after {steps} steps, with {own_tries} tries to break out"
            )
            return ask_for_help(why, choice.scores)
        if len(tries) >= max(self._patience, FAIR_TRIES):  # It drifts from loop to loop.
            why = f"{trouble}, after {len(tries)} tries to break out in {len(past)} steps"
            return ask_for_help(why, choice.scores)
        ways = self._ways_out(snapshot, choice, past)
        if not ways:
            return ask_for_help(f"{trouble}, with no other safe action", choice.scores)
        tried = Counter([*(past[index].action for index in here), *cycle])
        now.breakout = min(ways, key=tried.__getitem__)
        return Choice(now.breakout, choice.scores, f"{trouble}, so trying {now.breakout}")

    def _ways_out(self, snapshot: Snapshot, choice: Choice, past: Sequence[_Visit]) -> list[str]:
        """Return the other motions that are safe to try, best first.

        With no support from the clone, the robot only turns on the spot or backs out the way it
        came. What lies ahead may be the very thing that the clone is avoiding.
        """
        speeds = (self._actions[visit.action].linear for visit in reversed(past))
        came_forward = next(filter(None, speeds), 0) > 0
        blind = self._settings.blocked_ahead(snapshot)
        ranks = {}
        for (name, action), score in zip(self._actions.items(), choice.scores):
            moves = not action.special and (action.linear or action.angular)
            safe = score >= SUPPORT or not action.linear or (action.linear < 0 and came_forward)
            if name != choice.action and moves and safe and not (blind and action.linear > 0):
                ranks[name] = -score, bool(action.linear), abs(action.linear * action.angular)
        return sorted(ranks, key=ranks.__getitem__)

    def _same_place(self, then: _Visit, now: _Visit) -> bool:
        """Either sense will do: odometry counts on while tracks slip, and floor has no landmark."""
        turn = math.remainder(then.pose[2] - now.pose[2], math.tau)
        if abs(turn) < self._aligned and math.dist(then.pose[:2], now.pose[:2]) < self._near:
            return True
        return bool(now.landmark and then.landmark and now.landmark.matches(then.landmark))

    def _pose(self, snapshot: Snapshot) -> tuple[float, float, float]:
        if "odometry" in snapshot.readings:
            return pose2d(snapshot["odometry"].message)
        if not self._visits:
            return 0.0, 0.0, 0.0
        # With no odometry, suppose that each action did as it was told.
        (x, y, yaw), action = self._visits[-1].pose, self._actions[snapshot.previous_action]
        stride, turn = action.linear * action.duration, action.angular * action.duration
        middle = yaw + turn / 2
        return x + stride * math.cos(middle), y + stride * math.sin(middle), yaw + turn

    def _name(self, cycle: Sequence[str]) -> str:
        names = list(dict.fromkeys(cycle))
        if abs(sum(self._actions[n].angular * self._actions[n].duration for n in cycle)) > math.pi:
            return "going round in circles"
        if len(names) == 1:
            return f"stalled: {names[0]} changes nothing"
        if len(names) > 3:
            return f"dithering among {len(names)} actions"
        return f"oscillating: {', '.join(names)}"
