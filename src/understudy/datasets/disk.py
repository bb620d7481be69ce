"""The names and locks by which several processes share a folder of episodes.

Locks are flocks, which the kernel drops when their holder dies, so none is ever stale.
"""

from __future__ import annotations

import fcntl
import itertools
import os
from contextlib import contextmanager
from pathlib import Path
from typing import Iterator

from understudy.errors import UnderstudyError
from understudy.files import sync

BAG = ".bag"
ACTIVE = ".bag.active"
DISCARDED = "discarded"


@contextmanager
def naming(folder: Path) -> Iterator[None]:
    """Hold the right to create and rename files in `folder`. Hold it briefly: recorders wait."""
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)


def is_live(path: Path) -> bool:
    """Whether a recorder is writing `path`, or has finished it since it was listed."""
    try:
        with naming(path.parent), path.open("rb") as file:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except (BlockingIOError, FileNotFoundError):
        return True
    return False


def move(source: Path, target: Path) -> None:
    """Rename durably, and never onto another file. Hard links would do, but exFAT has none."""
    with naming(target.parent):
        if os.path.lexists(target):
            raise UnderstudyError(f"{target} already exists, so {source} stays where it is")
        source.rename(target)
    for folder in {target.parent, source.parent}:
        sync(folder)


def unused(path: Path) -> Path:
    """Return `path`, or if that is taken, the like with a number before its suffix."""
    numbered = (path.with_name(f"{path.stem}-{n}{path.suffix}") for n in itertools.count(2))
    return next(each for each in itertools.chain([path], numbered) if not os.path.lexists(each))


def is_finished(path: Path) -> bool:
    """Whether a file is named as a finished bag. A memory stick may have made that RUN.BAG."""
    return path.name.lower().endswith(BAG)


def is_unfinished(path: Path) -> bool:
    """Whether a file is named as a bag that is being recorded, or was."""
    return path.name.lower().endswith(ACTIVE)


def stem_of(path: Path) -> str:
    """Return a file's name without the suffix of a finished or unfinished bag."""
    suffix = BAG if is_finished(path) else ACTIVE if is_unfinished(path) else ""
    return path.name[: len(path.name) - len(suffix)]


def files_under(folder: Path) -> Iterator[Path]:
    """Yield the files at any depth, but for discarded and hidden ones."""
    for path in sorted(folder.iterdir()):
        if path.name.startswith(".") or path.name.lower() == DISCARDED:
            continue
        if not path.is_dir():
            yield path
        elif path.resolve() not in _at_or_above(folder):
            yield from files_under(path)


def bags_under(folder: Path) -> list[Path]:
    """Return the finished and unfinished bags among `files_under`."""
    return [path for path in files_under(folder) if is_finished(path) or is_unfinished(path)]


@contextmanager
def explained(subject: object) -> Iterator[None]:
    """Turn the system's refusal into one line about `subject`."""
    try:
        yield
    except OSError as error:
        raise UnderstudyError(f"{subject}: {error.strerror or error}") from None


def _at_or_above(folder: Path) -> set[Path]:
    """Return the folders that a link inside `folder` would lead round in a circle to."""
    return {each.resolve() for each in (folder, *folder.absolute().parents)}
