"""The one place where tasks, sensors, encoders and the other plug-ins are found by name.

A plug-in is registered in one of three ways: by an entry point, by a line in config/plugins/ if
Understudy ships it, or by `package.module:Class` in the user's own YAML file or command. Episodes
and model files hold only names, so opening one never imports code of its choosing.
"""

from __future__ import annotations

import configparser
import importlib
import re
import sys
from functools import lru_cache
from pathlib import Path
from typing import Any, ClassVar, TypeVar

from understudy.errors import UnderstudyError, unknown
from understudy.files import SHARE

P = TypeVar("P", bound="Plugin")

IMPORT_PATH = re.compile(r"\w+(\.\w+)*:\w+")

_registered: dict[tuple[str, str], type[Plugin]] = {}
_imported: list[str] = []


class Plugin:
    """The base of every kind of plug-in."""

    group: ClassVar[str]
    """The kind, in the singular. Its entry points are in the group `understudy.GROUP`."""
    name: ClassVar[str]
    """What YAML files, commands, episodes and models call it."""

    @classmethod
    def named(cls: type[P], name: str) -> type[P]:
        """Return the plug-in of this kind that has a name, or raise with the choices."""
        return find(cls.group, name)


def find(group: str, name: str) -> Any:
    """Return a registered class, importing it on first use."""
    if (group, name) not in _registered:
        path = _declared(group, name)
        if path is None:
            error = unknown(group.replace("_", " "), name, names(group))
            raise UnderstudyError(f"{error} If it is a plug-in's, install or name that plug-in.")
        _registered[group, name] = _import(path)
    return _registered[group, name]


def has(group: str, name: str) -> bool:
    """Whether `find` knows a name."""
    return (group, name) in _registered or _declared(group, name) is not None


def names(group: str) -> list[str]:
    """Return every name of one kind, the shipped ones first."""
    own = [name for kind, name in _registered if kind == group]
    return list(dict.fromkeys([*_shipped().get(group, ()), *_installed().get(group, ()), *own]))


def register(plugin: type[P]) -> type[P]:
    """Make a class known in this process, under its `name`. This also works as a decorator."""
    if not (issubclass(plugin, Plugin) and hasattr(plugin, "group") and hasattr(plugin, "name")):
        raise UnderstudyError(
            f"{plugin.__name__} is no plug-in: it must extend one of Understudy's classes, such as "
            "understudy.Sensor, and have a `name`"
        )
    if has(plugin.group, plugin.name) and find(plugin.group, plugin.name) is not plugin:
        raise UnderstudyError(f"another {plugin.group} is already named {plugin.name!r}")
    _registered[plugin.group, plugin.name] = plugin
    return plugin


def register_path(path: str) -> None:
    """Register `package.module:Class`. The path must be the user's own, and never a stored one."""
    register(import_class(path))
    if path not in _imported:
        _imported.append(path)


def registered_paths() -> tuple[str, ...]:
    """Return what `register_path` was given, for other processes of the same run to repeat."""
    return tuple(_imported)


def import_class(path: str) -> type[Any]:
    """Return the class at the user's `package.module:Class`, which may be in the current folder."""
    # Only when the user names code. The folder may otherwise be a stranger's data set.
    if str(Path.cwd()) not in sys.path:
        sys.path.append(str(Path.cwd()))
    return _import(path)


def _import(path: str) -> type[Any]:
    if not IMPORT_PATH.fullmatch(path):
        raise UnderstudyError(f"{path!r} is not of the form package.module:Class")
    module, attribute = path.split(":")
    try:
        found = getattr(importlib.import_module(module), attribute, None)
    except ModuleNotFoundError as error:
        if not f"{module}.".startswith(f"{error.name}."):
            raise  # The module is there, and lacks something that it needs.
        raise UnderstudyError(
            f"{path}: there is no module {error.name}; install it, or add its folder to PYTHONPATH"
        ) from None
    if not isinstance(found, type):
        raise UnderstudyError(f"{path}: {module} has no class {attribute}")
    return found


def _declared(group: str, name: str) -> str | None:
    # The shipped ones come first, since searching the installed packages takes a while.
    return _shipped().get(group, {}).get(name) or _installed().get(group, {}).get(name)


@lru_cache(maxsize=None)
def _shipped() -> dict[str, dict[str, str]]:
    """These are files and not entry points, because a catkin workspace installs none."""
    parser = configparser.ConfigParser(delimiters=("=",))
    parser.read(sorted((SHARE / "config" / "plugins").glob("*.ini")), "utf-8")
    return {section.partition(".")[2]: dict(parser[section]) for section in parser.sections()}


@lru_cache(maxsize=None)
def _installed() -> dict[str, dict[str, str]]:
    from importlib.metadata import distributions

    found: dict[str, dict[str, str]] = {}
    for distribution in distributions():
        for entry in distribution.entry_points:
            package, _, group = entry.group.partition(".")
            if package == "understudy":
                found.setdefault(group, {})[entry.name] = entry.value
    return found
