"""tree_policy, resnet_policy and scripted_expert: one proposal for each step."""

from __future__ import annotations

from typing import Sequence

from understudy.errors import UnderstudyError
from understudy.messages import Choice, Features, LoopState, Proposal, Snapshot
from understudy.policies.card import TerrainInputs
from understudy.policies.clone import Clone
from understudy.policies.policy import Policy, consult
from understudy.ros import launch
from understudy.ros.node import Node, run
from understudy.ros.topics import Outlet
from understudy.tasks.drivers import find_pilot

FEATURE_TOPICS = ("features/terrain", "features/stuck")


def propose(node: Node) -> None:
    pilot = find_pilot(node.param("model", "expert"), launch.receive(node).settings)
    model = pilot.model
    # A launch file cannot look inside a model. It may start both nodes, under one name for their
    # heartbeat, and then the wrong one leaves.
    shared = node.param("policy_node", node.name)
    fitting = "tree_policy" if model and model.uses_terrain else "resnet_policy"
    if model and node.name not in (shared, fitting):
        return
    node.name = shared
    policy = pilot.policy
    topics = FEATURE_TOPICS if model and isinstance(model.card.inputs, TerrainInputs) else ()
    inlets = [node.inlet(topic, Features) for topic in topics]
    loop, snapshots = node.inlet("loop", LoopState), node.inlet("snapshot", Snapshot)
    outlet = Outlet(f"proposal/{pilot.driver}", Proposal)
    node.report()
    answered = None
    while True:
        node.pause()
        state, snapshot = loop.latest, snapshots.latest
        # In `decide` the operator may yet hand back, and then hear this step's request for help.
        taken_over = state and state.driver == "teleop" and state.phase != "decide"
        if taken_over and isinstance(policy, Clone):
            policy.relieve()
        if not (state and snapshot and state.phase == "decide" and snapshot.id == state.id):
            continue
        parts = [part for inlet in inlets if (part := inlet.latest) and part.id == state.id]
        if state.id == answered or len(parts) < len(inlets):
            continue
        choice = _from_features(policy, snapshot, parts) if parts else consult(policy, snapshot)
        outlet.send(Proposal(state.id, pilot.driver, choice))
        answered = state.id


def _from_features(clone: Policy, snapshot: Snapshot, parts: Sequence[Features]) -> Choice:
    assert isinstance(clone, Clone)
    for part in parts:
        if part.error:
            return Choice("", reason=part.error)
    features = {name: value for part in parts for name, value in zip(part.names, part.values)}
    try:
        return clone.choose_on(snapshot, clone.model.vector(features))
    except UnderstudyError as error:
        return Choice("", reason=str(error))


def main(name: str) -> None:
    run(name, propose)
