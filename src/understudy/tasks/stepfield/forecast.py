"""What each action would do on a given piece of ground.

The weights come from scripts/fit_stepfield_expert.py, and hold only for the simulated CASTER with
the shipped actions.
"""

from __future__ import annotations

import json
from pathlib import Path

import numpy as np

from understudy.tasks.stepfield.relief import ALONG, REACH, TRACKS, Relief

WEIGHTS = Path(__file__).with_name("forecast.json")
MOVE_SCALE = np.array([0.1, 0.1, 0.3], np.float32)
"""The network's units of distance ahead, distance to the left and turn."""
SLOPES = np.linspace(-1, 1, 7, dtype=np.float32) * np.float32((ALONG[1] - ALONG[0]) / REACH)
BRIDGE = 4
"""A track spans the ground between posts up to this many of a footprint's rows to either side."""


def network_inputs(footprints: np.ndarray) -> np.ndarray:
    """Return a row per footprint: itself, where the tracks would lie, and how the belly clears."""
    ground = np.ascontiguousarray(footprints.T)
    rows = len(ALONG) - 2 * BRIDGE
    # A taut track is the upper hull of its posts: the lowest of the lines that clear them all.
    tracks, lines = ground[TRACKS], np.full(1, -np.inf, np.float32)
    for offset in range(-BRIDGE, BRIDGE + 1):
        posts = tracks[:, BRIDGE + offset :][:, :rows]
        lines = np.maximum(lines, posts - offset * SLOPES[:, None, None, None])
    right, left = lines.min(axis=0)
    across = np.array([0.25, 0.5, 0.75], np.float32)[:, None, None]
    fouling = (ground[2:5, BRIDGE:-BRIDGE] - right - across * (left - right)).max(axis=0)
    return np.vstack([*ground, right, left, 3 * fouling.clip(min=-0.1)]).T


class Forecast:
    """A small fully connected network."""

    def __init__(self) -> None:
        document = json.loads(WEIGHTS.read_text())
        self.actions: tuple[str, ...] = tuple(document["actions"])
        self._layers = [
            (
                np.array(layer["weights"], np.float32) / document["scale"],
                np.array(layer["bias"], np.float32),
            )
            for layer in document["layers"]
        ]

    def __call__(self, relief: Relief, poses: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return each action's chance of going well, N×A, and the pose it then ends in, N×A×3."""
        values = network_inputs(relief.footprints(poses))
        for weights, bias in self._layers[:-1]:
            values = np.maximum(values @ weights + bias, 0)
        weights, bias = self._layers[-1]
        values = (values @ weights + bias).reshape(len(poses), len(self.actions), 4)
        ahead, aside, turn = np.moveaxis(values[..., 1:] * MOVE_SCALE, -1, 0)
        x, y, yaw = poses.T[..., None]
        cos, sin = np.cos(yaw), np.sin(yaw)
        ends = x + cos * ahead - sin * aside, y + sin * ahead + cos * aside, yaw + turn
        return (1 - np.tanh(values[..., 0] / 2)) / 2, np.stack(ends, axis=-1)
