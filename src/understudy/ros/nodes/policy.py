"""tree_policy, resnet_policy, scripted_expert and user_policy: a proposal for each snapshot."""

from __future__ import annotations

from dataclasses import replace
from functools import partial

import numpy as np
import rospy

from understudy import registry
from understudy.control.drivers import NamedPolicy, find_policy
from understudy.encoders.features import FeatureEncoder
from understudy.messages import Features, LoopState, Proposal, Snapshot
from understudy.policies.clone import Clone
from understudy.policies.policy import Policy, consult
from understudy.ros import launch
from understudy.ros.node import Node, run
from understudy.ros.nodes.policy_starter import PARAMETER
from understudy.ros.topics import Publisher, Subscriber


def start_policy_node(policy: NamedPolicy) -> str:
    """Have the launch start the node that suits a policy, and return that node's name."""
    encoders = policy.model.encoders.values() if policy.model else ()
    if policy.driver == "expert":
        name = "scripted_expert"
    elif registry.IMPORT_PATH.fullmatch(policy.name):
        name = "user_policy"
    elif any(encoder.dtype is np.uint8 for encoder in encoders):
        name = "resnet_policy"
    else:
        name = "tree_policy"
    rospy.set_param(PARAMETER, name)
    return name


def propose(node: Node) -> None:
    named = find_policy(node.param("model", "expert"), launch.receive(node).settings)
    policy = named.policy
    features = _feed_from_topics(policy, node)
    loop, snapshots = node.subscribe("loop", LoopState), node.subscribe("snapshot", Snapshot)
    stick = Subscriber("proposal/teleop", Proposal)
    proposals = Publisher(f"proposal/{named.driver}", Proposal)
    node.report()
    answered = turn = heard_stick = None
    while True:
        node.pause()
        state, snapshot = loop.latest, snapshots.latest
        if state is None:
            continue
        if state.phase == "drive":
            if stick.latest is not heard_stick and stick.latest and stick.latest.choice.action:
                policy.taken_over()
            heard_stick = stick.latest
        # In `decide` the operator may yet hand back, and then hear this step's request for help.
        elif state.driver == "teleop" and state.phase != "decide":
            policy.taken_over()
        if snapshot is None or snapshot.id == answered or not _is_asked(state, snapshot):
            continue
        if not all(each.latest and each.latest.id == snapshot.id for each in features):
            continue
        if state.phase == "drive" and state.turn != turn:
            # The observer marks a phase's first snapshot so, but this node may have missed it.
            snapshot = replace(snapshot, previous_action="")
        proposals.send(Proposal(snapshot.id, named.driver, consult(policy, snapshot)))
        answered, turn = snapshot.id, state.turn


def _is_asked(state: LoopState, snapshot: Snapshot) -> bool:
    if state.phase == "drive":
        return snapshot.id.episode == state.id.episode
    return state.phase == "decide" and snapshot.id == state.id


def _feed_from_topics(policy: Policy, node: Node) -> list[Subscriber[Features]]:
    """Have a clone take its features from the nodes that work them out."""
    subscribers = []
    for encoder in policy.encoders.values() if isinstance(policy, Clone) else ():
        if isinstance(encoder, FeatureEncoder):
            for topic in encoder.extractors:
                subscribers.append(node.subscribe(topic, Features))
                encoder.extractors[topic] = partial(_latest, subscribers[-1])
    return subscribers


def _latest(subscriber: Subscriber[Features], _: Snapshot) -> Features:
    assert subscriber.latest is not None
    return subscriber.latest


def main(name: str) -> None:
    run(name, propose)
