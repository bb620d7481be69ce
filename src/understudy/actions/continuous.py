"""Continuous driving: each decision is a set-point that holds until the next replaces it."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any, ClassVar, Mapping, NamedTuple

import numpy as np

from understudy.actions.motions import Motion
from understudy.actions.space import ActionSpace
from understudy.config import Settings
from understudy.errors import UnderstudyError
from understudy.messages import Choice
from understudy.state import Command, RobotState

if TYPE_CHECKING:
    import gymnasium

RISE_TIME = 0.5
"""Seconds from zero to an axis's limit, unless the task gives its acceleration."""
LONGEST_TICK = 0.1
"""Seconds. A tick that comes later still changes the command only by this much time's worth."""
STANDSTILL = 0.05
"""A model's speed under this share of the limit is a stop, since a regression never gives zero."""


class AxisKind(NamedTuple):
    """What one axis of an action space stands for."""

    name: str
    unit: str
    part: str
    """The field of `Command` that it sets."""
    limit: str
    """The key of `robot.base` that bounds it."""


class Continuous(ActionSpace):
    """A speed and a turn, in that order. A choice's `action` is the space's name."""

    continuous = True
    kinds: ClassVar[tuple[AxisKind, AxisKind]]

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        options = settings.task.action_space
        assert options is not None
        if options.axes.keys() != set(self.names):
            raise UnderstudyError(
                f"an action space of type {self.name} has the axes {' and '.join(self.names)}, "
                f"not {' and '.join(options.axes)}"
            )
        self.options = options
        self.period = 1 / options.rate
        """Seconds between decisions."""
        axes = [options.axes[name] for name in self.names]
        self.low = np.array([axis.min for axis in axes])
        self.high = np.array([axis.max for axis in axes])
        self._reach = np.array([axis.reach for axis in axes])
        self._scale = np.array([axis.scale or 1.0 for axis in axes])
        self.acceleration = np.array([axis.acceleration or axis.reach / RISE_TIME for axis in axes])

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(kind.name for kind in self.kinds)

    @property
    def units(self) -> tuple[str, ...]:
        """The unit of each axis, which is empty for commands without units."""
        return tuple("" if self.options.unitless else kind.unit for kind in self.kinds)

    @property
    def meaning(self) -> dict[str, object]:
        """The task's name, rate and limits are not part of it: a velocity means the same in any."""
        units = "without units" if self.options.unitless else f"in {' and '.join(self.units)}"
        return {"actions": f"of type {self.name}", "commands": units}

    def check(self) -> None:
        base = self.settings.robot.base
        steers = any(kind.part == "steering" for kind in self.kinds)
        if steers != bool(base.ackermann):
            wanted = "ackermann" if steers else "twist or tracks"
            raise UnderstudyError(f"an action space of type {self.name} needs robot.base.{wanted}")
        for kind, reach, scale in zip(self.kinds, self._reach, self._scale):
            limit = getattr(base, kind.limit)
            known = self.options.axes[kind.name].scale or not self.options.unitless
            if known and kind.part == "steering" and (angle := reach * scale) >= math.pi / 2:
                raise UnderstudyError(
                    f"the axis {kind.name} reaches {angle:g} rad, past a right angle; "
                    f"its limits and scale are in radians ({angle:g}° is {math.radians(angle):.2g})"
                )
            if known and limit is not None and reach * scale > limit:
                raise UnderstudyError(
                    f"the axis {kind.name} reaches {reach * scale:g} {kind.unit}, "
                    f"past the base's {kind.limit} of {limit:g}"
                )

    def check_drivable(self) -> None:
        unscaled = [kind for kind in self.kinds if self.options.axes[kind.name].scale is None]
        if self.options.unitless and unscaled:
            keys = (f"action_space.axes.{kind.name}.scale (in {kind.unit})" for kind in unscaled)
            raise UnderstudyError(
                f"task {self.settings.task.name} has commands without units, so it cannot drive a "
                f"robot until its file says what a command of 1 means: give {' and '.join(keys)}"
            )

    def choice(self, action: Any, reason: str = "") -> Choice:
        """An action is a number for each axis: a sequence in their order, or a mapping by name."""
        try:
            named = isinstance(action, Mapping)
            values = np.array([action[name] for name in self.names] if named else action, float)
        except (KeyError, TypeError, ValueError):
            values = np.empty(0)
        if values.shape != (len(self.names),) or not np.isfinite(values).all():
            raise UnderstudyError(
                f"an action is the finite numbers ({', '.join(self.names)}), not {action!r:.60}"
            )
        return Choice(self.name, reason=reason, values=tuple(values.tolist()))

    def decode(self, outputs: np.ndarray, reason: str = "") -> Choice:
        values = np.clip(outputs, self.low, self.high)
        # A robot may reverse far more slowly than it drives forward.
        own_limit = np.where(values < 0, -self.low, self.high)
        slight = abs(values) <= np.minimum(STANDSTILL * self._reach, own_limit / 2)
        if slight[0]:  # Or the robot would creep, and slowly turn, where it has learnt to wait.
            values[slight] = 0
        return Choice(self.name, tuple(outputs.tolist()), reason, tuple(values.tolist()))

    def describe(self, choice: Choice) -> str:
        parts = zip(self.names, choice.values, self.units)
        return ", ".join(f"{name} {value:+.2f} {unit}".strip() for name, value, unit in parts)

    def target(self, choice: Choice) -> np.ndarray:
        return np.array(self.choice(choice.values).values, np.float32)

    def mirror(self, targets: np.ndarray) -> np.ndarray:
        return targets * np.array([1, -1], targets.dtype)

    def metrics(self, targets: np.ndarray, chosen: np.ndarray) -> dict[str, Any]:
        """R² is None for an axis that the demonstrator never moved."""
        errors = np.asarray(chosen, float) - targets
        r2: dict[str, float | None] = {}
        for name, error, values in zip(self.names, errors.T, np.asarray(targets, float).T):
            r2[name] = float(1 - np.mean(error**2) / values.var()) if np.ptp(values) else None
        return {"r2": r2, "mean_error": dict(zip(self.names, abs(errors).mean(axis=0).tolist()))}

    def gym_space(self) -> gymnasium.Space:
        import gymnasium

        return gymnasium.spaces.Box(self.low.astype(np.float32), self.high.astype(np.float32))

    def forward_speed(self, choice: Choice) -> float | None:
        return choice.values[0] if choice.values else None

    def limited(self, choice: Choice) -> Choice:
        """Return a choice's set-point within the axes' limits, or raise if it has none."""
        values = np.clip(self.choice(choice.values).values, self.low, self.high)
        return self.choice(values, choice.reason)

    def from_stick(self, ahead: float, left: float) -> Choice:
        """Return the choice of a stick that is pushed from -1 to 1. Its ends are the limits."""
        push = np.clip([ahead, left], -1, 1)
        return self.choice(push * np.where(push > 0, self.high, -self.low))

    def from_command(self, command: Command) -> Choice:
        """Return the choice that someone else's command to the base stands for."""
        return self.choice(self._values(command))

    def command(self, values: np.ndarray) -> Command:
        """Return the command to the base for a value on each axis."""
        parts: dict[str, Any] = {
            kind.part: value for kind, value in zip(self.kinds, (values * self._scale).tolist())
        }
        return Command(**parts)

    def motion(self, choice: Choice, state: RobotState, last: Command, elapsed: float) -> Motion:
        """Ramp from the last command to the set-point, and hold that until it expires."""
        self.check_drivable()
        goal, values = np.array(self.limited(choice).values), self._values(last)
        expiry, before = state.time + self.options.timeout, state.time - elapsed
        while state.time <= expiry:
            change = self.acceleration * min(state.time - before, LONGEST_TICK)
            values = np.clip(goal, values - change, values + change)
            before = state.time
            state = yield self.command(values.clip(self.low, self.high))
        raise UnderstudyError(f"no new command came within {self.options.timeout:g} s")

    def _values(self, command: Command) -> np.ndarray:
        return np.array([getattr(command, kind.part) for kind in self.kinds]) / self._scale


class Twist(Continuous):
    """Forward speed and turn rate, for a differential or tracked base."""

    name = "twist"
    kinds = (
        AxisKind("linear", "m/s", "linear", "max_linear"),
        AxisKind("angular", "rad/s", "angular", "max_angular"),
    )


class Ackermann(Continuous):
    """Forward speed and the front wheels' angle, for a car. A positive angle turns left."""

    name = "ackermann"
    kinds = (
        AxisKind("speed", "m/s", "linear", "max_linear"),
        AxisKind("steering", "rad", "steering", "max_steering"),
    )
