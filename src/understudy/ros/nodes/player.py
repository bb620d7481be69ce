"""player: feeds recorded episodes to the live nodes, in the place of the robot and the manager."""

from __future__ import annotations

import time
from typing import Any

import numpy as np
import rospy

from understudy import registry
from understudy.actions import action_space
from understudy.config import load_settings
from understudy.config.loading import at_home
from understudy.control.drivers import find_policy
from understudy.control.heartbeats import HeartbeatMonitor
from understudy.control.viewer import driven
from understudy.datasets.folder import find_episodes
from understudy.episode import Step
from understudy.errors import UnderstudyError
from understudy.messages import Choice, Heartbeat, LoopState, Proposal, Snapshot
from understudy.ros import launch
from understudy.ros.node import BEAT, Node, run
from understudy.ros.nodes.policy import start_policy_node
from understudy.ros.topics import Publisher, listen
from understudy.words import counted

STEP_PERIOD = 1.0
"""Seconds for which a named step is shown, by default."""


class Player:
    """Plays each step as a `decide` phase, and compares the answer with the recording."""

    def __init__(self, node: Node) -> None:
        self._node, self._model = node, node.param("model", "")
        if task := node.param("task", ""):
            load_settings(task)  # For its plug-ins, whose import paths no episode may hold.
        self._episodes = find_episodes([path := at_home(node.param("bag", ""))])
        if not self._episodes:
            raise UnderstudyError(f"{path} holds no episode")
        header = self._episodes[0].header
        settings, plugins = header.settings, registry.registered_paths()
        self._actions = action_space(settings)
        for episode in self._episodes:
            if self._actions.difference(action_space(episode.header.settings)):
                raise UnderstudyError(f"{path} holds episodes of several tasks; replay one of them")
        options = settings.task.action_space
        usual = 1 / options.rate if options else STEP_PERIOD
        self._period = node.param("period", usual) if node.param("period", "") else usual

        self._heartbeats = HeartbeatMonitor()
        listen("heartbeat", Heartbeat, self._heartbeats.hear)
        node.checks.append(self._end_if_a_node_gave_up)
        self._needed = [name for section in settings.task.sections for name in section.nodes]
        self._proposals = None
        if self._model:
            policy = find_policy(self._model, settings)
            self._needed.append(start_policy_node(policy))
            self._proposals = node.subscribe(f"proposal/{policy.driver}", Proposal)
        self._loop, self._snapshots = Publisher("loop", LoopState), Publisher("snapshot", Snapshot)
        launch.announce(
            launch.Launch(settings=settings, simulated=header.simulated, plugins=plugins)
        )

    def play(self) -> None:
        """Play every episode once, with a line for each step and a summary."""
        self._node.report()
        while self._heartbeats.problem(self._needed, float("inf")):
            self._node.pause()
        pairs = []
        steps = (step for episode in self._episodes for step in episode.steps())
        for turn, step in enumerate(steps):
            recorded, chosen = driven(step), self._show(step, turn)
            rospy.loginfo("step %3d  %s", step.snapshot.id.step, self._describe(step, chosen))
            if recorded and chosen:
                pairs.append((recorded, chosen))
        if pairs:
            rospy.loginfo("%s %s", self._model, self._summary(pairs))

    def _show(self, step: Step, turn: int) -> Choice | None:
        due = time.monotonic() + self._period
        self._snapshots.send(step.snapshot)
        self._loop.send(LoopState(turn, "decide", step.snapshot.id, step.driver))
        while True:
            proposal = self._proposals.latest if self._proposals else None
            answered = not self._proposals or (proposal and proposal.id == step.snapshot.id)
            left = due - time.monotonic()
            if answered and left <= 0:
                return proposal.choice if proposal else None
            self._node.pause(min(left, BEAT) if answered else BEAT)

    def _describe(self, step: Step, chosen: Choice | None) -> str:
        recorded = driven(step)
        line = f"{self._actions.describe(recorded) if recorded else step.intervention or '-':14}"
        if chosen and self._actions.continuous:
            outputs = " ".join(f"{value:+.6f}" for value in chosen.scores or chosen.values)
            return f"{line}  live: {outputs} {'' if chosen.action else chosen.reason}".rstrip()
        if chosen and recorded and chosen.action != recorded.action:
            return f"{line} DISAGREES: {chosen.action or 'no action'} ({chosen.reason})"
        return line

    def _summary(self, pairs: list[tuple[Choice, Choice]]) -> str:
        if not self._actions.continuous:
            agreed = sum(recorded.action == chosen.action for recorded, chosen in pairs)
            return f"agrees with the recording on {agreed} of {counted(len(pairs), 'step')}"
        # A clone that asks for help still has outputs, and `evaluate --on` scores those too.
        decode, target = self._actions.decode, self._actions.target
        rows = [
            (target(recorded), target(chosen if chosen.action else decode(np.array(chosen.scores))))
            for recorded, chosen in pairs
            if chosen.action or chosen.scores
        ]
        stops = sum(not chosen.action for _, chosen in pairs)
        summary = f"would stop the robot on {stops} of {counted(len(pairs), 'step')}"
        if rows:
            metrics = self._actions.metrics(*np.array(rows).swapaxes(0, 1))
            summary += (
                f"; R² {_by_axis(metrics['r2'])}; mean error {_by_axis(metrics['mean_error'])}"
            )
        return summary

    def _end_if_a_node_gave_up(self) -> None:
        if fatality := self._heartbeats.fatality():
            raise UnderstudyError(fatality)


def _by_axis(values: dict[str, Any]) -> str:
    return ", ".join(f"{axis} {'-' if it is None else f'{it:.3f}'}" for axis, it in values.items())


def play(node: Node) -> None:
    player = Player(node)
    player.play()
    while node.param("repeat", False):
        player.play()


def main() -> None:
    run("player", play, leads=True)
