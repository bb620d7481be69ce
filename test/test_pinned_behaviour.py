"""Seeded simulated runs give the actions and scores that they gave at the release.

Commit 8ece967 wrote `runs.json` and `encoders.npz`. The seeds are training seeds. The runs are
short, since physics differs in its last bits between CPUs and a long run would magnify that.

The stepfield runs take the release's clearance and firm posts, and its expert is today's `teacher`.
"""

import json
from pathlib import Path

import numpy as np
import pytest

from support.data_commands import understudy
from understudy.config import load_settings
from understudy.control.drivers import find_policy
from understudy.datasets.reader import open_episode
from understudy.sim.environment import Environment
from understudy.tasks.stepfield.features import TerrainEncoder
from understudy.tasks.stepfield.mapping.encoder import MapEncoder
from understudy.tasks.stepfield.sim import footing, model

FIXTURES = Path(__file__).parent / "fixtures" / "format-1"
STEPFIELD_STEPS = 14
COLLECTED = {
    "stepfield": (
        f"{{extends: stepfield, step_limit: {STEPFIELD_STEPS}}}",
        *("--seed", 100, "--difficulty", "standard", "--policy", "teacher", "--no-vary"),
    ),
    "pick": ("extends: pick", "--seed", 1),
    "pick_forward": ("extends: pick_forward", "--seed", 0),
    "pick with a reset": ("{extends: pick, pick: {start: ahead}}", "--seed", 0, "--continuous"),
}
"""The task's file and the options, for two episodes of the scripted expert."""
DRIVEN = {"forward": 101, "straight": 106, "tree.json": 103}
"""The seed of each policy's stepfield run."""


@pytest.fixture(autouse=True)
def released_stepfield(monkeypatch):
    monkeypatch.setattr(model, "CLEARANCE", 0.05)
    firm = footing.Footing(grip=0.8, looseness=0.0, wall_friction=0.3)
    monkeypatch.setattr(footing, "random_footing", lambda *arguments: firm)


# Only the next five functions, and their imports, use names that may change.


def policy_named(name, settings):
    return find_policy(name, settings).policy


def expert_inputs(settings, snapshots):
    encoder = MapEncoder(settings)
    return np.array([encoder.encode(snapshot) for snapshot in snapshots])


def terrain_features(settings, snapshots):
    encoder = TerrainEncoder(settings)
    return np.array([encoder.update(snapshot).values for snapshot in snapshots])


def describe_run(episode):
    steps = list(episode.steps())
    return {
        "outcome": episode.result.outcome,
        "interventions": episode.result.interventions,
        "actions": [step.action or None for step in steps],
        "scores": [list(each.choice.scores) for step in steps for each in step.proposals],
        "positions": [position(step.snapshot) for step in steps],
    }


def decide(policy, snapshot):
    """The action and the scores. The action is None if the policy asks for help."""
    choice = policy.choose(snapshot)
    return choice.action or None, list(choice.scores)


def position(snapshot):
    """Where odometry puts the robot, in metres."""
    point = snapshot["odometry"].message.pose.pose.position
    return [point.x, point.y]


def collect(name, folder):
    text, *options = COLLECTED[name]
    task, out = folder / "task.yaml", folder / "episodes"
    task.write_text(text)
    ran = understudy(
        "collect", "--task", task, "--out", out, "--episodes", 2, "--jobs", 1, *options
    )
    assert ran.code == 0, ran.err
    return [describe_run(open_episode(bag)) for bag in sorted(out.glob("*.bag"))]


def drive(name):
    source = str(FIXTURES / name) if name.endswith(".json") else name
    policy = policy_named(source, load_settings("stepfield"))
    run = {"actions": [], "scores": [], "positions": []}
    with Environment("stepfield", changes={"task": {"course": {"difficulty": "standard"}}}) as env:
        _, info = env.reset(seed=DRIVEN[name])
        for _ in range(STEPFIELD_STEPS):
            action, scores = decide(policy, env.snapshot)
            run["actions"].append(action)
            run["scores"].append(scores)
            if action is None:
                break
            *_, info = env.step(env.actions.index(action))
            run["positions"].append(position(env.snapshot))
    return {**run, "outcome": info["outcome"] or None, "interventions": info["interventions"]}


def encode(encoder):
    episode = open_episode(FIXTURES / "stepfield.bag")
    return encoder(load_settings("stepfield"), [step.snapshot for step in episode.steps()])


def released(name):
    return json.loads((FIXTURES / "runs.json").read_text())[name]


def assert_same_run(run, expected):
    for key in ("actions", "outcome", "interventions"):
        assert run[key] == expected[key]
    np.testing.assert_allclose(run["scores"], expected["scores"], atol=0.01)
    np.testing.assert_allclose(run["positions"], expected["positions"], atol=0.002)


@pytest.mark.parametrize("name", COLLECTED)
def test_the_scripted_expert_records_what_it_did_at_the_release(name, tmp_path):
    runs = collect(name, tmp_path)
    assert len(runs) == 2
    for run, expected in zip(runs, released(name)):
        assert_same_run(run, expected)


@pytest.mark.parametrize("name", DRIVEN)
def test_a_policy_drives_the_stepfield_as_it_did_at_the_release(name):
    assert_same_run(drive(name), released(name))


@pytest.mark.parametrize("encoder", [expert_inputs, terrain_features])
def test_an_encoder_gives_the_inputs_that_released_models_were_trained_on(encoder):
    with np.load(FIXTURES / "encoders.npz") as expected:
        np.testing.assert_allclose(encode(encoder), expected[encoder.__name__], atol=1e-3)
