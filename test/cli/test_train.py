import json
import sys
from dataclasses import replace

import numpy as np
import pytest

from support.blocks import write_block_episodes
from support.data_commands import understudy
from support.episodes import (
    SETTINGS,
    driving_settings,
    make_step,
    make_steps,
    only,
    write_driving,
    write_episode,
)
from support.shared import ROOT
from understudy.cli.main import main
from understudy.config import load_settings
from understudy.config.loading import revise
from understudy.datasets.folder import find_episodes
from understudy.datasets.review import revise_review
from understudy.files import SCRATCH
from understudy.messages import Choice
from understudy.policies.model import load_model
from understudy.tasks.stepfield.features import TerrainEncoder
from understudy.training import tree as tree_training

SIZE = (24, 32)


@pytest.fixture
def train(tmp_path, monkeypatch, capsys):
    """Run the command on tmp_path, and return its exit code, standard output and standard error."""

    def run(*arguments, model="tree", out=tmp_path / "model.json"):
        words = ["train", tmp_path, "--model", model, "--out", out, *arguments]
        monkeypatch.setattr(sys, "argv", ["understudy", *map(str, words)])
        with pytest.raises(SystemExit) as ended:
            main()
        return ended.value.code, *capsys.readouterr()

    return run


def record(folder, count=3, **fields):
    names = [f"run{number}" for number in range(count)]
    return [write_episode(folder, name, make_steps(name, size=SIZE), **fields) for name in names]


def fitted(monkeypatch):
    """Return the list that gains the values and labels of each tree that is fitted."""
    calls, fit = [], tree_training.C45Classifier.fit
    monkeypatch.setattr(
        tree_training.C45Classifier,
        "fit",
        lambda self, *data: calls.append(data) or fit(self, *data),
    )
    return calls


def test_the_clone_repeats_its_demonstrations_and_the_summary_says_how_well(train, tmp_path):
    record(tmp_path)
    code, out, _ = train()
    assert code == 0
    assert ": forward (12 of 12)" in out and "Recall" in out
    assert "100.0% of 4 steps" in out and "commonest action): 50.0%" in out
    policy = load_model(tmp_path / "model.json").policy()
    steps = list(find_episodes([tmp_path])[0].steps())[:-1]
    assert [policy.choose(step.snapshot).action for step in steps] == [s.label for s in steps]


def test_only_training_steps_are_mirrored_and_the_last_fit_has_them_all(
    train, tmp_path, monkeypatch
):
    record(tmp_path, 5)
    calls = fitted(monkeypatch)
    result = json.loads(train("--json")[1])
    assert [len(labels) for _, labels in calls] == [2 * 16, 2 * 20]
    assert np.bincount(calls[1][1]).tolist() == [20, 0, 0, 5, 5, 10]
    assert (result["steps"], result["histogram"]["spin_right"]) == (20, 0)
    held = result["validation"]
    assert (len(held["episodes"]), held["steps"], held["recall"]["spin_right"]) == (1, 4, None)


def test_by_cost_a_tree_takes_the_safe_second_choice_over_the_commonest(train, tmp_path):
    snapshot, steps = make_steps(size=SIZE)[0].snapshot, []
    for number in range(6):  # The same sight each time, and one time in three `forward` is ruin.
        action, scores = ("forward", (0.6, 0.4)) if number % 3 else ("reverse", (0, 1))
        step = make_step(replace(snapshot, id=replace(snapshot.id, step=number)), action)
        choice = Choice(action, (scores[0], 0, 0, 0, 0, scores[1], 0, 0))
        steps.append(replace(step, proposals=(replace(step.proposals[0], choice=choice),)))
    write_episode(tmp_path, steps=steps)
    assert "always: forward" in train()[1]
    assert "always: reverse" in train("--by-cost", "--overwrite")[1]


def test_a_task_without_mirror_pairs_is_not_mirrored(train, tmp_path):
    one_sided = {"task": {"mirror": []}}
    record(tmp_path, settings=load_settings("stepfield", changes=one_sided))
    _, out, _ = train()
    assert ": spin_left" in out and ": spin_right" not in out


def test_unlabelled_steps_still_pass_through_the_encoder(train, tmp_path, monkeypatch):
    steps = make_steps(size=SIZE)
    steps[1] = make_step(steps[1].snapshot, "spin_left", driver="policy")
    write_episode(tmp_path, steps=steps)
    calls, encoder = fitted(monkeypatch), TerrainEncoder(SETTINGS)
    train()
    expected = np.array([encoder.update(step.snapshot).values for step in steps])
    assert expected[2, -2] > 0
    assert calls[0][0][:3].tolist() == expected[[0, 2, 3]].tolist()


def test_a_few_steps_are_said_to_be_too_few_to_validate(train, tmp_path):
    record(tmp_path, 1)
    assert "Not validated: the one episode is too short" in train()[1]


