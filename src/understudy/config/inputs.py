"""A model's input, as its card stores it."""

from __future__ import annotations

from typing import Any

from pydantic import Field

from understudy.config.section import Section


class Input(Section):
    """The name of a registered encoder, and the options that it is given."""

    encoder: str
    options: dict[str, Any] = Field(default_factory=dict)

    def with_options(self, **changes: Any) -> Input:
        """Return this input with some options replaced."""
        return Input(encoder=self.encoder, options={**self.options, **changes})
