"""tree_policy, resnet_policy and scripted_expert: one proposal for each step."""

from __future__ import annotations

from typing import Sequence

from understudy.errors import UnderstudyError
from understudy.messages import Choice, Features, LoopState, Proposal, Snapshot
from understudy.policies.model import Model
from understudy.policies.policy import consult
from understudy.ros import launch
from understudy.ros.node import Node, run
from understudy.ros.topics import Outlet
from understudy.tasks.drivers import find_pilot

FEATURE_TOPICS = ("features/terrain", "features/stuck")


def propose(node: Node) -> None:
    pilot = find_pilot(node.param("model", "expert"), launch.receive(node).settings)
    tree = pilot.model if pilot.model and pilot.model.uses_terrain else None
    inlets = [node.inlet(topic, Features) for topic in FEATURE_TOPICS] if tree else []
    loop, snapshots = node.inlet("loop", LoopState), node.inlet("snapshot", Snapshot)
    outlet = Outlet(f"proposal/{pilot.driver}", Proposal)
    node.report()
    answered = None
    while True:
        node.pause()
        state, snapshot = loop.latest, snapshots.latest
        if not (state and snapshot and state.phase == "decide" and snapshot.id == state.id):
            continue
        parts = [part for inlet in inlets if (part := inlet.latest) and part.id == state.id]
        if state.id == answered or len(parts) < len(inlets):
            continue
        choice = _from_features(tree, snapshot, parts) if tree else consult(pilot.policy, snapshot)
        outlet.send(Proposal(state.id, pilot.driver, choice))
        answered = state.id


def _from_features(model: Model, snapshot: Snapshot, parts: Sequence[Features]) -> Choice:
    for part in parts:
        if part.error:
            return Choice("", reason=part.error)
    try:
        model.check_snapshot(snapshot)
        return model.choose({k: v for part in parts for k, v in zip(part.names, part.values)})
    except UnderstudyError as error:
        return Choice("", reason=str(error))


def main(name: str) -> None:
    run(name, propose)
