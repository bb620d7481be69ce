"""What every driver looks like to the loop."""

from __future__ import annotations

from typing import Protocol

from understudy.errors import UnderstudyError
from understudy.messages import Choice, Snapshot


class Policy(Protocol):
    """Chooses actions. It is shown every snapshot in order, and forgets all at step 0."""

    def choose(self, snapshot: Snapshot) -> Choice:
        """Return the action for this snapshot, or raise UnderstudyError if it cannot be read."""


def consult(policy: Policy, snapshot: Snapshot) -> Choice:
    """Return the policy's choice, or no action and the reason if it cannot read the snapshot."""
    try:
        return policy.choose(snapshot)
    except UnderstudyError as error:
        return Choice("", reason=str(error))
