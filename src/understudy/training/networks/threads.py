"""Giving torch no more threads than there are cores free to run them."""

from __future__ import annotations

import math
import time

import psutil
import torch

INTERVAL = 0.5
"""The least seconds over which the free cores are counted."""
SLACK = 0.4
"""A core counts as free if others use no more than this share of it."""


class Threads:
    """Within its `with` block, `fit` sets torch's threads to the cores that others leave free.

    A convolution's threads spin while they wait for each other. If one of them has to share its
    core, a step costs ten times the CPU that a single thread would need.
    """

    def __init__(self) -> None:
        self._most = self._count = torch.get_num_threads()

    def __enter__(self) -> None:
        torch.set_num_threads(self._count)
        self._began, self._spare = time.monotonic(), spare_seconds()

    def __exit__(self, *_: object) -> None:
        torch.set_num_threads(self._most)

    def fit(self) -> None:
        """Count the cores that were free since the last count, if that was long enough ago."""
        now = time.monotonic()
        if now - self._began < INTERVAL:
            return
        spare = spare_seconds()
        free = math.floor((spare - self._spare) / (now - self._began) + SLACK)
        self._count = min(max(free, 1), self._most)
        torch.set_num_threads(self._count)
        self._began, self._spare = now, spare


def spare_seconds() -> float:
    """Return the CPU time so far that was this process's, or nobody's."""
    return time.process_time() + psutil.cpu_times().idle
