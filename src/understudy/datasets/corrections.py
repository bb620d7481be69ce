"""Labels given over the head of a run's usual driver: by a takeover, DAgger or an edit.

That the run failed is no fault of theirs, and it is where a clone most needs them.
"""

from __future__ import annotations

from dataclasses import replace

from understudy.datasets.reader import Episode
from understudy.episode import DEMONSTRATORS


def has_corrections(episode: Episode) -> bool:
    """Whether any step of an episode was corrected."""
    return any(step.label for step in corrections_of(episode).outline())


def corrections_of(episode: Episode) -> Episode:
    """Return an episode with every step, but with labels only on those that were corrected."""
    if episode.header.driver not in DEMONSTRATORS:
        return episode
    return replace(episode, corrections_only=True)
