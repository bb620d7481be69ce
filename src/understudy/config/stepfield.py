"""Settings of the simulated stepfield."""

from __future__ import annotations

from typing import Literal

from understudy.config.section import Section


class Course(Section):
    """What the simulator builds."""

    difficulty: Literal["easy", "standard", "hard"] = "standard"
    field: str | None = None
    """A table of post heights in cm, used in place of the seeded fields."""

    @property
    def name(self) -> str:
        """What results call it."""
        return self.field or self.difficulty
