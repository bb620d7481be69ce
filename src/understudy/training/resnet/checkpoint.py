"""A run's state after its last whole epoch, in one safetensors file."""

from __future__ import annotations

import hashlib
from dataclasses import dataclass
from pathlib import Path

from safetensors import SafetensorError, safe_open
from safetensors.torch import load_file, save_file

from understudy.config.section import Section
from understudy.errors import UnderstudyError
from understudy.files import atomic
from understudy.policies.card import Epoch
from understudy.training.examples import Demonstrations
from understudy.training.resnet.recipe import Recipe
from understudy.training.resnet.trainer import Trainer

REMEDY = "pass --overwrite to start afresh"


class _Notes(Section):
    run: str
    curves: list[Epoch]


@dataclass(frozen=True)
class Checkpoint:
    """The checkpoint of one run, whether or not it has been written yet."""

    path: Path
    run: str
    """A digest of the options, the number of processes and the episodes."""

    @classmethod
    def claim(
        cls, out: Path, source: Demonstrations, recipe: Recipe, overwrite: bool, processes: int = 1
    ) -> Checkpoint:
        """Return the checkpoint beside `out`, refusing to displace another run's unasked."""
        digests = [episode.digest for episode in source.episodes]
        run = repr((recipe, processes, source.settings.task.mirror, digests))
        own = cls(out.with_name(f"{out.name}.checkpoint"), hashlib.sha256(run.encode()).hexdigest())
        try:
            if own.path.exists() and own._notes().run != own.run:
                raise UnderstudyError(
                    f"{own.path} is from an unfinished run with other episodes or options; "
                    f"repeat that command to resume it, or {REMEDY}"
                )
        except UnderstudyError:
            if not overwrite:
                raise
            own.path.unlink()
        return own

    def save(self, trainer: Trainer) -> None:
        """Replace the file in one step."""
        notes = _Notes(run=self.run, curves=trainer.curves).model_dump_json()
        try:
            with atomic(self.path) as scratch:
                save_file(trainer.state(), scratch, {"notes": notes})
        except SafetensorError as error:
            raise UnderstudyError(f"cannot write {self.path}: {error}") from None

    def restore(self, trainer: Trainer) -> None:
        """Put the trainer back where the file left off."""
        try:
            trainer.restore(load_file(self.path), self._notes().curves)
        except (SafetensorError, KeyError, RuntimeError):
            raise UnderstudyError(f"{self.path} does not fit this network; delete it") from None

    def _notes(self) -> _Notes:
        try:
            with safe_open(self.path, "pt") as file:
                return _Notes.model_validate_json((file.metadata() or {}).get("notes", ""))
        except (SafetensorError, ValueError):
            raise UnderstudyError(f"{self.path}: a damaged checkpoint; {REMEDY}") from None
