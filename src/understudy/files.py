"""Writing files so that a crash leaves the old content or the new, never part of either."""

from __future__ import annotations

import os
import uuid
from contextlib import contextmanager
from pathlib import Path
from typing import Iterator

from understudy.errors import UnderstudyError

SHARE = Path(__file__).parent / "share"


def sync(path: Path) -> None:
    """Wait until a file's content, or a folder's list of names, is on the disk."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a scratch path to write, which becomes `path` if the block ends without error."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{path.name}.{uuid.uuid4().hex[:8]}.tmp")
    try:
        yield scratch
        sync(scratch)
        scratch.replace(path)
        sync(path.parent)
    finally:
        scratch.unlink(missing_ok=True)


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
