"""What a network's outputs should be, for each kind of action space."""

from __future__ import annotations

from abc import ABC, abstractmethod

import numpy as np
import torch
from torch.nn.functional import cross_entropy, smooth_l1_loss

from understudy.training.costs import soft_labels
from understudy.training.examples import Examples
from understudy.training.networks.cuda import on_device
from understudy.training.networks.recipe import Recipe

LABEL_SMOOTHING = 0.05
COMMAND_SMOOTHING = 0.07
"""Seconds: the deviation of a Gaussian that takes the flicks of the thumb out of the commands."""
NEIGHBOURS = 8
"""Steps to each side that it covers."""
NEAR = 0.1
"""Deviations within which an absolute error is rounded off, so that training can settle."""


class Objective(ABC):
    """The N×outputs that are wanted of a network, and what it costs to miss them."""

    def __init__(self, exact: np.ndarray, wanted: np.ndarray, weights: np.ndarray) -> None:
        self.exact = exact.astype(np.float32)
        """What validation compares with."""
        self.wanted = wanted.astype(np.float32)
        """What training aims at."""
        self.weights = weights.astype(np.float32)
        """How much each example counts in training."""

    @abstractmethod
    def mirror(self, wanted: np.ndarray) -> np.ndarray:
        """Return what is wanted on some examples' mirror images."""

    @abstractmethod
    def losses(self, outputs: torch.Tensor, wanted: torch.Tensor) -> torch.Tensor:
        """Return the loss on each example."""


class Classification(Objective):
    """Named steps: the cross-entropy of a softmax."""

    def __init__(self, examples: Examples, training: np.ndarray, recipe: Recipe) -> None:
        labels, count = examples.labels, len(examples.action_space.names)
        self._twins = examples.action_space.mirror(np.arange(count))
        if recipe.soft_labels:
            soft = soft_labels(examples)
            super().__init__(soft, soft, np.ones(len(labels)))
            return
        # An action's part in the loss goes with the square root of its count. The one `grasp` of an
        # episode then matters beside its many turns, yet a doubtful frame leans to the commoner.
        weights = np.bincount(labels[training], minlength=count).clip(1)[labels] ** -0.5
        exact = np.eye(count)[labels]
        smooth = exact * (1 - LABEL_SMOOTHING) + LABEL_SMOOTHING / count
        super().__init__(exact, smooth, weights / weights[training].mean())

    def mirror(self, wanted: np.ndarray) -> np.ndarray:
        return wanted[:, self._twins]

    def losses(self, outputs: torch.Tensor, wanted: torch.Tensor) -> torch.Tensor:
        return cross_entropy(outputs, wanted, reduction="none")


class Regression(Objective):
    """Continuous commands: the squared or the absolute error, in deviations of each axis."""

    def __init__(self, examples: Examples, spread: tuple[float, ...], recipe: Recipe) -> None:
        super().__init__(examples.labels, smoothed(examples), np.ones(len(examples)))
        self._space, self._spread = examples.action_space, torch.tensor(spread)
        self._robust = recipe.robust

    def mirror(self, wanted: np.ndarray) -> np.ndarray:
        return self._space.mirror(wanted)

    def losses(self, outputs: torch.Tensor, wanted: torch.Tensor) -> torch.Tensor:
        errors = (outputs - wanted) / on_device(self._spread, outputs.device)
        if self._robust:
            return smooth_l1_loss(errors, 0 * wanted, reduction="none", beta=NEAR).mean(dim=1)
        return errors.square().mean(dim=1)


def smoothed(examples: Examples) -> np.ndarray:
    """Return the commands averaged over time, within each episode. A stop stays exactly a stop."""
    labels, rows = examples.labels, np.arange(len(examples))
    # A stop, a turn on the spot and driving along are never blended.
    motion = np.where(labels[:, 0] != 0, 2, labels.any(axis=1))
    total, weights = np.zeros(labels.shape), np.zeros(len(labels))
    for offset in range(-NEIGHBOURS, NEIGHBOURS + 1):
        other = (rows + offset).clip(0, len(rows) - 1)
        alike = (examples.origins[other] == examples.origins) & (motion[other] == motion)
        apart = (examples.stamps[other] - examples.stamps) / COMMAND_SMOOTHING
        weight = np.exp(-(apart**2) / 2) * (alike & (other == rows + offset))
        total += weight[:, None] * labels[other]
        weights += weight
    return total / weights[:, None]
