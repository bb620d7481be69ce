"""A run's state after its last whole epoch, in one file beside the model that it will write."""

from __future__ import annotations

import hashlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch

from understudy.errors import UnderstudyError
from understudy.files import atomic
from understudy.training.learner import Job
from understudy.training.networks.trainer import Trainer

REMEDY = "pass --overwrite to start afresh"


@dataclass(frozen=True)
class Checkpoint:
    """The checkpoint of one run, whether or not it has been written yet."""

    path: Path
    run: str
    """A digest of the episodes, and of all else that the run depends on."""

    @classmethod
    def claim(cls, job: Job, *choices: object) -> Checkpoint:
        """Return a job's checkpoint, refusing to displace another run's unasked."""
        source = job.source
        digests = [episode.digest for episode in source.episodes]
        run = repr((choices, job.seed, digests, source.reserved)).encode()
        own = cls(job.out.with_name(f"{job.out.name}.checkpoint"), hashlib.sha256(run).hexdigest())
        try:
            if own.path.exists() and own._read()["run"] != own.run:
                raise UnderstudyError(
                    f"{own.path} is from an unfinished run with other episodes or options; "
                    f"repeat that command to resume it, or {REMEDY}"
                )
        except UnderstudyError:
            if not job.overwrite:
                raise
            own.path.unlink()
        return own

    def save(self, trainer: Trainer) -> None:
        """Replace the file in one step."""
        try:
            with atomic(self.path) as scratch:
                torch.save({"run": self.run, "trainer": trainer.state_dict()}, scratch)
        except RuntimeError:  # It is how torch reports a write that failed.
            raise UnderstudyError(f"cannot write {self.path}; is the disk full?") from None

    def restore(self, trainer: Trainer) -> None:
        """Put the trainer back where the file left off."""
        try:
            trainer.load_state_dict(self._read()["trainer"])
        except (KeyError, ValueError, RuntimeError):
            raise UnderstudyError(f"{self.path} does not fit this network; delete it") from None

    def _read(self) -> dict[str, Any]:
        try:
            content = torch.load(self.path, "cpu", weights_only=True)  # It runs no code.
            return {key: content[key] for key in ("run", "trainer")}
        except Exception:  # torch raises errors of many kinds on damaged bytes.
            raise UnderstudyError(f"{self.path}: a damaged checkpoint; {REMEDY}") from None
