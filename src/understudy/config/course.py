"""The stepfield options that commands and launch files share."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from understudy.config.loading import at_home
from understudy.errors import UnderstudyError


def course_changes(difficulty: str | None, field: Path | str | None) -> dict[str, Any]:
    """Return the change to the settings that `difficulty` and `field` ask for."""
    if difficulty and field:
        raise UnderstudyError("a difficulty is for the seeded fields; give that or your own field")
    if field:
        return {"task": {"course": {"field": str(at_home(field).resolve())}}}
    # The task's or the model's own field would otherwise go on standing in for the seeded ones.
    return {"task": {"course": {"difficulty": difficulty, "field": None}}} if difficulty else {}
