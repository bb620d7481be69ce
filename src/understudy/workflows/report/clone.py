"""What the page says in words about a model."""

from __future__ import annotations

from understudy.datasets.reader import Episode
from understudy.policies.card import Card, HeldOut
from understudy.policies.model import Model

TRAINED = "The clone was trained on this"


def familiarity(episode: Episode, card: Card) -> str:
    """Return how much of an episode a model has learnt from."""
    name = episode.header.name
    if name not in card.training.episodes:
        return "New to the clone"
    held = held_out(card)
    if not (held and name in held.episodes):
        return TRAINED
    own = [each.last - each.first + 1 for each in held.stretches if each.episode == name]
    in_part = own and sum(own) < episode.result.steps
    return f"{TRAINED}, in part" if in_part else "Held out of training"


def is_seen(episode: Episode, card: Card) -> bool:
    """Whether a model learnt from any of an episode, so that agreement on it proves little."""
    return familiarity(episode, card).startswith(TRAINED)


def held_out(card: Card) -> HeldOut | None:
    """Return the steps that the stored model never learnt from."""
    held = card.training.validation
    if held is None:
        return None
    # In format 1, every model without epochs was fitted again to all its steps.
    learnt = not card.training.curves if held.learnt is None else held.learnt
    return None if learnt else held


def why_no_reason(model: Model | None) -> str:
    """Return what to say at a step that has neither a rule nor Grad-CAM."""
    if model is None:
        return "No reason was recorded. Give the report --model to see why a clone would act."
    return (
        f"This {model.card.kind} model gives no reason. Only a tree has rules, "
        "and only a convolutional network on camera images has Grad-CAM."
    )
