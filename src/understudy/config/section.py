"""The base of every part of the settings, and what is said when one is wrong."""

from __future__ import annotations

import math
import re
from typing import Any, Sequence, get_args, get_origin

from pydantic import BaseModel, ConfigDict, ValidationError, ValidationInfo, field_validator

from understudy.errors import unknown

IN_YAML_TERMS = {
    **dict.fromkeys(("dict_type", "model_type"), "Input should be `key: value` pairs"),
    "tuple_type": "Input should be a list in [brackets]",
}


class Section(BaseModel):
    """Frozen and strict, so that a misspelt key is an error and never a silent default."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    @classmethod
    def key_types(cls) -> dict[str, Any]:
        """Return the type of each key that the section may have."""
        return {key: field.annotation for key, field in cls.model_fields.items()}

    @field_validator("*", mode="before")
    @classmethod
    def _true_is_no_number(cls, value: Any, info: ValidationInfo) -> Any:
        items = value.values() if isinstance(value, dict) else value
        if bool in map(type, items if isinstance(value, (dict, list)) else [value]):
            wanted = cls.model_fields[str(info.field_name)].annotation
            if {float, int} & {wanted, *get_args(wanted)}:
                raise ValueError("Input should be a number")
        return value


def in_radians(angle: float) -> float:
    """Return an angle, unless it is so large that it must have been typed in degrees."""
    if abs(angle) > math.tau:
        raise ValueError(f"Input should be in radians ({angle:g}° is {math.radians(angle):.3g})")
    return angle


def first_problem(error: ValidationError) -> Any:
    """Return the problem to report. A misspelt key causes others, so it comes before them."""
    return min(error.errors(), key=lambda each: each["type"] != "extra_forbidden")


def describe(error: ValidationError, model: type[BaseModel] | None = None) -> str:
    """Return a validation error's first problem as one line. With `model`, it lists valid keys."""
    problem = first_problem(error)
    place, kind, given = problem["loc"], problem["type"], problem["input"]
    where = dotted(place)
    if kind == "extra_forbidden":
        keys = keys_at(model, place[:-1])
        return unknown_key(place, keys) if keys else f"unknown key {where!r}"
    what = IN_YAML_TERMS.get(kind, problem["msg"].replace("Value error, ", ""))
    if kind == "too_long":
        what = f"Input should be a list of {problem['ctx']['max_length']}, with decimal points"
    if kind != "missing" and isinstance(given, (str, int, float)):
        what += f", not {str(given)[:40]!r}"
    if kind == "float_parsing" and re.fullmatch(r"[-+]?\d*,\d+", str(given)):
        what += f"; write {given.replace(',', '.')}"
    return f"{where}: {what}" if where else what


def unknown_key(place: Sequence[Any], keys: Sequence[str]) -> str:
    """Return the line for the key at the end of `place`, which is not among `keys`."""
    within = f"{dotted(place[:-1])}: " if place[:-1] else ""
    return f"{within}{unknown('key', str(place[-1]), keys)}"


def dotted(place: Sequence[Any]) -> str:
    """Return a path of keys as `robot.base.twist`."""
    return ".".join(str(key) if str(key).isprintable() else repr(key) for key in place)


def keys_at(model: Any, place: Sequence[Any]) -> list[str]:
    """Return the keys of the section at a path in `model`; none where the user names them."""
    for key in place:
        if get_origin(model) in (dict, tuple):
            model = get_args(model)[get_origin(model) is dict]
        elif key in _key_types(model):
            model = _key_types(model)[key]
        else:
            return []
        if type(None) in get_args(model):
            model = get_args(model)[0]
    return list(_key_types(model))


def _key_types(model: Any) -> dict[str, Any]:
    return model.key_types() if hasattr(model, "key_types") else {}