def test_all_that_is_left_out_is_said_and_stored(train, tmp_path):
    revise_review(record(tmp_path)[0], excluded=True)
    steps = make_steps("odd", size=SIZE)
    steps[0] = only(steps[0], "range")
    steps[1] = make_step(steps[1].snapshot, "forward", driver="policy")
    steps[2] = make_step(steps[2].snapshot, "[red]jump")
    snapshot = steps[3].snapshot
    pose = snapshot["range"].pose.copy()
    pose[2, 3] += 0.2
    readings = {**snapshot.readings, "range": replace(snapshot["range"], pose=pose)}
    steps[3] = make_step(replace(snapshot, readings=readings))
    write_episode(tmp_path, "odd", steps)

    _, out, err = train("--json")
    result = json.loads(out)
    causes = ["excluded", "no 'imu'", "no demonstrator", "[red]jump", "20 cm"]
    assert result["steps"] == 8 and len(result["left_out"]) == len(causes)
    for cause, line in zip(causes, result["left_out"]):
        assert cause in line and f"Left out {line}" in err


def test_a_clones_own_run_teaches_nothing(train, tmp_path):
    write_episode(tmp_path, steps=make_steps(size=SIZE, driver="policy"))
    code, _, err = train()
    assert code == 1 and "no step to train on (4 steps of run.bag: no demonstrator" in err


def test_an_existing_model_is_refused_first_and_retraining_gives_the_same_bytes(train, tmp_path):
    path = tmp_path / "model.json"
    path.write_text("precious")
    assert "already exists" in train()[2] and path.read_text() == "precious"
    record(tmp_path)
    assert len({json.loads(train("--overwrite", "--json")[1])["hash"] for _ in range(2)}) == 1


@pytest.mark.parametrize(
    "model, arguments, cause",
    [
        ("tree", [], "the folder holds no"),
        ("tre", [], "Did you mean 'tree'"),
        ("tree", ["--epochs", 3], "--epochs is for --model map or mlp or lidar or resnet18"),
        ("svm", ["--min-leaf", 3], "--min-leaf is for --model tree"),
        ("tree", ["--confidence", 0.6], "--confidence: Input should be less than or equal to 0.5"),
        ("tree", ["--from", "model.onnx"], "--from is for --model map or"),
        ("tree", ["--option", "depth_limit=3"], "the choices are input, mirror, without"),
        ("resnet18", ["--from", "model.onnx", "--depth"], "drop --depth"),
        ("forest", [], "name it .onnx"),
        ("resnet18", ["--size", "96"], "HEIGHTxWIDTH"),
        ("resnet18", ["--size", "96x9999"], "32 to 1024"),
    ],
)
def test_a_bad_request_gives_one_line(train, model, arguments, cause):
    code, out, err = train(*arguments, model=model)
    assert (code, out, err.count("\n")) == (1, "", 1) and cause in err


def test_an_output_that_cannot_be_written_is_refused_first(train, tmp_path):
    (tmp_path / "file").touch()
    assert "not a writable folder" in train(out=tmp_path / "file" / "model.json")[2]


def test_a_tree_is_not_written_under_a_networks_name(train, tmp_path):
    assert "name it .json" in train(out=tmp_path / "model.onnx")[2]


def test_the_seed_ends_where_scikit_learns_does(train):
    assert train("--seed", 2**32)[0] == 2


def test_a_task_without_terrain_is_pointed_to_the_network(train, tmp_path):
    write_block_episodes(tmp_path, 1)
    assert "use --model resnet18" in train()[2]


def test_a_file_that_appears_during_training_is_kept_and_so_is_the_model(
    train, tmp_path, monkeypatch
):
    record(tmp_path)
    path, fit = tmp_path / "model.json", tree_training.fit_tree
    monkeypatch.setattr(tree_training, "fit_tree", lambda *a: path.write_text("new") and fit(*a))
    _, out, err = train("--json")
    assert path.read_text() == "new" and "appeared during training" in err
    assert json.loads(out)["model"] == str(tmp_path / "model-2.json")


@pytest.mark.parametrize("command", [["train", "--model", "tree"], ["report"]])
def test_not_even_overwrite_replaces_an_episode(tmp_path, command):
    (path,) = record(tmp_path, 1)
    before = path.read_bytes()
    ran = understudy(*command, tmp_path, "--out", path, "--overwrite")
    assert "only a recording" in ran.err and path.read_bytes() == before


def test_the_episode_of_format_1_is_still_trained_on(tmp_path):
    bag, out = ROOT / "test" / "fixtures" / "format-1" / "episode.bag", tmp_path / "model.json"
    assert understudy("train", bag, "--model", "tree", "--out", out).code == 0
    step = next(find_episodes([bag])[0].steps())
    assert load_model(out).card.training.histogram[step.label] == 1


def test_the_ablations_reach_the_fit_and_the_card(train, tmp_path, monkeypatch):
    record(tmp_path)
    calls, without = fitted(monkeypatch), ["--without", "range_change", "--without", "stuck_steps"]
    _, out, _ = train("--no-mirror", "--min-leaf", 20, "--confidence", 0.1, *without)
    assert calls[-1][0].shape == (12, 32) and "does without range_change, stuck_steps" in out
    model = load_model(tmp_path / "model.json")
    assert (model.card.training.min_leaf, model.card.training.confidence) == (20, 0.1)
    assert len(model.predictor.nodes) == 1 and not model.card.settings.task.mirror


