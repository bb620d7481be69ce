"""What is kept of a run: a header, its steps and a result."""

from __future__ import annotations

import uuid
from dataclasses import dataclass
from datetime import datetime

from understudy.config import Settings
from understudy.messages import ActionResult, Choice, Driver, Outcome, Proposal, Snapshot

DEMONSTRATORS = ("teleop", "expert")
DIFFICULT = "difficult"
"""The tag of a run that starts in a difficult situation."""
UNVARIED = "unvaried"
"""The tag of a run that was recorded with `--no-vary`."""
IMPORTED, SOURCE_BAG = "imported", "bag:"
"""The tag of an imported episode, and the start of a tag with the fingerprint of its bag."""


def new_episode_name() -> str:
    """Return a name that sorts by time and that no other recorder will pick."""
    return f"{datetime.now():%Y%m%d-%H%M%S-%f}"[:-3] + uuid.uuid4().hex[:5]


@dataclass(frozen=True)
class EpisodeHeader:
    """All that is known before the first step."""

    name: str
    settings: Settings
    driver: Driver
    simulated: bool
    seed: int | None = None
    tags: tuple[str, ...] = ()
    policy: str = ""
    """The model's file name, or the baseline's name, when one is running."""
    model_hash: str = ""

    @property
    def scripted(self) -> bool:
        """Whether the task's own expert drove, and not another demonstrator such as a teacher."""
        return self.driver == "expert" and self.policy in ("", "expert")


@dataclass(frozen=True)
class Step:
    """One observation, and what came of it. The last step of an episode has no action."""

    snapshot: Snapshot
    driver: Driver
    proposals: tuple[Proposal, ...] = ()
    result: ActionResult | None = None
    intervention: str = ""
    """Why the robot needed a hand at this step, if it did: repositioning, or a takeover."""

    @property
    def action(self) -> str:
        """The action that the robot began, or empty."""
        return self.result.action if self.result else ""

    @property
    def demonstration(self) -> Choice | None:
        """What a demonstrator chose here, if one did. A clone's own choices are never labels."""
        if self.driver in DEMONSTRATORS and self.result and not self.action:
            return None  # The executor refused it, so it is nothing to learn.
        for source in DEMONSTRATORS:
            for proposal in self.proposals:
                if proposal.source == source and proposal.choice.action:
                    return proposal.choice
        return None

    @property
    def label(self) -> str | tuple[float, ...]:
        """The demonstrated action's name, or a set-point's values; empty if there is neither."""
        choice = self.demonstration
        return choice.values or choice.action if choice else ""


@dataclass(frozen=True)
class EpisodeResult:
    """How an episode turned out."""

    outcome: Outcome
    steps: int
    """Actions executed."""
    interventions: int

    @property
    def success(self) -> bool:
        """Whether the robot did the task unaided."""
        return self.outcome == "success" and self.interventions == 0

    @property
    def shown_outcome(self) -> str:
        """The outcome as users read it: `assisted` for a success that needed an intervention."""
        return "assisted" if self.outcome == "success" and not self.success else self.outcome
