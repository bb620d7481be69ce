"""`understudy evaluate --on`."""

import json

import numpy as np
import pytest
from onnx import TensorProto, helper, numpy_helper

from support.data_commands import understudy
from support.episodes import driving_settings, make_steps, write_driving, write_episode
from support.models import NEVER_FAMILIAR, write_network, write_tree, write_vector_network
from understudy import load_model, load_settings, open_episode
from understudy.config.inputs import Input
from understudy.policies.camera import Camera
from understudy.policies.card import Card, Training

POLICIES = """
import numpy as np
import understudy

class Bar(understudy.Policy):
    def act(self, observation):
        white = observation["colour"].min(axis=2) > 200
        rows, columns = np.nonzero(white)
        return (0.8 - rows.min() / 48) / 1.6, (0.5 - (columns.mean() + 0.5) / 64) / 0.8

class Copier(understudy.Policy):
    def act(self, observation):
        return observation.snapshot.previous_action or "reverse"

class Shy(Bar):
    def act(self, observation):
        if observation.snapshot.id.step % 2:
            return understudy.ask_for_help("unsure")
        return super().act(observation)

class Fast(understudy.Policy):
    def act(self, observation):
        return 99, 0
"""


@pytest.fixture(autouse=True)
def own_policies(tmp_path, monkeypatch):
    (tmp_path / "replayed.py").write_text(POLICIES)
    monkeypatch.syspath_prepend(tmp_path)


def score(*arguments):
    ran = understudy("evaluate", *arguments, "--json")
    assert ran.code == 0, ran.err
    return json.loads(ran.out)


def refusal(*arguments):
    ran = understudy("evaluate", *arguments)
    assert (ran.code, ran.out) == (1, "")
    return ran.err.splitlines()[-1]


def driving_model(path, **card):
    """A network whose two outputs are seeded sums of a frame's pixels."""
    weights = np.random.default_rng(0).normal(0, 5e-5, (32 * 32 * 3, 2)).astype(np.float32)
    graph = helper.make_graph(
        [
            helper.make_node("Cast", ["frame"], ["floats"], to=TensorProto.FLOAT),
            helper.make_node("Flatten", ["floats"], ["flat"]),
            helper.make_node("MatMul", ["flat", "weights"], ["scores"]),
        ],
        "sums",
        [helper.make_tensor_value_info("frame", TensorProto.UINT8, [1, 32, 32, 3])],
        [helper.make_tensor_value_info("scores", TensorProto.FLOAT, [1, 2])],
        [numpy_helper.from_array(weights, "weights")],
    )
    model = helper.make_model(graph, ir_version=10, opset_imports=[helper.make_opsetid("", 17)])
    image = Input(encoder="image", options={"colour": "colour", "height": 32, "width": 32})
    card = Card(kind="linear", settings=driving_settings(), inputs={"front": image}, **card)
    return write_network(path, model, card)


@pytest.mark.parametrize(
    ("kind", "axes"), [("twist", ["linear", "angular"]), ("ackermann", ["speed", "steering"])]
)
def test_a_policy_that_reads_the_picture_beats_the_baselines(tmp_path, kind, axes):
    path = write_driving(tmp_path / "day", kind=kind)
    seeing, blind = score("replayed:Bar", "forward", "--on", path.parent)
    labels = np.array([step.label for step in open_episode(path).outline()])
    baselines = seeing["baselines"]
    assert (seeing["steps"], list(seeing["r2"])) == (100, axes)
    assert min(seeing["r2"].values()) > 0.95
    assert blind["r2"] == baselines["forward"]["r2"]
    assert list(baselines["mean"]["r2"].values()) == pytest.approx([0, 0], abs=1e-9)
    copied = 1 - (np.diff(labels, axis=0, prepend=0) ** 2).mean(axis=0) / labels.var(axis=0)
    assert list(baselines["last_command"]["r2"].values()) == pytest.approx(copied, abs=1e-5)
    assert baselines["last_command"]["can_drive"] is False


def test_the_outputs_are_those_of_the_clone_that_drives(tmp_path):
    path, model = write_driving(tmp_path / "day", count=30), driving_model(tmp_path / "m.onnx")
    score(model, "--on", path, "--outputs", tmp_path / "steps.jsonl")
    lines = list(map(json.loads, (tmp_path / "steps.jsonl").read_text().splitlines()))
    clone, steps = load_model(model).policy(), list(open_episode(path).steps())
    choices = [clone.choose(step.snapshot) for step in steps]
    assert [tuple(line["action"]) for line in lines] == [choice.values for choice in choices]
    assert [tuple(line["scores"]) for line in lines] == [choice.scores for choice in choices]
    assert [line["stamp"] for line in lines] == [step.snapshot.stamp for step in steps]
    assert len({choice.scores for choice in choices}) == 30


