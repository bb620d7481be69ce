"""tree_policy, resnet_policy and scripted_expert: one proposal for each step."""

from __future__ import annotations

from understudy.control.drivers import find_policy
from understudy.encoders.features import FeatureEncoder
from understudy.messages import Features, LoopState, Proposal, Snapshot
from understudy.policies.clone import Clone
from understudy.policies.policy import consult
from understudy.ros import launch
from understudy.ros.node import Node, run
from understudy.ros.topics import Publisher

FEATURE_TOPICS = ("features/terrain", "features/stuck")


def propose(node: Node) -> None:
    pilot = find_policy(node.param("model", "expert"), launch.receive(node).settings)
    model = pilot.model
    # A launch file cannot look inside a model. It may start both nodes, under one name for their
    # heartbeat, and then the wrong one leaves.
    shared = node.param("policy_node", node.name)
    fitting = (
        "tree_policy"
        if model and model.card.inputs.keys() & {"terrain", "map"}
        else "resnet_policy"
    )
    if model and node.name not in (shared, fitting):
        return
    node.name = shared
    policy = pilot.policy
    inlets = []
    for encoder in policy.encoders.values() if isinstance(policy, Clone) else ():
        if isinstance(encoder, FeatureEncoder):
            for topic in encoder.extractors:
                inlets.append(inlet := node.subscribe(topic, Features))
                encoder.extractors[topic] = lambda _, inlet=inlet: inlet.latest  # type: ignore
    loop, snapshots = node.subscribe("loop", LoopState), node.subscribe("snapshot", Snapshot)
    outlet = Publisher(f"proposal/{pilot.driver}", Proposal)
    node.report()
    answered = None
    while True:
        node.pause()
        state, snapshot = loop.latest, snapshots.latest
        # In `decide` the operator may yet hand back, and then hear this step's request for help.
        taken_over = state and state.driver == "teleop" and state.phase != "decide"
        if taken_over:
            policy.taken_over()
        if not (state and snapshot and state.phase == "decide" and snapshot.id == state.id):
            continue
        parts = [part for inlet in inlets if (part := inlet.latest) and part.id == state.id]
        if state.id == answered or len(parts) < len(inlets):
            continue
        choice = consult(policy, snapshot)
        outlet.send(Proposal(state.id, pilot.driver, choice))
        answered = state.id


def main(name: str) -> None:
    run(name, propose)
