"""How episodes went, in words for the operator."""

from __future__ import annotations

from typing import Sequence

from understudy.episode import EpisodeResult
from understudy.words import counted


def outcome_name(result: EpisodeResult) -> str:
    """Return how a run ended, in words that keep "success" for an unaided one."""
    return "finished with help" if _was_helped(result) else result.outcome.replace("_", " ")


def describe_episode(result: EpisodeResult) -> str:
    """Return such as "finished with help, after 53 steps and 1 intervention"."""
    steps, helps = counted(result.steps, "step"), counted(result.interventions, "intervention")
    return f"{outcome_name(result)}, after {steps} and {helps}"


def describe_run(results: Sequence[EpisodeResult]) -> str:
    """Return how many episodes succeeded, with those that needed help counted apart."""
    unaided, helped = sum(each.success for each in results), sum(map(_was_helped, results))
    line = f"{unaided} of {counted(len(results), 'episode')} succeeded"
    if helped:
        line += f", and {helped} finished with help"
    return f"{line}; {counted(sum(each.interventions for each in results), 'intervention')} in all"


def _was_helped(result: EpisodeResult) -> bool:
    return result.shown_outcome == "assisted"
