"""From commands or odometry to what the base was doing at each moment."""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from typing import Sequence

import numpy as np

from understudy.config import Settings
from understudy.importing.commands import JOY, ODOMETRY, moving
from understudy.importing.track import Track

TICK = 0.01
"""Seconds between samples of a velocity."""
TIMEOUT = 0.5
"""Seconds for which a base is taken to obey a command, if it must be guessed."""
SLOW_RATE = 1.1
"""Seconds. A command that is repeated at longer intervals comes from a key, not from a timer."""
LONG_SILENCE = 5.0
"""Seconds. The user is told of a longer one, which may be a held stick or a lost link."""
BASELINE = 0.05
"""Odometry is compared this many seconds before and after a moment."""
SLIP = 0.1
"""Sideways motion in odometry that is slower than this, in m/s, is noise or slip."""
DRIFT = 0.01
"""A smaller command, in any unit, is the drift of a stick at rest."""
FLICKER = 0.25
"""Seconds. Nobody lets go and gives a command again this quickly, time after time."""
SILENT = "the driving topic fell silent (for commands, see --hold)"
SIDEWAYS = "driving sideways, which no action of the task does"


@dataclass(frozen=True)
class Hold:
    """For how many seconds a command stands, if no other follows it."""

    seconds: float
    known: bool = False
    """Whether the base is known to have stopped then. If not, what follows is no label."""


@dataclass
class Driving:
    """The commands, or the odometry that stands in for them, during one span of a recording."""

    track: Track
    hold: Hold | None
    """None for odometry."""
    notes: list[str] = field(default_factory=list)

    @classmethod
    def of(
        cls, topic: str, msgtype: str, track: Track, odometry: Track | None, hold: float | None
    ) -> Driving:
        """Work out what the base made of a topic. `hold` is the user's word for its time-out."""
        track, notes = _finite(track), []
        if msgtype == ODOMETRY:
            return cls(track, None)
        if msgtype != JOY and (idle := _idle_zeros(track)).any():
            track = track.only(~idle)
            notes.append(
                f"Commands on {topic} alternate with zeros, as from a second publisher that is "
                f"idle. Those zeros were ignored: {idle.sum()}"
            )
        if hold is not None:
            return cls(track, Hold(hold, known=True), notes)
        measured = None if odometry is None else _measured_hold(track, _finite(odometry))
        if measured and measured.seconds < math.inf:
            notes.append(
                f"Odometry shows that the base stops {measured.seconds:.1f} s after a command, "
                "so each stands for that long; see --hold"
            )
        return cls(track, measured or _guessed_hold(track, msgtype), notes)

    def at(self, times: np.ndarray, lead: np.ndarray | float = 0.0) -> np.ndarray:
        """Return N×3 speeds, turns and sideways speeds, NaN where the recording does not tell.

        A command up to `lead` seconds after a time counts for it, if it is the nearest.
        """
        track = self.track
        if not len(track):
            return np.full((len(times), 3), np.nan)
        if self.hold is None:
            result = _differentiate(track, times)
            result[np.abs(result[:, 2]) < SLIP, 2] = 0
            return result
        rows = track.latest(times)
        age = np.where(rows < 0, np.inf, times - track.times[rows])
        rows += np.append(track.times, np.inf)[rows + 1] - times < np.minimum(age, lead)
        result = track.values[rows, :3]
        result[rows < 0] = 0
        expired = (times - track.times[rows] > self.hold.seconds) & result.any(axis=1)
        result[expired] = 0 if self.hold.known else np.nan
        return result

    def silences(self, end: float) -> np.ndarray:
        """Return the seconds of each long silence that follows a command to move."""
        waits = _waits(self.track, end) if self.hold else np.empty(0)
        return waits[waits > LONG_SILENCE]


def is_under_way(velocities: np.ndarray, settings: Settings) -> np.ndarray:
    """Return which of N×3 velocities move the robot. A car that only steers stands still."""
    axes = [0] if settings.robot.base.ackermann else [0, 1, 2]
    return (np.abs(velocities[:, axes]) > DRIFT).any(axis=1)


def _finite(track: Track) -> Track:
    return track.only(np.isfinite(track.values).all(axis=1))


def _waits(commands: Track, end: float) -> np.ndarray:
    """Return the seconds from each command to move until the next command, or `end`."""
    return np.diff(commands.times, append=end)[moving(commands)]


