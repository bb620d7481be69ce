"""Settings of the pick tasks."""

from __future__ import annotations

from understudy.config.section import Section


class Pick(Section):
    """The block, the expert's thresholds and the resets."""
