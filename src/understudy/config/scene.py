"""Scene flags: the keys of a task's sections that commands and launch files can set by name."""

from __future__ import annotations

from typing import Any, Mapping

from understudy import registry
from understudy.config.loading import at_home, revise
from understudy.config.options import TaskSection
from understudy.config.task import Settings
from understudy.errors import UnderstudyError


def scene_flags() -> dict[str, str]:
    """Return the help of every flag that a registered section declares, by the flag's name."""
    helps: dict[str, list[str]] = {}
    for name in registry.names(TaskSection.group):
        for flag, text in TaskSection.named(name).flags.items():
            helps.setdefault(flag, []).append(text)
    return {flag: " ".join(texts) for flag, texts in helps.items()}


def with_scene(settings: Settings, flags: Mapping[str, str]) -> Settings:
    """Return the settings with the scene that the flags ask for. An empty flag was not given."""
    given = {flag: value for flag, value in flags.items() if value}
    sections = settings.task.sections
    known = [flag for section in sections for flag in section.flags]
    for flag in given:
        if flag not in known:
            choices = f"its scene is set by {', '.join(known)}" if known else "it has one scene"
            raise UnderstudyError(f"task {settings.task.name} takes no {flag}; {choices}")
    changes: dict[str, Any] = {}
    for section in sections:
        own = {flag: value for flag, value in given.items() if flag in section.flags}
        for flag in own.keys() & section.paths:
            own[flag] = str(at_home(own[flag]).resolve())
        if own:
            changes[section.name] = section.scene_changes(own)
    return revise(settings, changes={"task": changes}) if changes else settings
