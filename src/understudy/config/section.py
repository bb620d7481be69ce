"""The base of every part of the settings."""

from __future__ import annotations

from pydantic import BaseModel, ConfigDict, ValidationError


class Section(BaseModel):
    """Frozen and strict, so that a misspelt key is an error and never a silent default."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


def describe(error: ValidationError) -> str:
    """Return a validation error's first problem as one line, unknown keys before the rest."""
    problem = min(error.errors(), key=lambda each: each["type"] != "extra_forbidden")
    where = ".".join(map(str, problem["loc"]))
    if problem["type"] == "extra_forbidden":
        return f"unknown key {where!r}"
    what = problem["msg"].replace("Value error, ", "")
    if problem["type"] != "missing" and isinstance(problem["input"], (str, int, float)):
        what += f", not {str(problem['input'])[:40]!r}"
    return f"{where}: {what}" if where else what
