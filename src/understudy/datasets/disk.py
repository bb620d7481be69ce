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


def bags_under(folder: Path) -> list[Path]:
    """Return the finished and unfinished bags at any depth, but for discarded and hidden ones."""
    found = []
    for path in sorted(folder.iterdir()):
        if path.name.startswith(".") or path.name == DISCARDED:
            continue
        if path.is_dir():
            found += [] if path.resolve() in _at_or_above(folder) else bags_under(path)
        elif path.name.endswith((BAG, ACTIVE)):
            found.append(path)
    return found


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
