"""The graph that a trained network is stored as: int8 if that decides alike, and else float32."""

from __future__ import annotations

from typing import Any

import numpy as np
from torch import nn

from understudy.policies.network import Network
from understudy.training.cards import agrees, validate
from understudy.training.examples import Examples, Reporter
from understudy.training.export import export, quantise
from understudy.training.split import Split

CHECKED_SAMPLES, CALIBRATION_SAMPLES = 32, 128
MIN_AGREEMENT = 0.99


def graph_of(
    whole: nn.Module, examples: Examples, split: Split, reporter: Reporter
) -> tuple[bytes, dict[str, Any]]:
    """Return the graph to store, and what its card is to say of that graph."""
    graph = export(whole, examples.take(spread(split.training, CHECKED_SAMPLES)))
    sees = any(values.dtype == np.uint8 for values in examples.inputs.values())
    if not len(split.held):
        if sees:
            reporter.say("Keeping float32: there are no held-out frames on which to check int8")
        return graph, {}
    chosen, facts = _choices(graph, examples, split.held), {}
    if sees:
        small = quantise(graph, examples.take(spread(split.training, CALIBRATION_SAMPLES)))
        rounded = _choices(small, examples, split.held)
        alike = agrees(examples.action_space, chosen, rounded)
        int8 = bool(alike.mean() >= MIN_AGREEMENT)
        graph, chosen = (small, rounded) if int8 else (graph, chosen)
        facts = {"int8": int8, "int8_agreement": float(alike.mean())}
        reporter.say(
            f"Keeping {'int8' if int8 else 'float32'}: int8 chose as float32 did on "
            f"{alike.sum():,} of {len(alike):,} held-out frames, and needs {MIN_AGREEMENT:.0%}"
        )
    return graph, {**facts, "validation": validate(examples, split, chosen)}


def spread(rows: np.ndarray, most: int) -> np.ndarray:
    """Return at most so many rows, evenly spaced."""
    return rows[:: len(rows) // most + 1]


def _choices(graph: bytes, examples: Examples, rows: np.ndarray) -> np.ndarray:
    """Return the targets that the robot would be given."""
    network, space = Network(graph), examples.action_space
    samples = ([values[0] for values in examples.take(row).values()] for row in rows[:, None])
    return np.array([space.target(space.decode(network.scores(*each))) for each in samples])
