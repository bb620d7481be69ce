"""Sharing simulated episodes among joblib's workers: local processes, or a Ray cluster's."""

from __future__ import annotations

import gc
import logging
import os
import socket
import tempfile
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Callable, Iterator, Sequence, TypeVar

import cv2
import joblib

from understudy.config.course import course_changes
from understudy.config.loading import revise
from understudy.control.drivers import find_policy
from understudy.episode import new_episode_name
from understudy.errors import UnderstudyError
from understudy.sim.registry import world_for
from understudy.sim.simulation import Setup, Simulation
from understudy.sim.world import World

T = TypeVar("T")

WAVE = 8
"""Episodes for each of Ray's workers at a time, since its back end returns them all at once."""
KNOCK_TIMEOUT = 10.0
ONE_THREAD = {"LP_NUM_THREADS": "0", "ORT_INTRA_OP_NUM_THREADS": "1"}
"""For Mesa's renderer and ONNX Runtime. joblib and Ray see to BLAS themselves."""


@dataclass(frozen=True)
class Workers:
    """Who runs the episodes. It makes no difference to how they turn out."""

    jobs: int = 0
    """How many processes, or 0 for one per core. One alone is this process."""
    ray: str = ""
    """The HOST:PORT of a running Ray cluster, whose cores are then the ones meant."""

    def run(
        self, work: Callable[[Simulation, int], T], setups: Sequence[Setup], seeds: Sequence[int]
    ) -> Iterator[T]:
        """Yield `work(simulation, seed)` in order, for each setup in turn and each seed."""
        batch, calls = _Batch(work, new_episode_name(), os.getpid()), []
        for setup in setups:
            model = find_policy(setup.policy, setup.settings).model  # Fails before any work.
            # Ray's back end sends a large argument once, however many calls share it.
            files = (model.path.read_bytes() if model else b"", _field(setup)) if self.ray else ()
            calls += [joblib.delayed(batch.do)(setup, seed, *files) for seed in seeds]
        if self.ray and calls:
            return self._on_ray(calls)
        jobs = max(min(self.jobs or joblib.cpu_count(), len(calls)), 1)
        return joblib.Parallel(jobs, return_as="generator", batch_size=1)(calls)

    def _on_ray(self, calls: list[Any]) -> Iterator[Any]:
        with _cluster(self.ray) as cores:
            jobs = min(self.jobs or cores, cores, len(calls))
            # Unless they claim a core each, Ray may put all the workers on one machine.
            with joblib.parallel_config("ray", ray_remote_args={"num_cpus": 1}):
                parallel = joblib.Parallel(jobs, batch_size=1)
            with parallel:
                for first in range(0, len(calls), WAVE * jobs):
                    yield from parallel(calls[first : first + WAVE * jobs])


def _field(setup: Setup) -> bytes:
    """Return the content of the user's own stepfield, checked while it still has their name."""
    from understudy.tasks.stepfield.sim.table import read_heights  # It loads MuJoCo.

    course = setup.settings.task.course
    if not (course and course.field):
        return b""
    read_heights(Path(course.field))
    return Path(course.field).read_bytes()


@contextmanager
def _cluster(address: str) -> Iterator[int]:
    """Join a Ray cluster, and yield how many cores it has."""
    _knock(address)
    import ray
    from ray.util.joblib import register_ray

    try:
        ray.init(address, logging_level=logging.ERROR, log_to_driver=False)
    except (ConnectionError, RuntimeError, ValueError) as error:
        cause = str(error).strip().partition("\n")[0]
        raise UnderstudyError(f"cannot join a Ray cluster at {address}: {cause}") from None
    try:
        register_ray()
        cores = int(ray.cluster_resources().get("CPU", 0))
        if not cores:
            raise UnderstudyError(f"the Ray cluster at {address} has no cores yet")
        yield cores
    except ray.exceptions.RayError as error:
        cause = str(error).strip().rpartition("\n")[2]
        raise UnderstudyError(f"a worker of the Ray cluster at {address} failed: {cause}") from None
    finally:
        ray.shutdown()


def _knock(address: str) -> None:
    """Raise unless something listens at the address. Ray itself would keep trying for minutes."""
    host, _, port = address.rpartition(":")
    if not (host and "/" not in host and port.isdecimal() and int(port) < 2**16):
        raise UnderstudyError(f"--ray is the HOST:PORT of a running cluster, not {address!r}")
    try:
        socket.create_connection((host.strip("[]"), int(port)), KNOCK_TIMEOUT).close()
    except (OSError, UnicodeError) as error:
        raise UnderstudyError(f"cannot join a Ray cluster at {address}: {error}") from None


_worlds: dict[object, World] = {}
_simulations: dict[object, Simulation] = {}
"""Building either costs as much as an episode, so each process keeps its latest."""


@dataclass(frozen=True)
class _Batch:
    """One call of `Workers.run`, as a worker sees it."""

    work: Callable[[Simulation, int], Any]
    name: str
    caller: int
    """The id of the process that asked."""

    def do(self, setup: Setup, seed: int, model: bytes = b"", field: bytes = b"") -> Any:
        """Do one seed's work. A model or a field that is given stands in for the file."""
        key = self.name, repr(setup)
        if key not in _simulations:
            worker = os.getpid() != self.caller
            if worker:
                os.environ.update(ONE_THREAD)
                cv2.setNumThreads(1)
            _simulations.clear()
            with tempfile.TemporaryDirectory() as folder:
                world = self._world(setup, field, Path(folder, "field.csv"))
                if model:
                    copy = Path(folder, "model", Path(setup.policy).name)
                    copy.parent.mkdir()
                    copy.write_bytes(model)
                    setup = replace(setup, policy=str(copy))
                _simulations[key] = Simulation(setup, world=world)
            if worker:
                _spare_from_collection()
        return self.work(_simulations[key], seed)

    def _world(self, setup: Setup, field: bytes, copy: Path) -> World:
        settings = setup.settings
        key = self.name, repr(settings), setup.perturbed
        if key not in _worlds:
            while _worlds:
                _worlds.popitem()[1].close()
            if field:
                copy.write_bytes(field)
                settings = revise(settings, "", course_changes(None, copy))
            _worlds[key] = world_for(settings, setup.perturbed)
        return _worlds[key]


def _spare_from_collection() -> None:
    """Set aside all that is alive now, or joblib's workers would search it for garbage each second.

    What was set aside before is searched once more, since it holds the last simulation.
    """
    gc.unfreeze()
    gc.collect()
    gc.freeze()
