"""Episodes and models of format 1 open whole, and mean what they meant when they were released.

Commit 8ece967 wrote every fixture here, and `episodes.json` and `models.json` hold what it read
from them. Never write them again with later code. The episodes are scripted, and were compressed
by stock rosbag. The networks were made narrow to keep them small, and are no good as drivers.
"""

import dataclasses
import hashlib
import json
import shutil
from functools import lru_cache
from pathlib import Path

import numpy as np
import pytest

from support.data_commands import understudy
from understudy.config import load_settings
from understudy.control.drivers import find_policy, settings_for
from understudy.datasets.folder import recorded_seeds
from understudy.datasets.reader import open_episode
from understudy.policies.model import load_model
from understudy.workflows.dagger import SETTINGS, claim

FIXTURES = Path(__file__).parent / "fixtures" / "format-1"
EPISODES = ("episode.bag", "stepfield.bag", "pick.bag", "drive.bag")
MODELS = {
    "tree.json": "stepfield.bag",
    "forest.onnx": "stepfield.bag",
    "svm.onnx": "stepfield.bag",
    "bayes.onnx": "stepfield.bag",
    "map.onnx": "stepfield.bag",
    "resnet18_int8.onnx": "pick.bag",
    "resnet18_depth.onnx": "pick.bag",
    "resnet18_third.onnx": "pick.bag",
    "resnet18_drive.onnx": "drive.bag",
}
"""The episode that each model is shown."""


# Only the next four functions use names that the user docs do not promise.


def describe_episode(episode):
    header, result = episode.header, episode.result
    return {
        "name": header.name,
        "task": header.settings.task.name,
        "robot": header.settings.robot.name,
        "actions": list(header.settings.task.actions),
        "driver": header.driver,
        "simulated": header.simulated,
        "seed": header.seed,
        "tags": list(header.tags),
        "outcome": result.outcome,
        "actions_executed": result.steps,
        "interventions": result.interventions,
        "digest": episode.digest,
    }


def describe_step(step):
    snapshot, result = step.snapshot, step.result
    return {
        "stamp": snapshot.stamp,
        "driver": step.driver,
        "label": step.label or None,
        "action": step.action or None,
        "previous_action": snapshot.previous_action or None,
        "intervention": step.intervention or None,
        "completed": result and result.completed,
        "holding": result and result.holding,
        "scores": {each.source: list(each.choice.scores) for each in step.proposals},
        "readings": {
            stream: digest([reading.message, reading.info, reading.pose])
            for stream, reading in snapshot.readings.items()
        },
    }


def describe_model(model):
    card, held = model.card, model.card.training.validation
    return {
        "kind": card.kind,
        "task": card.settings.task.name,
        "actions": list(card.actions),
        "histogram": dict(card.training.histogram),
        "accuracy": held and held.accuracy,
        "novelty_threshold": next((each.threshold for each in card.novelty.values()), None),
    }


def choices(model, snapshots):
    """Each step's action and scores. The action is None where the model asks for help."""
    policy = model.policy()
    return [(each.action or None, list(each.scores)) for each in map(policy.choose, snapshots)]


def digest(value):
    """A hash of every field of some ROS messages and arrays."""

    def plain(part):
        if isinstance(part, np.ndarray):
            return hashlib.sha256(part.tobytes()).hexdigest()
        return [getattr(part, field.name) for field in dataclasses.fields(part)]

    return hashlib.sha256(json.dumps(value, default=plain).encode()).hexdigest()[:16]


@lru_cache(maxsize=None)
def steps_of(name):
    return list(open_episode(FIXTURES / name).steps())


def released(results, name):
    return json.loads((FIXTURES / results).read_text())[name]


@pytest.mark.parametrize("name", EPISODES)
def test_a_released_episode_opens_whole(name):
    expected = released("episodes.json", name)
    assert describe_episode(open_episode(FIXTURES / name)) == expected["episode"]
    assert [describe_step(step) for step in steps_of(name)] == expected["steps"]


@pytest.mark.parametrize("name", MODELS)
def test_a_released_model_keeps_its_card(name):
    assert describe_model(load_model(FIXTURES / name)) == released("models.json", name)["card"]


@pytest.mark.parametrize("name", MODELS)
def test_a_released_model_chooses_as_it_did(name):
    expected = released("models.json", name)
    snapshots = [step.snapshot for step in steps_of(MODELS[name])]
    actions, scores = zip(*choices(load_model(FIXTURES / name), snapshots))
    if MODELS[name] == "drive.bag":  # Its frames are of one colour, which now stops any clone.
        assert not any(actions)
        names = load_model(FIXTURES / name).action_space.names
        actions = [names[np.argmax(each)] for each in scores]
    assert list(actions) == expected["actions"]
    # In int8, a last bit that differs between CPUs can move a value by a whole level.
    np.testing.assert_allclose(scores, expected["scores"], atol=0.02 if "int8" in name else 2e-3)


def test_a_released_episode_is_still_trained_on(tmp_path):
    bag, out = FIXTURES / "stepfield.bag", tmp_path / "tree.json"
    ran = understudy("train", bag, "--model", "tree", "--out", out, "--json")
    assert ran.code == 0, ran.err
    labels = [step["label"] for step in released("episodes.json", bag.name)["steps"]]
    histogram = json.loads(ran.out)["histogram"]
    assert histogram == {action: labels.count(action) for action in histogram}
    assert sum(histogram.values()) == sum(label is not None for label in labels)


@pytest.mark.parametrize(
    ("name", "task"), [("tree.json", "stepfield"), ("resnet18_int8.onnx", "pick")]
)
def test_a_model_of_a_shipped_robot_runs_on_hardware_with_no_file_named(name, task):
    model = str(FIXTURES / name)
    settings = settings_for(model, hardware=True)
    assert settings.robot == load_settings(task).robot
    assert find_policy(model, settings).model


@pytest.mark.parametrize("task", ["stepfield", "pick"])
def test_collect_does_not_record_a_seed_again(task, tmp_path):
    header = open_episode(shutil.copy(FIXTURES / f"{task}.bag", tmp_path)).header
    own = header.settings.task.model_dump()  # The fixtures' tasks were changed to end early.
    settings = load_settings(task, changes={"task": own})
    assert recorded_seeds(tmp_path, settings, "difficult" in header.tags) == {header.seed}


def test_dagger_resumes_its_rounds(tmp_path):
    stored = json.loads((FIXTURES / "tree.json").read_text())["card"]["settings"]
    (tmp_path / "dagger.json").write_text(json.dumps({SETTINGS: stored, "--mirror": True}))
    (tmp_path / "round-0.json").touch()
    plan = {
        SETTINGS: load_model(FIXTURES / "tree.json").card.settings.comparable(),
        "--mirror": None,
    }
    with claim(tmp_path, plan, {}):
        assert json.loads((tmp_path / "dagger.json").read_text()) == plan
