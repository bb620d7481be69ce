"""The one error that users are meant to read."""

from __future__ import annotations

import difflib
from typing import Iterable


class UnderstudyError(Exception):
    """Bad input or a refused request. Shown as one line, without a traceback."""


def unknown(kind: str, name: str, choices: Iterable[str]) -> UnderstudyError:
    """Return the error for a name that is not among `choices`, listing them."""
    choices = list(choices)
    close = difflib.get_close_matches(name, choices, n=1)
    hint = f" Did you mean {close[0]!r}?" if close else ""
    return UnderstudyError(
        f"unknown {kind} {name!r}; the choices are {', '.join(choices) or 'none'}.{hint}"
    )