def test_a_policy_cannot_copy_the_demonstrators_last_action(tmp_path):
    write_episode(tmp_path / "day", steps=make_steps(actions=["forward"] * 9 + ["spin_left"]))
    result = score("replayed:Copier", "--on", tmp_path / "day")
    assert (result["steps"], result["agreement"]) == (10, 0)
    agreements = {name: each["agreement"] for name, each in result["baselines"].items()}
    assert agreements == {"commonest": 0.9, "forward": 0.9, "last_command": 0.8}


def test_a_policy_is_scored_on_what_the_robot_would_do(tmp_path):
    day = write_driving(tmp_path / "day")
    shy, fast, forward = score("replayed:Shy", "replayed:Fast", "forward", "--on", day)
    assert (shy["steps"], shy["no_action"]) == (100, 50) and shy["r2"]["angular"] < 0.6
    assert fast["r2"] == forward["r2"]


def test_novelty_is_counted_and_changes_no_score(tmp_path):
    day = write_episode(tmp_path / "day", steps=make_steps(size=(48, 64)))
    settings = load_settings("stepfield")
    wary = write_vector_network(tmp_path / "wary.onnx", settings, novelty=NEVER_FAMILIAR)
    bare = write_vector_network(tmp_path / "bare.onnx", settings)
    results = score(wary, bare, "--on", day)
    assert [(each["novel"], each["agreement"]) for each in results] == [(1, 0.5), (None, 0.5)]


def test_the_table_marks_what_cannot_drive_and_what_was_trained_on(tmp_path):
    for name in ("seen", "unseen"):
        write_driving(tmp_path / "day", name, count=10, seed=len(name))
    model = driving_model(tmp_path / "[b]m.onnx", training=Training(episodes=("seen", "other")))
    assert score(model, "--on", tmp_path / "day")["trained_on"] == ["seen"]
    text = understudy("evaluate", model, "--on", tmp_path / "day").out
    assert "[b]m.onnx was trained on 1 of these episodes" in text and "cannot drive" in text


def test_an_episode_that_was_only_validated_on_is_not_called_trained_on(tmp_path):
    for name in ("seen", "held"):
        write_driving(tmp_path / "day", name, count=10, seed=ord(name[0]))
    training = Training(episodes=("seen", "held"), reserved=("held",))
    result = score(driving_model(tmp_path / "m.onnx", training=training), "--on", tmp_path / "day")
    assert (result["trained_on"], result["validated_on"]) == (["seen"], ["held"])


def test_a_policy_that_never_acts_costs_the_others_no_score(tmp_path):
    day = write_driving(tmp_path / "day", count=3)
    idle, forward = score("replayed:Copier", "forward", "--on", day)
    assert (idle["no_action"], forward["no_action"], forward["steps"]) == (3, 0, 3)


@pytest.mark.parametrize("count", [5, 60])
def test_another_camera_is_refused_and_nothing_is_written(tmp_path, count):
    usual = next(open_episode(write_driving(tmp_path / "usual", count=1)).steps())
    cameras = {"colour": Camera.of(usual.snapshot["colour"])}
    model = driving_model(tmp_path / "m.onnx", cameras=cameras)
    wide = write_driving(tmp_path / "wide", count=count, size=(48, 96))
    assert "another camera" in refusal(model, "--on", wide, "--outputs", tmp_path / "steps.jsonl")
    assert not (tmp_path / "steps.jsonl").exists()


def test_what_cannot_be_scored_is_refused_by_its_cause(tmp_path):
    car = write_driving(tmp_path / "car", count=3, kind="ackermann")
    own = write_driving(tmp_path / "own", count=3, driver="policy")
    assert "was trained for" in refusal(driving_model(tmp_path / "m.onnx"), "--on", car)
    assert "was trained for" in refusal(write_tree(tmp_path / "t.json"), "--on", car)
    assert "the recordings have" in refusal("forward", "--task", "stepfield", "--on", car)
    assert "never labels" in refusal("forward", "--on", own)
    assert "no action on any step" in refusal("replayed:Copier", "--on", car)
    assert "put --on before each" in refusal("forward", "--on", own, car)
    assert "--perturbed is for the simulator" in refusal("forward", "--on", car, "--perturbed")


def test_a_task_with_no_simulator_points_to_recordings(tmp_path):
    assert "--on DIR" in refusal(driving_model(tmp_path / "m.onnx"), "--jobs", 1)
