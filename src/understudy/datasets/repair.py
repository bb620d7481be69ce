"""Recovering interrupted and damaged episodes. No original is ever deleted."""

from __future__ import annotations

import fcntl
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO, Literal

from understudy.datasets.bag_format import ContentError
from understudy.datasets.disk import (
    ACTIVE,
    BAG,
    DISCARDED,
    bags_under,
    explained,
    is_finished,
    is_unfinished,
    move,
    naming,
    stem_of,
    unused,
)
from understudy.datasets.names import locate
from understudy.datasets.reader import DamagedError, Episode, open_episode, verify
from understudy.datasets.salvage import Salvage
from understudy.datasets.writer import EpisodeWriter
from understudy.episode import EpisodeResult
from understudy.errors import UnderstudyError
from understudy.files import scratch_folder


@dataclass(frozen=True)
class Finding:
    """What repair made of one file."""

    file: Path
    status: Literal["intact", "in_use", "repaired", "no_steps", "failed"]
    episode: Path | None = None
    steps: int = 0
    damaged_steps: int = 0
    outcome: str = ""
    original: Path | None = None
    """Where the file was moved to, unchanged."""
    problem: str = ""


def files_to_check(path: Path) -> list[Path]:
    """Return the bags in a folder, or the one that `path` names."""
    with explained(path):
        path = locate(path)
        if not (path.is_dir() or is_finished(path) or is_unfinished(path)):
            raise UnderstudyError(f"{path}: not a folder, *{BAG} or *{ACTIVE}")
        return bags_under(path) if path.is_dir() else [path]


def repair_file(path: Path) -> Finding:
    """Check every message of a bag, and rebuild it if it is unfinished or damaged."""
    try:
        with explained(path), ExitStack() as held:
            file = _claim(path, held)
            if file is None:
                return Finding(path, "in_use")
            if is_finished(path):
                try:
                    whole = _verified(path)
                    return Finding(
                        path, "intact", path, whole.length, 0, whole.result.shown_outcome
                    )
                except DamagedError:
                    pass
            try:
                return _rebuild(path, Salvage(file))
            except ContentError as error:
                raise UnderstudyError(f"{path}: {error}") from None
    except UnderstudyError as error:
        return Finding(path, "failed", problem=str(error))


def _claim(path: Path, held: ExitStack) -> BinaryIO | None:
    """Open and lock a file, unless a recorder or another repair has it, or has just renamed it."""
    with naming(path.parent):
        try:
            file = held.enter_context(path.open("rb"))
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except (BlockingIOError, FileNotFoundError):
            return None
        return file


def _verified(path: Path) -> Episode:
    episode = open_episode(path)
    verify(episode)
    return episode


def _rebuild(path: Path, salvage: Salvage) -> Finding:
    """Write the survivors to a hidden folder, read them back, and only then move any file."""
    name = stem_of(path)
    with scratch_folder(path.parent) as scratch:
        rebuilt = _write(salvage, scratch)
        if rebuilt is None:
            return Finding(path, "no_steps", original=_set_aside(path, name))
        # Under the unfinished name, the original is found again if this repair is killed.
        original = path
        if is_finished(path):
            original = path.with_name(f"{name}{ACTIVE}")
            original = unused(path).with_suffix(ACTIVE) if original.exists() else original
            move(path, original)
        target = path.with_name(f"{name}{BAG}")
        if not _holds(target, rebuilt):
            target = unused(target)
            move(rebuilt.path, target)
    return Finding(
        path,
        "repaired",
        target,
        rebuilt.length,
        salvage.damaged_steps,
        rebuilt.result.shown_outcome,
        _set_aside(original, name),
    )


def _write(salvage: Salvage, folder: Path) -> Episode | None:
    if salvage.header is None:
        return None
    writer = EpisodeWriter(folder, salvage.header, crash_safe=False, opening=salvage.opening)
    try:
        length = actions = interventions = 0
        for record, sensors, message in salvage.steps():
            writer.append_messages(record.stamp, sensors, message)
            length += 1
            actions += bool(record.result and record.result.action)
            interventions += bool(record.intervention)
        if not length:
            return None
        return _verified(
            writer.finish(salvage.result or EpisodeResult("interrupted", actions, interventions))
        )
    finally:
        writer.abandon()


def _holds(path: Path, episode: Episode) -> bool:
    """Whether `path` is this episode already, as after a repair that was killed at its end."""
    try:
        return _verified(path).recorded_digest == episode.recorded_digest
    except UnderstudyError:
        return False


def _set_aside(path: Path, name: str) -> Path:
    target = unused(path.parent / DISCARDED / f"{name}.original")
    target.parent.mkdir(exist_ok=True)
    move(path, target)
    return target
