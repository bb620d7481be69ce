"""Giving torch no more threads than there are cores free to run them."""

from __future__ import annotations

import math
import os
import time

import joblib
import psutil
import torch

INTERVAL = 0.5
"""The least seconds over which the free cores are counted."""
SLACK = 0.4
"""A core counts as free if others use no more than this share of it."""


class Threads:
    """Within its `with` block, `fit` sets torch's threads to the cores that others leave free.

    A convolution's threads spin while they wait for each other. If one of them has to share its
    core, a step costs ten times the CPU that a single thread would need. The number of threads
    changes the rounding, so one that OMP_NUM_THREADS gives is kept.
    """

    def __init__(self) -> None:
        self._usual, self._pinned = torch.get_num_threads(), "OMP_NUM_THREADS" in os.environ
        self._most = min(self._usual, joblib.cpu_count())  # joblib knows a container's quota.
        self._count = self._usual if self._pinned else self._most

    def __enter__(self) -> None:
        torch.set_num_threads(self._count)
        self._began, self._spare = time.monotonic(), spare_seconds()

    def __exit__(self, *_: object) -> None:
        torch.set_num_threads(self._usual)

    def fit(self) -> None:
        """Count the cores that were free since the last count, if that was long enough ago."""
        now = time.monotonic()
        if self._pinned or now - self._began < INTERVAL:
            return
        spare = spare_seconds()
        free = math.floor((spare - self._spare) / (now - self._began) + SLACK)
        self._count = min(max(free, 1), self._most)
        torch.set_num_threads(self._count)
        self._began, self._spare = now, spare


def spare_seconds() -> float:
    """Return the time so far that was this process's, or nobody's, on the cores that it may use."""
    allowed = os.sched_getaffinity(0)
    cores = enumerate(psutil.cpu_times(percpu=True))
    return time.process_time() + sum(times.idle for core, times in cores if core in allowed)
