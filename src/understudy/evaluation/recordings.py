"""Scoring policies by how nearly they choose what a demonstrator chose, beside trivial guesses."""

from __future__ import annotations

import json
from array import array
from contextlib import suppress
from dataclasses import dataclass
from typing import IO, Any, Iterable, Iterator, Sequence

import numpy as np

from understudy.actions import ActionSpace, action_space
from understudy.config import Settings
from understudy.control.loop import Decision
from understudy.datasets.reader import Episode
from understudy.episode import Step
from understudy.errors import UnderstudyError
from understudy.evaluation.replay import Replay, Response, replay_of
from understudy.messages import Choice
from understudy.policies.baselines import Forward
from understudy.sensors.observation import Observation

NO_ACTION = -1
"""The target of a step without a named action, which agrees with no label."""


class _Targets:
    """A growing list of targets, at eight bytes a number."""

    def __init__(self, space: ActionSpace) -> None:
        self._space, self._numbers = space, array("d")

    def add(self, choice: Choice) -> None:
        """With no action the robot stands still, so no policy gains by declining a hard step."""
        none = np.zeros(len(self._space.names)) if self._space.continuous else NO_ACTION
        self._numbers.extend(np.ravel(self._space.target(choice) if choice.action else none))

    def array(self) -> np.ndarray:
        numbers = np.array(self._numbers)
        if self._space.continuous:
            return numbers.reshape(-1, len(self._space.names))
        return numbers.astype(int)


@dataclass
class _Tally:
    """One policy's responses to the labelled steps."""

    name: str
    replay: Replay
    chosen: _Targets
    novel: int = 0
    no_action: int = 0
    first_reason: str = ""

    def add(self, response: Response) -> None:
        self.chosen.add(response.choice)
        self.novel += response.novel
        if not response.choice.action:
            self.no_action += 1
            self.first_reason = self.first_reason or response.choice.reason


class Comparison:
    """Policies that are shown the same recordings, one step at a time."""

    def __init__(
        self, policies: Sequence[str], episodes: Sequence[Episode], settings: Settings
    ) -> None:
        """Load the policies, and refuse any that does not fit the episodes' actions or streams."""
        self._episodes, self._settings = episodes, settings
        self._space = space = action_space(settings)
        self._tallies = [
            _Tally(each, replay_of(each, settings), _Targets(space)) for each in policies
        ]
        for episode in episodes:
            self._begin(episode)
        self._labels, self._last_commands = _Targets(space), _Targets(space)
        self._forward: Choice | None = None

    def run(self, outputs: IO[str] | None = None) -> Iterator[Step]:
        """Yield each step once every policy has seen it. `outputs` gets a JSON line for each."""
        for episode in self._episodes:
            self._begin(episode)
            last = Choice("")
            for step in episode.steps():
                label = step.demonstration
                if label:
                    self._add_label(step, label, last)
                for tally in self._tallies:
                    response = tally.replay.respond(step.snapshot)
                    if label:
                        tally.add(response)
                    if outputs:
                        outputs.write(_line(tally.name, episode, step, response))
                last = Decision(step.driver, step.proposals).choice if step.action else Choice("")
                yield step
        self._refuse_meaningless()

    def results(self) -> list[dict[str, Any]]:
        """Return each policy's figures, once `run` has ended."""
        labels = self._labels.array()
        baselines = {
            name: self._space.metrics(labels, each) for name, each in self._guesses(labels)
        }
        baselines["last_command"]["can_drive"] = False
        return [self._result(tally, labels, baselines) for tally in self._tallies]

    def _begin(self, episode: Episode) -> None:
        for tally in self._tallies:
            tally.replay.begin(episode.header.settings)

    def _add_label(self, step: Step, label: Choice, last: Choice) -> None:
        if self._forward is None:
            self._forward = Choice("")
            with suppress(UnderstudyError):  # The task may have no action that drives forward.
                seen = Observation(step.snapshot, self._settings.robot)
                self._forward = Forward(self._settings).act(seen)
        self._labels.add(label)
        self._last_commands.add(last if step.snapshot.previous_action else Choice(""))

    def _refuse_meaningless(self) -> None:
        steps = len(self._labels.array())
        if not steps:
            raise UnderstudyError(
                f"{self._episodes[0].path.parent}: no step has a demonstrator's action to score "
                "against; a policy's own actions are never labels"
            )
        for tally in self._tallies:
            tally.replay.finish()
        if all(tally.no_action == steps for tally in self._tallies):
            first = self._tallies[0]
            raise UnderstudyError(f"{first.name} gave no action on any step: {first.first_reason}")

    def _guesses(self, labels: np.ndarray) -> Iterable[tuple[str, np.ndarray]]:
        """Yield what each baseline chooses. The constant is the best one for these very labels."""
        if self._space.continuous:
            yield "mean", np.broadcast_to(labels.mean(axis=0), labels.shape)
        else:
            yield "commonest", np.broadcast_to(np.bincount(labels).argmax(), labels.shape)
        if self._forward and self._forward.action:
            yield "forward", np.broadcast_to(self._space.target(self._forward), labels.shape)
        yield "last_command", self._last_commands.array()

    def _result(self, tally: _Tally, labels: np.ndarray, baselines: Any) -> dict[str, Any]:
        card = tally.replay.model.card if tally.replay.model else None
        reserved = set(card.training.reserved if card else ())
        learnt = set(card.training.episodes if card else ()) - reserved
        names = [episode.header.name for episode in self._episodes]
        return {
            "policy": tally.name,
            "kind": card.kind if card else None,
            "task": self._settings.task.name,
            "episodes": len(self._episodes),
            "simulated": any(episode.header.simulated for episode in self._episodes),
            "steps": len(labels),
            **self._space.metrics(labels, tally.chosen.array()),
            "no_action": tally.no_action,
            "no_action_reason": tally.first_reason or None,
            "novel": tally.novel / len(labels) if card and (card.novelty or tally.novel) else None,
            "trained_on": [name for name in names if name in learnt],
            "validated_on": [name for name in names if name in reserved],
            "baselines": baselines,
        }


def _line(policy: str, episode: Episode, step: Step, response: Response) -> str:
    choice = response.choice
    record = {
        "policy": policy,
        "episode": episode.header.name,
        "step": step.snapshot.id.step,
        "stamp": step.snapshot.stamp,
        "label": step.label or None,
        "action": choice.values or choice.action or None,
        "scores": choice.scores,
        "novel": response.novel,
    }
    return json.dumps(record) + "\n"