def test_a_model_from_scikit_learn_drives_and_is_described_like_a_tree(train, tmp_path):
    record(tmp_path)
    path = tmp_path / "bayes.onnx"
    result = json.loads(train("--json", "--without", "roll", model="bayes", out=path)[1])
    assert result["validation"]["accuracy"] == 1 and result["novelty_threshold"]
    policy = load_model(path).policy()
    steps = list(find_episodes([tmp_path])[0].steps())[:-1]
    assert [policy.choose(step.snapshot).action for step in steps] == [s.label for s in steps]
    assert "bayes on range, imu" in understudy("inspect", path).out
    assert understudy("report", tmp_path, "--model", path, "--out", tmp_path / "r.html").code == 0
    assert "fitted without those steps" in (tmp_path / "r.html").read_text()


@pytest.mark.parametrize(
    "arguments, cause",
    [
        (["--without", "stuck_step"], "Did you mean 'stuck_steps'"),
        (["--input", "odometer"], "Did you mean 'odometry'"),
        (["--input", "colour"], "is an image; use --model resnet18"),
        (["--input", "map"], "named features; use a forest"),
        (["--input", "imu", "--mirror"], "has no mirror image"),
    ],
)
def test_inputs_that_do_not_suit_the_episodes_are_refused(train, tmp_path, arguments, cause):
    record(tmp_path, 1)
    code, _, err = train(*arguments)
    assert code == 1 and cause in err


@pytest.mark.parametrize("model, name", [("tree", "m.json"), ("bayes", "m.onnx")])
def test_any_streams_train_a_model_that_drives(train, tmp_path, model, name):
    for run in "abc":
        write_episode(tmp_path, run, make_steps(run, ["forward"] * 3 + ["reverse"] * 3))
    _, _, err = train("--input", "imu", "--input", "odometry", model=model, out=tmp_path / name)
    assert "Not mirroring: the reading input has no mirror image" in err
    clone = load_model(tmp_path / name)
    assert clone.streams == ("imu", "odometry") and not clone.card.settings.task.mirrors
    policy = clone.policy()
    chosen = [policy.choose(step.snapshot).action for step in make_steps(actions=["forward"] * 5)]
    assert chosen == ["forward"] * 3 + ["reverse"] * 3


def test_mirror_finds_the_pairs_of_a_task_that_lists_none(train, tmp_path):
    record(tmp_path, settings=revise(SETTINGS, changes={"task": {"mirror": []}}))
    train("--mirror")
    assert load_model(tmp_path / "model.json").card.settings.task.twins == SETTINGS.task.twins


def test_episodes_to_validate_on_are_never_learnt_even_if_they_lie_among_the_rest(
    train, tmp_path, monkeypatch
):
    record(tmp_path)
    write_episode(tmp_path / "check", "check", make_steps("check", ["reverse"] * 5, SIZE))
    calls = fitted(monkeypatch)
    held = json.loads(train("--validate", tmp_path / "check", "--no-mirror", "--json")[1])[
        "validation"
    ]
    assert (held["episodes"], held["steps"], held["learnt"]) == (["check"], 5, False)
    assert load_model(tmp_path / "model.json").card.training.reserved == ("check",)
    assert [len(labels) for _, labels in calls] == [12, 12]
    assert "none is left to train on" in train("--validate", tmp_path, "--overwrite")[2]


def test_one_newer_episode_does_not_set_the_terrain_window(train, tmp_path):
    record(tmp_path)
    narrow = revise(SETTINGS, changes={"task": {"terrain": {"window": {"x": [0.5, 0.9]}}}})
    write_episode(tmp_path, "z", make_steps("z", size=SIZE), settings=narrow)
    assert "those that 3 of the 4 have" in train()[2]
    assert load_model(tmp_path / "model.json").card.settings == SETTINGS


def test_a_continuous_task_is_pointed_to_the_networks(train, tmp_path):
    write_driving(tmp_path, count=3)
    assert "use --model resnet18 or mlp" in train()[2]


def test_a_stream_of_the_bases_own_commands_is_never_an_input(train, tmp_path):
    echo = {"robot": {"streams": {"odometry": {"kind": "odometry", "topic": "/cmd_vel"}}}}
    write_driving(tmp_path, count=3, settings=revise(driving_settings(), changes=echo))
    err = train("--input", "odometry", model="mlp", out=tmp_path / "m.onnx")[2]
    assert "would learn to copy" in err


def test_a_killed_trainings_hidden_folder_goes_with_the_next(train, tmp_path):
    record(tmp_path, 1)
    left = tmp_path / SCRATCH.format("0" * 32)
    left.mkdir()
    (left / "model.json").write_text("{")
    assert train()[0] == 0 and not left.exists()
