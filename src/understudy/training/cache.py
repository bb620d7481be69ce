"""Episodes decoded once: a file for each episode and encoder, in a folder of the user's own.

A file is named by all that its content depends on, and appears whole or not at all. It is thus
never stale, trainings can share the folder without locks, and anyone may delete it at any time.
"""

from __future__ import annotations

import hashlib
import inspect
import os
import tempfile
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Callable, Sequence

import cv2
import numpy as np
from pydantic import TypeAdapter

from understudy.datasets.reader import Episode
from understudy.errors import UnderstudyError
from understudy.files import atomic
from understudy.messages import Snapshot
from understudy.policies.camera import Camera

MAX_BYTES = 20e9
"""Past this, the files that were used longest ago go."""
DECODING_CODE = (
    "perception/**/*.py", "policies/camera.py", "encoders/*.py", "sensors/*.py", "tasks/**/*.py", "datasets/*.py",
    "episode.py", "wire.py", "training/cache.py",
)  # fmt: skip

Encoder = Callable[[Snapshot], np.ndarray]


@dataclass(frozen=True)
class Look:
    """What training needs of a step, beside its inputs."""

    number: int
    label: str
    action: str
    cameras: dict[str, Camera]
    error: str
    """Why it could not be encoded, or empty."""


LOOKS = TypeAdapter(Sequence[Look])


class Decoder:
    """Encodes episodes, or fetches what that gave before. `read_examples` gives the arguments."""

    def __init__(
        self,
        new_encoder: Callable[[], Encoder],
        blank: np.ndarray,
        streams: Sequence[str],
        key: str | None,
    ) -> None:
        self._new_encoder, self._blank, self._streams = new_encoder, blank, streams
        self._key = key and repr((key, blank.shape, blank.dtype, [*streams], _code(new_encoder)))
        self.problem = ""
        """Why the cache could not be written, if so. Reading goes on without it."""

    def read(self, episode: Episode) -> tuple[Sequence[Look], np.ndarray]:
        """Return an episode's steps, and the inputs of each, which are blank where it has none."""
        if not self._key:
            return self._decode(episode)
        # The digest covers every message. The time is there so that later damage is reported.
        stamp = episode.path.stat().st_mtime_ns
        name = hashlib.sha256(f"{self._key} {episode.digest} {stamp}".encode()).hexdigest()
        path = folder() / f"{name}.npz"
        try:
            with path.open("rb") as file, np.load(file) as kept:
                looks, inputs = LOOKS.validate_json(kept["looks"].tobytes()), kept["inputs"]
        except Exception:  # Absent or damaged; zipfile and NumPy raise errors of many kinds.
            looks, inputs = self._decode(episode)
            self._keep(path, looks, inputs)
        with suppress(OSError):
            os.utime(path)
        return looks, inputs

    def _decode(self, episode: Episode) -> tuple[Sequence[Look], np.ndarray]:
        encode, looks = self._new_encoder(), []
        inputs = np.zeros((episode.length, *self._blank.shape), self._blank.dtype)
        for row, step in enumerate(episode.steps()):
            snapshot, cameras, problem = step.snapshot, {}, ""
            try:
                inputs[row] = encode(snapshot)
                cameras = {stream: Camera.of(snapshot[stream]) for stream in self._streams}
            except UnderstudyError as error:
                problem = str(error)
            looks.append(Look(snapshot.id.step, step.label, step.action, cameras, problem))
        return looks, inputs

    def _keep(self, path: Path, looks: Sequence[Look], inputs: np.ndarray) -> None:
        try:
            with atomic(path) as scratch, scratch.open("wb") as file:
                np.savez(file, looks=np.frombuffer(LOOKS.dump_json(looks), np.uint8), inputs=inputs)
        except OSError as error:
            self.problem = f"{path.parent}: {error.strerror}"


def folder() -> Path:
    """Return where decoded episodes are kept."""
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
    """Keep the cache within its limit. Scraps of interrupted writes age and go like the rest."""
    with suppress(OSError):  # It is read-only, or another training is at the same job.
        files, total = {path: path.stat() for path in folder().glob("*.npz*")}, 0
        for path in sorted(files, key=lambda path: -files[path].st_mtime_ns):
            total += files[path].st_size
            if total > MAX_BYTES:
                path.unlink()


def _code(new_encoder: Callable[[], Encoder]) -> str:
    """Return a digest of the code that decodes, so that nobody need remember to raise a version."""
    package = Path(__file__).parents[1]
    paths = [path for pattern in DECODING_CODE for path in sorted(package.glob(pattern))]
    digest = hashlib.sha256(f"{np.__version__} {cv2.__version__}".encode())
    for path in (*paths, Path(inspect.getfile(new_encoder))):
        digest.update(path.read_bytes())
    return digest.hexdigest()
