"""The stepfield options that commands and launch files share."""

from __future__ import annotations

from pathlib import Path
from typing import Any


def course_changes(difficulty: str | None, field: Path | str | None) -> dict[str, Any]:
    """Return the change to the settings that `difficulty` and `field` ask for."""
    course = {"difficulty": difficulty, "field": field and str(Path(field).resolve())}
    given = {key: value for key, value in course.items() if value}
    return {"task": {"course": given}} if given else {}
