"""Sharing simulated episodes among joblib's workers: local processes, or a Ray cluster's."""

from __future__ import annotations

import gc
import os
import sys
import tempfile
import threading
import time
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any, Callable, Iterator, Mapping, Sequence, TypeVar

import cv2
import joblib

from understudy import registry
from understudy.config import Settings
from understudy.control.drivers import find_policy
from understudy.episode import new_episode_name
from understudy.errors import UnderstudyError
from understudy.files import refuse_oversized
from understudy.sim.cluster import run_on_ray
from understudy.sim.simulation import Setup, Simulation

T = TypeVar("T")

MAX_SENT_BYTES = 500_000_000
"""Of one file that goes to a cluster."""
PARENT_CHECK = 0.2
"""Seconds between a local worker's checks that its command still runs."""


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
        plugins, folders = registry.registered_paths(), (*sys.path, str(Path.cwd()))
        batch, calls = _Batch(work, new_episode_name(), os.getpid(), plugins, folders), []
        for setup in setups:
            named = find_policy(setup.policy, setup.settings)  # Fails before any work.
            if named.model:
                setup = replace(setup, policy=str(named.model.path.absolute()))
            # As plain values, since a worker knows no plug-in's section until it has registered it.
            plain = {**asdict(setup), "settings": setup.settings.model_dump()}
            files = _files(setup, bool(named.model)) if self.ray else {}
            # Ray's back end sends a large argument once, however many calls share it.
            sent = (tuple(files), *files.values())
            calls += [joblib.delayed(batch.do)(plain, seed, *sent) for seed in seeds]
        if self.ray and calls:
            return run_on_ray(self.ray, self.jobs, calls)
        jobs = max(min(self.jobs or joblib.cpu_count(), len(calls)), 1)
        with joblib.parallel_config("loky", initializer=_end_with, initargs=(os.getpid(),)):
            return joblib.Parallel(jobs, return_as="generator", batch_size=1)(calls)


def _end_with(parent: int) -> None:
    """Have this worker exit once its command has gone. A killed command cannot tell it to."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(PARENT_CHECK)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


def _named_paths(settings: Settings) -> Iterator[tuple[str, str, str]]:
    """Yield the section, key and path of each file or folder that the task names."""
    for section in settings.task.sections:
        for key in section.paths:
            if path := getattr(section, key):
                yield section.name, key, str(path)


def _files(setup: Setup, has_model: bool) -> dict[str, bytes]:
    """Return the content, by path, of all that a worker needs if it shares no disk with us."""
    named = [path for _, _, path in _named_paths(setup.settings)] + [setup.policy] * has_model
    files = {}
    for path in map(Path, named):
        for file in filter(Path.is_file, path.rglob("*")) if path.is_dir() else [path]:
            refuse_oversized(file, MAX_SENT_BYTES, "file for the workers")
            files[str(file)] = file.read_bytes()
    return files


def _with_copies(setup: Setup, files: Mapping[str, bytes], folder: str) -> Setup:
    """Write each file at its own path under `folder`, and return a setup that names those."""

    def copy_of(path: str) -> Path:
        return Path(folder + os.path.abspath(path))  # noqa: PTH100  Links are not ours to follow.

    for path, content in files.items():
        copy_of(path).parent.mkdir(parents=True, exist_ok=True)
        copy_of(path).write_bytes(content)
    document = setup.settings.model_dump()
    for section, key, path in _named_paths(setup.settings):
        document["task"][section][key] = str(copy_of(path))
    policy = str(copy_of(setup.policy)) if setup.policy in files else setup.policy
    return replace(setup, settings=Settings.model_validate(document), policy=policy)


@dataclass
class _Latest:
    """A process's latest simulation, which is kept since building one costs a whole episode."""

    key: tuple[str, str] | None = None
    world_key: tuple[str, str, bool] | None = None
    simulation: Simulation | None = None
    copies: tempfile.TemporaryDirectory | None = None


_latest = _Latest()


@dataclass(frozen=True)
class _Batch:
    """One call of `Workers.run`, as a worker sees it."""

    work: Callable[[Simulation, int], Any]
    name: str
    caller: int
    """The id of the process that asked."""
    plugins: tuple[str, ...]
    folders: tuple[str, ...]
    """Where the caller finds Python modules."""

    def do(self, plain: dict[str, Any], seed: int, paths: tuple[str, ...], *contents: bytes) -> Any:
        """Do one seed's work. `contents` stand in for the files at `paths`."""
        if _latest.simulation is None or _latest.key != (self.name, repr(plain)):
            worker = os.getpid() != self.caller
            if worker:
                self._prepare_process()
            setup = Setup(**{**plain, "settings": Settings.model_validate(plain["settings"])})
            _latest.simulation = self._build(setup, dict(zip(paths, contents)))
            _latest.key = self.name, repr(plain)
            if worker:
                _spare_from_collection()
        return self.work(_latest.simulation, seed)

    def _prepare_process(self) -> None:
        # One thread each for Mesa's renderer, OpenCV and networks. joblib and Ray see to BLAS.
        os.environ["LP_NUM_THREADS"] = "0"
        cv2.setNumThreads(1)
        sys.path += [folder for folder in self.folders if folder not in sys.path]
        for path in self.plugins:
            registry.register_path(path)

    def _build(self, setup: Setup, files: Mapping[str, bytes]) -> Simulation:
        """Return a new simulation, in the latest one's world if that still serves."""
        world = _latest.simulation.world if _latest.simulation else None
        world_key = self.name, repr(setup.settings), setup.perturbed
        if world and _latest.world_key != world_key:
            world.close()
            world = None
        _latest.simulation, _latest.world_key = None, world_key
        if not files:
            return Simulation(setup, world=world)
        _latest.copies = _latest.copies or tempfile.TemporaryDirectory()
        folder = _latest.copies.name
        try:
            local = _with_copies(setup, files, folder)
            return Simulation(local, world=world, recorded=setup.settings)
        except UnderstudyError as error:  # The user knows the files by their own paths.
            raise UnderstudyError(str(error).replace(folder, "")) from None


def _spare_from_collection() -> None:
    """Set aside all that is alive now, or joblib's workers would search it for garbage each second.

    What was set aside before is searched once more, since it holds the last simulation.
    """
    gc.unfreeze()
    gc.collect()
    gc.freeze()
