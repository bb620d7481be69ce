"""Finding an episode by its path, its name, or a part of its name that no other has."""

from __future__ import annotations

import logging
import os
from contextlib import suppress
from pathlib import Path
from typing import Callable

from understudy.datasets.disk import DISCARDED, is_finished, is_unfinished, stem_of
from understudy.datasets.review import identify
from understudy.errors import UnderstudyError

MAX_ENTRIES = 50_000
"""Files and folders that are searched for a name."""
MOST_LISTED = 5

log = logging.getLogger(__name__)


def locate(path: Path, discarded: bool = False) -> Path:
    """Return `path` if it exists, or else the one bag that its last part names.

    The search covers the folder that the rest of the path names, at any depth. It is among the
    `discarded` episodes, or among the others.
    """
    if path.exists():
        return path
    bags = [bag for bag in _bags_near(path) if (bag.parent.name == DISCARDED) == discarded]
    names = {bag: {stem_of(bag), _recorded_name(bag)} for bag in bags}
    wanted = stem_of(path)
    tests: list[Callable[[str], bool]] = [wanted.__eq__]
    if wanted == path.name:  # With its suffix, a name is whole: 1.bag is not run-11.bag.
        tests.append(lambda name: wanted in name)
    for matches in tests:
        found = sorted(bag for bag in bags if any(map(matches, names[bag])))
        if len(found) == 1:
            log.warning("Taking %s to mean %s", path, found[0])
            return found[0]
        if found:
            listed = ", ".join(map(str, found[:MOST_LISTED]))
            more = " and others" * (len(found) > MOST_LISTED)
            raise UnderstudyError(f"{path} could mean {len(found)} episodes: {listed}{more}")
    raise UnderstudyError(f"{path}: no such folder or episode")


def _bags_near(path: Path) -> list[Path]:
    """Unlike a data set, the folder may be a whole home, with parts that cannot be read."""
    bags: dict[Path, Path] = {}
    entries = 0
    for folder, folders, files in os.walk(path.parent, followlinks=True):
        entries += len(folders) + len(files)
        if entries > MAX_ENTRIES:
            raise UnderstudyError(
                f"{path}: no such folder or episode, and {path.parent.absolute()} has over "
                f"{MAX_ENTRIES:,} files to search for that name; put its folder before it"
            )
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        for file in (Path(folder, name) for name in files if not name.startswith(".")):
            if (is_finished(file) or is_unfinished(file)) and file.is_file():
                bags.setdefault(file.resolve(), file)
    return list(bags.values())


def _recorded_name(bag: Path) -> str:
    """Return the name in an episode's header, which a renamed bag keeps."""
    with suppress(UnderstudyError):
        return identify(bag)[1]
    return ""
