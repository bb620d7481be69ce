"""Episodes encoded once: a file for each episode and set of inputs, in a folder of the user's own.

A file is named by all that its content depends on, and appears whole or not at all. It is thus
never stale, trainings can share the folder without locks, and anyone may delete it at any time.
"""

from __future__ import annotations

import hashlib
import os
import shutil
import sys
import tempfile
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Iterator, Mapping, NamedTuple
from zipfile import ZipFile

import cv2
import numpy as np
from pydantic import TypeAdapter

from understudy.config import Settings
from understudy.config.inputs import Input
from understudy.datasets.reader import Episode
from understudy.encoders import encoders_for
from understudy.errors import UnderstudyError
from understudy.files import atomic
from understudy.messages import Choice
from understudy.policies.camera import Camera
from understudy.registry import Plugin
from understudy.sensors import sensor_of

MAX_BYTES = 20e9
"""Past this, the files that were used longest ago go."""
ENCODING_CODE = (
    "perception/**/*.py", "policies/camera.py", "encoders/*.py", "sensors/*.py", "tasks/**/*.py",
    "datasets/*.py", "episode.py", "wire.py", "training/cache.py",
)  # fmt: skip
NOT_ENCODED = {"task": {"mirror", "action_space", "watch", "step_limit", "train_on"}}
"""Settings that may change without the episodes being encoded again."""


class StepFacts(NamedTuple):
    """What training needs of a step, beside its inputs."""

    number: int
    stamp: float
    label: str
    """The `action` of the demonstrator's choice, or empty."""
    values: tuple[float, ...]
    acted: bool
    cameras: int
    """A place in `EncodedEpisode.cameras`."""
    error: str
    """Why it could not be encoded, or empty."""


@dataclass(frozen=True)
class EncodedEpisode:
    """An episode's steps, and each state that its cameras were in."""

    steps: list[StepFacts]
    cameras: list[tuple[Camera, ...]]


ENCODED = TypeAdapter(EncodedEpisode)


class EpisodeEncoder:
    """Encodes episodes a step at a time, or fetches what that gave before."""

    def __init__(self, inputs: Mapping[str, Input], settings: Settings) -> None:
        self._inputs, self._settings = inputs, settings
        encoders, known = encoders_for(inputs, settings), settings.robot.streams
        fields = [(name, each.dtype, each.shape) for name, each in encoders.items()]
        self.row = np.dtype(fields, align=True)
        """One step's inputs, by name."""
        streams = {name: known[name] for each in encoders.values() for name in each.streams}
        self.cameras = [name for name, stream in streams.items() if stream.is_camera]
        plugins = [*encoders.values(), *map(sensor_of, streams.values()), *settings.task.sections]
        specs = [each.input for each in encoders.values()]
        self._key = repr(
            (self.row, specs, settings.model_dump_json(exclude=NOT_ENCODED), _code(plugins))
        )
        self.problem = ""
        """Why the cache could not be written, if so. Reading goes on without it."""

    def append(self, episode: Episode, file: IO[bytes]) -> EncodedEpisode:
        """Write a `row` for every step to the end of a file."""
        # The digest covers every message. The time is there so that later damage is reported.
        stamp = episode.path.stat().st_mtime_ns
        name = hashlib.sha256(f"{self._key} {episode.digest} {stamp}".encode()).hexdigest()
        path, start = folder() / f"{name}.zip", file.tell()
        try:
            with ZipFile(path) as kept, kept.open("inputs") as inputs:
                encoded = ENCODED.validate_json(kept.read("steps"))
                shutil.copyfileobj(inputs, file)
        except Exception:  # Absent or damaged; zipfile raises errors of many kinds.
            file.truncate(file.seek(start))
            encoded = self._encode(episode, file)
            file.seek(start)
            self._keep(path, encoded, file)
            file.seek(0, os.SEEK_END)
        with suppress(OSError):
            os.utime(path)
        return encoded

    def _encode(self, episode: Episode, file: IO[bytes]) -> EncodedEpisode:
        encoders, row = encoders_for(self._inputs, self._settings), np.zeros(1, self.row)
        steps: list[StepFacts] = []
        places: dict[tuple[Camera, ...], int] = {}
        for step in episode.steps():
            snapshot, label, place, problem = step.snapshot, step.demonstration or Choice(""), 0, ""
            try:
                for name, encoder in encoders.items():
                    row[name] = encoder.encode(snapshot)
                cameras = tuple(Camera.of(snapshot[stream]) for stream in self.cameras)
                place = places.setdefault(cameras, len(places))
            except UnderstudyError as error:
                problem = str(error)
            file.write(row.tobytes())
            when = snapshot.id.step, snapshot.stamp
            steps.append(
                StepFacts(*when, label.action, label.values, bool(step.action), place, problem)
            )
        return EncodedEpisode(steps, list(places))

    def _keep(self, path: Path, encoded: EncodedEpisode, rows: IO[bytes]) -> None:
        try:
            with atomic(path) as scratch, ZipFile(scratch, "w") as kept:
                kept.writestr("steps", ENCODED.dump_json(encoded))
                with kept.open("inputs", "w", force_zip64=True) as inputs:
                    shutil.copyfileobj(rows, inputs)
        except OSError as error:
            self.problem = f"{path.parent}: {error.strerror}"


def folder() -> Path:
    """Return where encoded episodes are kept."""
    usual = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "understudy")
    return Path(os.environ.get("UNDERSTUDY_CACHE") or usual, "decoded")


def scratch_file() -> IO[bytes]:
    """Open a file with no name, beside the cache if it can be, since /tmp is often memory."""
    try:
        folder().mkdir(parents=True, exist_ok=True)
        return tempfile.TemporaryFile(dir=folder())
    except OSError:
        return tempfile.TemporaryFile()


def prune() -> None:
    """Keep the cache within its limit. Entries of every format age alike."""
    with suppress(OSError):  # It is read-only, or another training is at the same job.
        files, total = {path: path.stat() for path in folder().iterdir() if path.is_file()}, 0
        for path in sorted(files, key=lambda path: -files[path].st_mtime_ns):
            total += files[path].st_size
            if total > MAX_BYTES:
                path.unlink()


def _code(plugins: list[Plugin]) -> str:
    """Return a digest of the code that encodes, so that nobody need remember to raise a version."""
    package = Path(__file__).parents[1]
    paths = {path for pattern in ENCODING_CODE for path in package.glob(pattern)}
    paths.update(path for plugin in plugins for path in _foreign_code(type(plugin)))
    digest = hashlib.sha256(f"{np.__version__} {cv2.__version__}".encode())
    for path in sorted(paths):
        digest.update(path.read_bytes())
    return digest.hexdigest()


def _foreign_code(plugin: type[Plugin]) -> Iterator[Path]:
    """Yield the source files of the packages, other than this one, that define a plug-in."""
    for base in plugin.__mro__:
        name = base.__module__.partition(".")[0]
        if issubclass(base, Plugin) and name != "understudy":
            for place in getattr(sys.modules.get(name), "__path__", ()):
                yield from Path(place).rglob("*.py")
            if file := getattr(sys.modules.get(base.__module__), "__file__", None):
                yield Path(file)
