"""Writing files so that a crash leaves the old content or the new, never part of either."""

from __future__ import annotations

import fcntl
import os
import shutil
import uuid
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Iterator

from understudy.errors import UnderstudyError

SHARE = Path(__file__).parent / "share"
SCRATCH = ".understudy-{}.tmp"


def sync(path: Path) -> None:
    """Wait until a file's content, or a folder's list of names, is on the disk."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


@contextmanager
def scratch_folder(parent: Path) -> Iterator[Path]:
    """Yield an empty hidden folder in `parent`, which is removed afterwards.

    It is locked meanwhile. Those that killed commands left are unlocked, and are removed first.
    """
    parent.mkdir(parents=True, exist_ok=True)
    clear_scratch(parent)
    while True:
        folder = parent / SCRATCH.format(uuid.uuid4().hex)
        folder.mkdir()
        with ExitStack() as held:
            if _lock(folder, held):  # or else another command has taken it for a leftover
                held.callback(shutil.rmtree, folder, ignore_errors=True)
                # A folder within, since its user may want to lock it, as an EpisodeWriter does.
                (folder / "work").mkdir()
                yield folder / "work"
                return


def clear_scratch(parent: Path) -> None:
    """Remove the scratch folders in `parent` that no running command holds."""
    for folder in parent.glob(SCRATCH.format("[0-9a-f]" * 32)):
        with suppress(PermissionError), ExitStack() as held:
            if _lock(folder, held):
                shutil.rmtree(folder, ignore_errors=True)


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a scratch path to write, which becomes `path` if the block ends without error."""
    with scratch_folder(path.parent) as folder:
        scratch = folder / path.name
        yield scratch
        sync(scratch)
        scratch.replace(path)
        sync(path.parent)


def refuse_existing(path: Path, overwrite: bool) -> None:
    """Raise if writing `path` would replace something that the user did not offer up."""
    if path.is_dir():
        raise UnderstudyError(f"{path} is a folder; name a file")
    if path.name.lower().endswith((".bag", ".bag.active")):
        raise UnderstudyError(f"{path}: only a recording may have that name; choose another")
    if path.exists() and not overwrite:
        raise UnderstudyError(f"{path} already exists; choose another name or pass --overwrite")


def refuse_oversized(path: Path, limit: int, kind: str) -> None:
    """Raise unless `path` is a file of at most `limit` bytes."""
    if not path.is_file():
        raise UnderstudyError(f"{path}: no such {kind}")
    size = path.stat().st_size
    if size > limit:
        raise UnderstudyError(
            f"{path}: {size / 1e6:.1f} MB is past the limit of {limit / 1e6:g} MB for a {kind}"
        )


def _lock(folder: Path, held: ExitStack) -> bool:
    """Lock a folder until `held` closes, unless it is locked or gone."""
    try:
        descriptor = os.open(folder, os.O_RDONLY)
        held.callback(os.close, descriptor)
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except (BlockingIOError, FileNotFoundError):
        return False
    return folder.exists()
