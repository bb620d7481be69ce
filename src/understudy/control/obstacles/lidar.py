"""Obstacles in a laser scan, where a beam with no return may mean far, near or covered."""

from __future__ import annotations

import cmath
import math

import numpy as np

from understudy.control.obstacles.outline import Outline, on_floor
from understudy.control.obstacles.travel import Moment
from understudy.control.obstacles.view import Sight, View, sector_of
from understudy.messages import Reading
from understudy.perception import laser

SECTORS = 72
MIDDLES = (np.arange(SECTORS) + 0.5) * math.tau / SECTORS
AHEAD, BEHIND = np.cos(MIDDLES) > 0.5, np.cos(MIDDLES) < -0.5
"""The sectors within 60° of each way of driving."""
COVERED = 6
"""So many lost sectors, 30° in all, are a cover and no dark patch of wall."""
SURE_SHARE, SURE_RANGE = 0.7, 6.0
"""A surface within this share of the scanner's range, and these metres, should go on returning."""
OPEN_FOR = 3.0
"""Metres of driving for which a direction with nothing in range is known to be open."""
FLICKER = 0.5
"""Seconds for which a surface may give no return before it counts as gone."""
NEAR_LIMIT = 0.02
"""Metres past `range_min`. What is that near may have come too near to be measured."""
NEIGHBOURS, SAME_SURFACE, PATCH = 3, 0.05, 0.012
"""A range is averaged with so many on each side, if they are within these metres of it along the
beam, and across it."""
SPECKS = 2
"""So many beams that are too close to measure may be dust."""
HIDDEN = 0.75
"""With this share of the beams ahead ending on or within the robot, the scanner is covered."""


class LidarView(View):
    """Tells open space from blindness by what the same direction showed before.

    A sector is lost when a surface in it stops returning, and nothing behind it was known to be
    out of range. Something then lies on the scanner, or too near it.
    """

    def __init__(self) -> None:
        super().__init__()
        self._lost_at = np.full(SECTORS, math.inf)
        self._open_at = np.full(SECTORS, -math.inf)
        """The odometer when each sector of the odometry frame last had nothing in range."""
        self._has_worked = self._is_dark = False

    def trust_last_reading(self) -> None:
        if not self._is_dark:
            super().trust_last_reading()
            self._lost_at[:] = math.inf

    def _sight(
        self, reading: Reading, earlier: np.ndarray, moment: Moment, outline: Outline
    ) -> Sight:
        beams = laser.beams(reading)
        scanner, ranges = complex(*beams.origin[:2]), _with_too_close(beams)
        met = ranges < np.inf
        distances = _smoothed(np.maximum(ranges[met], beams.range_min), beams.directions[met])
        points = beams.origin + beams.directions[met] * distances[:, None]
        own = outline.is_own(points)
        hidden = np.zeros_like(met)
        hidden[met] = own

        sectors = sector_of(on_floor(beams.directions), SECTORS)
        scanned, lit = _any_in(sectors), _any_in(sectors[met])
        before = on_floor(earlier) - scanner
        sure = abs(before) < min(SURE_SHARE * beams.range_max, SURE_RANGE)
        self._note_losses(scanned & ~lit, _any_in(sector_of(before[sure], SECTORS)), moment)
        # A driver that sends 0 or NaN for open space sends the same when it is covered.
        self._has_worked |= bool(met.any() or (ranges == np.inf).any())
        self._is_dark = not met.any()
        lost, forward = self._lost_at < math.inf, AHEAD[sectors]
        blind = not self._has_worked or (self._is_dark and lost.sum() >= COVERED)
        covered = bool(hidden[forward].sum() > HIDDEN * forward.sum())
        too_near = sectors[(ranges == -np.inf) & ~hidden]

        def is_barred(way: np.ndarray) -> bool:
            return bool(blind or lost[way].sum() >= COVERED or way[too_near].sum() > SPECKS)

        self.blind_ahead, self.blind_behind = is_barred(AHEAD) or covered, is_barred(BEHIND)
        self.sees_behind = _any_in(sectors[~hidden])[BEHIND].mean() > HIDDEN
        self.range = beams.range_max - abs(scanner)

        def replaces(old: np.ndarray, ages: np.ndarray) -> np.ndarray:
            beam, in_view = _beam_towards(old, reading, beams)
            measurable = abs(on_floor(old) - scanner) > beams.range_min + NEAR_LIMIT
            gone = ~met[beam] & measurable & (ages > FLICKER)
            return in_view & (gone | (met & ~hidden)[beam])

        return Sight(points[~own], replaces)

    def _note_losses(self, dark: np.ndarray, expected: np.ndarray, moment: Moment) -> None:
        turned = round(cmath.phase(moment.facing) / math.tau * SECTORS)
        fixed = (np.arange(SECTORS) + turned) % SECTORS
        is_open = self._open_at[fixed] > moment.odometer - OPEN_FOR
        lost_at = np.where(dark, self._lost_at, math.inf)
        vanished = dark & expected & (lost_at == math.inf)
        # What mostly stood before open space has been taken away.
        if (vanished & is_open).sum() < (vanished & ~is_open).sum():
            lost_at[vanished & ~is_open] = moment.time
        if not (self.blind_ahead or self.blind_behind):
            lost_at[lost_at < moment.time - FLICKER] = math.inf
        self._lost_at = lost_at
        self._open_at[fixed[dark & (lost_at == math.inf)]] = moment.odometer


def _any_in(sectors: np.ndarray) -> np.ndarray:
    return np.bincount(sectors, minlength=SECTORS) > 0


def _smoothed(distances: np.ndarray, directions: np.ndarray) -> np.ndarray:
    """Average out noise, or the nearest of many returns would close every narrow gap."""
    places, sums, counts = on_floor(directions), distances.astype(float), np.ones(len(distances))
    for apart in range(1, NEIGHBOURS + 1):
        first, second = distances[:-apart], distances[apart:]
        across = abs(places[:-apart] - places[apart:]) * first
        same = (abs(first - second) < SAME_SURFACE) & (across < PATCH)
        sums[:-apart] += same * second
        sums[apart:] += same * first
        counts[:-apart] += same
        counts[apart:] += same
    return sums / counts


def _with_too_close(beams: laser.Beams) -> np.ndarray:
    """Return the ranges, with -inf for each gap whose two edges lie at the scanner's near limit."""
    ranges, returned = beams.ranges, np.flatnonzero(beams.returned)
    near = ranges[returned] < beams.range_min + NEAR_LIMIT
    if not near.any():
        return ranges
    # Round the ends of the array too, since many scanners begin dead ahead.
    after = np.searchsorted(returned, np.arange(len(ranges)))
    widths = (returned[after % len(returned)] - returned[after - 1] - 1) % len(ranges)
    between = near[after % len(returned)] & near[after - 1] & (widths * beams.step < math.pi)
    return np.where(between & beams.no_return, -np.inf, ranges)


def _beam_towards(
    points: np.ndarray, reading: Reading, beams: laser.Beams
) -> tuple[np.ndarray, np.ndarray]:
    """Return the beam that is nearest to each of N×3 points, and whether it is in view at all."""
    scan, count = reading.message, len(beams.ranges)
    angles = np.angle(on_floor((points - beams.origin) @ reading.pose[:3, :3]))
    swept = (angles - scan.angle_min) * math.copysign(1, scan.angle_increment) + beams.step / 2
    beam = (swept % math.tau / beams.step).astype(int)
    return np.minimum(beam, count - 1), beam <= count
