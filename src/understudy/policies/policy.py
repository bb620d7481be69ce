"""What every driver looks like to the loop."""

from __future__ import annotations

from typing import Protocol

from understudy.errors import UnderstudyError
from understudy.messages import Choice, Snapshot

HELP = "the clone needs help: "
"""How the reason for a request for help begins, in a choice and in the stop that it causes."""


class Policy(Protocol):
    """Chooses actions. It is shown every snapshot in order, and forgets all at step 0."""

    def choose(self, snapshot: Snapshot) -> Choice:
        """Return the action for this snapshot, or raise UnderstudyError if it cannot be read."""


def ask_for_help(why: str, scores: tuple[float, ...] = ()) -> Choice:
    """Return the choice that stops the robot until the operator has had a look."""
    return Choice("", scores, HELP + why)


def is_request_for_help(reason: str) -> bool:
    """Whether a choice's reason, or a stop's, came from `ask_for_help`."""
    return reason.startswith(HELP)


def consult(policy: Policy, snapshot: Snapshot) -> Choice:
    """Return the policy's choice, or no action and the reason if it cannot read the snapshot."""
    try:
        return policy.choose(snapshot)
    except UnderstudyError as error:
        return Choice("", reason=str(error))
