"""Robots and tasks, as YAML describes them. docs/configuration.md lists every key."""

from understudy.config.loading import load_settings
from understudy.config.task import Settings

__all__ = ["Settings", "load_settings"]
