"""The safest way on, by value iteration over a lattice of poses in the lane."""

from __future__ import annotations

from typing import NamedTuple, Sequence

import numpy as np
from scipy import ndimage

from understudy.tasks.stepfield.forecast import Forecast
from understudy.tasks.stepfield.relief import Relief

BEHIND, AHEAD = 0.5, 0.75
"""The lattice's extent about the furthest point reached. Getting to its far end is the goal."""
SPACING = np.array([0.05, 0.03, 0.15], np.float32)
"""Between poses, in x, y and yaw."""
SHAPE = (round((BEHIND + AHEAD) / SPACING[0]) + 1, 25, 7)
SLOP = (0.5, 0.6, 0.5)
"""How far a move ends from its forecast, in spacings. It keeps the plan off knife edges."""
SWEEPS = 20
DISCOUNT, DETOUR = 0.98, 0.96
"""The share of a prospect that is left after a step straight ahead, and after any other."""
STRAY = 0.85
"""The same, for each spacing by which a move ends outside the lattice."""
DOUBT, DOUBT_SPREAD = 0.35, np.array([0.07, 0.045, 0.4], np.float32)
"""How much of the prospect of driving on a setback takes away, and over what x, y and yaw."""


class Plan(NamedTuple):
    """One row per action of the forecast."""

    prospects: np.ndarray
    """The discounted chance of getting to the goal, if this action is taken first."""
    ends: np.ndarray
    """The pose in which it should end."""


class Planner:
    """Plans afresh at every step, since no move on posts ends quite where it should."""

    def __init__(self, forecast: Forecast) -> None:
        self._forecast = forecast
        self._discounts = np.where(np.array(forecast.actions) == "forward", DISCOUNT, DETOUR)
        self._advancing = np.char.startswith(forecast.actions, "forward")
        self._offsets = np.indices(SHAPE, np.float32).reshape(3, -1).T * SPACING
        self._blurs = [
            ndimage.gaussian_filter1d(np.eye(size, dtype=np.float32), slop, axis=0, mode="nearest")
            for size, slop in zip(SHAPE, SLOP)
        ]

    def plan(
        self, relief: Relief, pose: np.ndarray, furthest: float, setbacks: Sequence[np.ndarray]
    ) -> Plan:
        """Weigh the actions at `pose`. `setbacks` are where driving on went worse than forecast."""
        middle = np.array([furthest - BEHIND, np.round(pose[1] / SPACING[1]) * SPACING[1], 0])
        corner = (middle - SPACING * [0, SHAPE[1] // 2, SHAPE[2] // 2]).astype(np.float32)
        lattice = corner + self._offsets
        fits = relief.fits(lattice)
        poses = np.vstack([lattice[fits], pose]).astype(np.float32)
        gain, ends = self._forecast(relief, poses)
        places = (ends - corner) / SPACING
        strayed = (-places[..., 0]).clip(min=0) + (abs(ends[..., 2]) + corner[2]).clip(
            min=0
        ) / SPACING[2]
        gain *= self._discounts * STRAY**strayed
        trust = np.ones(len(poses), np.float32)
        for setback in setbacks:
            trust *= 1 - DOUBT * np.exp(
                -np.square((poses - setback) / DOUBT_SPREAD).sum(axis=1) / 2
            )
        gain[:, self._advancing] *= trust[:, None]

        values = self._solve(fits, gain[:-1], places[:-1])
        onward = ndimage.map_coordinates(values, places[-1].T, order=1, mode="nearest")
        return Plan(gain[-1] * onward, ends[-1])

    def _solve(self, fits: np.ndarray, gain: np.ndarray, places: np.ndarray) -> np.ndarray:
        """Return the prospect on arriving at each pose of the lattice."""
        nearest = places.round().astype(np.intp)
        successors = np.ravel_multi_index(tuple(nearest.T), SHAPE, mode="clip")
        gain = np.ascontiguousarray(gain.T)
        # A wall turns the robot aside, so poses inside one take the value of those beside them.
        weight = self._blur(fits.astype(np.float32)) + 1e-3
        goal = fits & (self._offsets[:, 0] == self._offsets[-1, 0])
        values = np.zeros(len(fits), np.float32)
        for _ in range(SWEEPS):
            values[goal] = 1
            expected = self._blur(values) / weight
            values[fits] = (gain * expected[successors]).max(axis=0)
        return expected.reshape(SHAPE)

    def _blur(self, values: np.ndarray) -> np.ndarray:
        x, y, yaw = self._blurs
        along = (x @ values.reshape(SHAPE[0], -1)).reshape(SHAPE)
        return ((y @ along).reshape(-1, SHAPE[2]) @ yaw.T).ravel()
