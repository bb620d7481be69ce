"""player: feeds a recorded episode to the live nodes, in the place of the robot and the manager."""

from __future__ import annotations

import time
from typing import Any

import rospy

from understudy.config.loading import at_home
from understudy.control.drivers import find_policy
from understudy.control.heartbeats import HeartbeatMonitor
from understudy.datasets.reader import open_episode
from understudy.episode import Step
from understudy.errors import UnderstudyError
from understudy.messages import Features, Heartbeat, LoopState, Proposal, Snapshot
from understudy.ros import launch
from understudy.ros.node import Node, run
from understudy.ros.nodes.policy import FEATURE_TOPICS
from understudy.ros.topics import Publisher, Subscriber, listen


def play(node: Node) -> None:
    episode, model = open_episode(at_home(node.param("bag", ""))), node.param("model", "")
    settings, crew = episode.header.settings, HeartbeatMonitor()
    driver = find_policy(model, settings).driver if model else None
    launch.announce(launch.Launch(settings=settings, simulated=episode.header.simulated))
    listen("heartbeat", Heartbeat, crew.hear)
    loop, snapshots = Publisher("loop", LoopState), Publisher("snapshot", Snapshot)
    features = [
        node.subscribe(topic, Features) for topic in FEATURE_TOPICS if settings.task.terrain
    ]
    proposals = [node.subscribe(f"proposal/{driver}", Proposal)] if driver else []
    awaited: list[Subscriber[Any]] = [*features, *proposals]
    node.report()

    while True:
        compared = agreed = 0
        for turn, step in enumerate(episode.steps()):
            due = time.monotonic() + node.param("period", 1.0)
            snapshots.send(step.snapshot)
            loop.send(LoopState(turn, "decide", step.snapshot.id, step.driver))
            while time.monotonic() < due or not all(
                inlet.latest and inlet.latest.id == step.snapshot.id for inlet in awaited
            ):
                node.pause()
                if fatality := crew.fatality():
                    raise UnderstudyError(fatality)
            proposal = proposals[0].latest if proposals else None
            rospy.loginfo("%s", _describe(step, proposal))
            if proposal and step.action:
                compared += 1
                agreed += proposal.choice.action == step.action
        if compared:
            rospy.loginfo("%s agrees with the recording on %d of %d steps", model, agreed, compared)
        if not node.param("repeat", False):
            return


def _describe(step: Step, proposal: Proposal | None) -> str:
    line = f"step {step.snapshot.id.step:3}  {step.action or step.intervention or '-':14}"
    if proposal is None or not step.action or proposal.choice.action == step.action:
        return line
    return f"{line} DISAGREES: {proposal.choice.action or 'no action'} ({proposal.choice.reason})"


def main() -> None:
    run("player", play, leads=True)