def _idle_zeros(commands: Track) -> np.ndarray:
    """Return which commands are zeros that come between those of a publisher that never paused."""
    idle, rows = np.zeros(len(commands), bool), np.flatnonzero(moving(commands))
    gaps, interrupted = np.diff(commands.times[rows]), np.diff(rows) > 1
    if not interrupted.any():
        return idle
    # A publisher that sends a zero of its own leaves twice its usual gap.
    brief = interrupted & (gaps <= min(1.5 * np.median(gaps), FLICKER))
    if brief.sum() >= max(5, interrupted.sum() / 2):
        for before, after in zip(rows[:-1][brief], rows[1:][brief]):
            idle[before + 1 : after] = True
    return idle


def _guessed_hold(commands: Track, msgtype: str) -> Hold:
    """Tell from a publisher's habits what its silence means.

    One that sends only on change never repeats itself, and its silence is a held stick. One that
    sends at a rate has failed if it is silent. Repeated taps of a key show that the base times out.
    """
    rows = moving(commands)[:-1]
    waits = np.diff(commands.times)[rows]
    if not len(waits):
        return Hold(math.inf)
    repeated = np.mean(~np.diff(commands.values, axis=0).any(axis=1)[rows])
    usual = float(np.median(waits))
    if usual >= TIMEOUT:
        if repeated < 0.3 or msgtype == JOY:
            return Hold(math.inf)
        by_timer = usual <= SLOW_RATE and np.median(np.abs(waits - usual)) < 0.02 * usual
        return Hold(1.5 * usual if by_timer else TIMEOUT)
    if msgtype == JOY:
        return Hold(TIMEOUT if repeated > 0.5 else math.inf)
    # A stick in motion never gives one value twice either, so only several silences tell. But a
    # teleop that never sends a zero stops the base by falling silent.
    on_change = repeated < 0.02 and np.sum(waits > TIMEOUT) > 1 and not moving(commands).all()
    return Hold(math.inf if on_change else TIMEOUT)


def _measured_hold(commands: Track, odometry: Track) -> Hold | None:
    """Return for how long the base went on moving in the commands' silences, if that shows."""
    if len(odometry) < 2 or not len(commands):
        return None
    waits = np.minimum(np.diff(commands.times, append=odometry.times[-1]), 2 * LONG_SILENCE)
    stopped, outlasted = [], []
    for row in np.flatnonzero(moving(commands) & (waits > TIMEOUT)):
        times = commands.times[row] + np.arange(0, waits[row] - BASELINE, TICK)
        speed = _speed_along(commands.values[row], _differentiate(odometry, times))
        if np.isfinite(speed).all() and speed.max() > 0.02:
            # The clocks agree only roughly, so the next command may show in the very last ticks.
            still = np.flatnonzero(speed < speed.max() / 5)
            if np.sum(still >= len(speed) - 30) < 10:
                outlasted.append(waits[row])
            elif len(under_way := np.flatnonzero(speed[: still[-1]] > speed.max() / 2)):
                # From half speed to half speed, so that the lags of starting and stopping cancel.
                stopped.append((np.ptp(under_way) + 1) * TICK)
    if stopped:
        seconds = float(np.median(stopped))
        if len(stopped) > sum(wait > seconds + TIMEOUT for wait in outlasted):
            return Hold(seconds, known=True)
    return Hold(math.inf, known=True) if outlasted and max(outlasted) > 2 * TIMEOUT else None


def _speed_along(command: Sequence[float], velocities: np.ndarray) -> np.ndarray:
    """Return the speed in a command's direction, or for a spin on the spot the turn rate."""
    axis = 0 if command[0] else 1
    return velocities[:, axis] * np.sign(command[axis])


def _differentiate(odometry: Track, times: np.ndarray) -> np.ndarray:
    """Return N×3 velocities from the poses, as some drivers leave the twist empty."""
    if not len(times):
        return np.empty((0, 3))
    first, last = odometry.latest(np.array([times[0] - BASELINE, times[-1] + BASELINE]))
    odometry = odometry.only(np.arange(max(first, 0), min(last + 2, len(odometry))))
    x, y, yaw = odometry.values.T
    before, after = (
        np.array(
            [np.interp(times + shift, odometry.times, each) for each in (x, y, np.unwrap(yaw))]
        )
        for shift in (-BASELINE, BASELINE)
    )
    (vx, vy, turning), heading = (after - before) / (2 * BASELINE), (after[2] + before[2]) / 2
    own = (vx + 1j * vy) * np.exp(-1j * heading)
    result = np.column_stack([own.real, turning, own.imag])
    rows = odometry.latest(times)
    result[(rows < 0) | (np.diff(odometry.times, append=np.inf)[rows] > TIMEOUT)] = np.nan
    return result
