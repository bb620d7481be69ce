"""What `understudy train` needs to know of any kind of model."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

from pydantic import ValidationError

from understudy import registry
from understudy.config.section import Section, describe, first_problem
from understudy.datasets.disk import naming, unused
from understudy.errors import UnderstudyError, unknown
from understudy.files import scratch_folder, sync
from understudy.training.examples import Demonstrations, Reporter


@dataclass(frozen=True)
class Job:
    """One request for a model."""

    source: Demonstrations
    out: Path
    reporter: Reporter
    seed: int = 0
    overwrite: bool = False

    def save(self, content: bytes, out: Path | None = None) -> Path:
        """Write a file in one step, under a numbered name if its own was taken during training."""
        wanted = out or self.out
        with scratch_folder(wanted.parent) as folder:
            scratch = folder / wanted.name
            scratch.write_bytes(content)
            sync(scratch)
            with naming(wanted.parent):
                path = scratch.replace(wanted if self.overwrite else unused(wanted))
        sync(wanted.parent)
        if path != wanted:
            self.reporter.say(
                f"{wanted} appeared during training and is left alone; this one is {path}"
            )
        return path


class LearnerOptions(Section):
    """The options that every kind of model has. Each is named as its command-line flag is."""

    input: tuple[str, ...] = ()
    """Inputs of the task, or streams of its robot. With none, the model takes its usual ones."""
    mirror: bool | None = None
    """Whether to learn each step's mirror image too. By default, the task decides."""

    @classmethod
    def names(cls) -> list[str]:
        """Return the name of every option."""
        return [field.alias or name for name, field in cls.model_fields.items()]


class Learner(registry.Plugin, ABC):
    """One kind of model: a value of `--model`."""

    group: ClassVar[str] = "learner"
    Options: ClassVar[type[LearnerOptions]] = LearnerOptions
    suffix: ClassVar[str] = ".onnx"
    distributed: ClassVar[bool] = False
    """Whether it can train in the several processes of `torchrun`."""

    def __init__(self, /, **options: Any) -> None:
        try:
            self.options: Any = self.Options(**options)
        except ValidationError as error:
            raise self._refusal(error) from None

    @abstractmethod
    def train(self, job: Job) -> Path:
        """Train a model, write it with `job.save`, and return its path."""

    def _refusal(self, error: ValidationError) -> UnderstudyError:
        problem = first_problem(error)
        if not problem["loc"]:
            return UnderstudyError(describe(error))
        key = str(problem["loc"][0])
        flag = f"--{key.replace('_', '-')}"
        if problem["type"] != "extra_forbidden":
            return UnderstudyError(f"{flag}: {describe(error).partition(': ')[2]}")
        kinds = registry.names(self.group)
        takers = [kind for kind in kinds if key in Learner.named(kind).Options.names()]
        if not takers:
            return unknown(f"option of --model {self.name}", key, self.Options.names())
        return UnderstudyError(f"{flag} is for --model {' or '.join(takers)}, not for {self.name}")


def learner_for(kind: str, /, **options: Any) -> Learner:
    """Return a registered learner, or the user's own if `kind` is `package.module:Class`."""
    if registry.IMPORT_PATH.fullmatch(kind):
        registry.register_path(kind)
        kind = registry.import_class(kind).name
    if not registry.has(Learner.group, kind):
        raise unknown("model", kind, registry.names(Learner.group))
    return Learner.named(kind)(**options)
