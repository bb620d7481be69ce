import json
from dataclasses import replace

import pytest
from ruamel.yaml import YAML

from support.data_commands import understudy
from support.episodes import (
    SETTINGS,
    driving_settings,
    listing,
    make_snapshot,
    make_step,
    make_steps,
    write_episode,
)
from support.models import image_card, write_network, write_tree
from understudy.config import Settings
from understudy.config.loading import revise
from understudy.policies.card import Card


def inspect(*arguments):
    ran = understudy("inspect", *arguments, "--json")
    assert ran.code == 0, ran.err
    return json.loads(ran.out)


def test_a_folder_shows_outcomes_and_the_balance_of_demonstrated_actions(tmp_path):
    write_episode(tmp_path, "a", tags=("[bold]wet",))
    write_episode(tmp_path, "b", make_steps("b", driver="policy"), "failure", driver="policy")
    found = inspect(tmp_path)
    assert (found["episodes"], found["steps"]) == (2, 8)
    assert found["outcomes"] == {"success": 1, "failure": 1}
    used = {action: count for action, count in found["actions"].items() if count}
    assert used == {"forward": 2, "spin_left": 1, "reverse": 1}
    text = understudy("inspect", tmp_path).out
    assert "tags: [bold]wet" in text
    assert "No gaps or repeated frames" in text


def test_pauses_clock_jumps_missing_steps_and_frozen_cameras_are_found(tmp_path):
    times = {0: 10, 1: 11, 2: 12, 3: 42, 4: 43, 5: 3, 7: 4, 8: 5}
    snapshots = [make_snapshot("run", number, stamp) for number, stamp in times.items()]
    first, second = (snapshot.readings for snapshot in snapshots[:2])
    frozen = replace(second["colour"].message, data=first["colour"].message.data)
    second.update(colour=replace(second["colour"], message=frozen), imu=first["imu"])
    path = write_episode(tmp_path, steps=[make_step(snapshot) for snapshot in snapshots])

    (found,) = inspect(path)["details"]
    assert [tuple(gap.values()) for gap in found["gaps"]] == [(3, 30, 0), (5, -40, 0), (7, 1, 1)]
    assert found["repeated_frames"] == {"colour": [1], "imu": [1]}
    assert "3 (+30.0 s), 5 (-40.0 s), 7 (+1.0 s, 1 missing)" in understudy("inspect", path).out


def test_the_time_that_a_grasp_takes_is_no_gap(tmp_path):
    settings = revise(SETTINGS, changes={"task": {"actions": {"grasp": {"special": True}}}})
    script = enumerate([(1, "forward"), (2, "forward"), (3, "grasp"), (14, "")])
    steps = [make_step(make_snapshot("run", n, stamp), action) for n, (stamp, action) in script]
    assert (
        inspect(write_episode(tmp_path, steps=steps, settings=settings))["details"][0]["gaps"] == []
    )


def test_the_printed_settings_are_the_recorded_ones(tmp_path):
    text = understudy("inspect", write_episode(tmp_path), "--settings").out
    assert Settings.model_validate(YAML(typ="safe").load(text[text.index("task:\n") :])) == SETTINGS


def test_a_mix_that_training_would_refuse_is_pointed_out(tmp_path):
    write_episode(tmp_path, "a")
    write_episode(tmp_path, "b", settings=revise(SETTINGS, changes={"task": {"name": "other"}}))
    assert "Training would refuse these" in understudy("inspect", tmp_path).out


def test_relabels_and_exclusions_hold_and_never_touch_the_bag(tmp_path):
    path = write_episode(tmp_path)
    before = path.read_bytes()
    inspect(path, "--relabel", "failure")
    (found,) = inspect(path, "--exclude", "--note", "lens cap")["details"]
    assert (found["outcome"], found["recorded_outcome"]) == ("failure", "success")
    assert found["left_out"] == "excluded: lens cap"
    assert inspect(path, "--include")["left_out"] == 0
    assert path.read_bytes() == before


@pytest.mark.parametrize("named", ["b.bag", "discarded/b.bag"])
def test_a_discarded_episode_is_listed_and_restored_by_either_path(tmp_path, named):
    write_episode(tmp_path, "a")
    inspect(write_episode(tmp_path, "b"), "--discard")
    found = inspect(tmp_path)
    assert (found["episodes"], found["discarded"]) == (1, [f"{tmp_path}/discarded/b.bag"])
    inspect(tmp_path / named, "--restore")
    assert inspect(tmp_path)["episodes"] == 2


def test_a_mistaken_change_changes_nothing(tmp_path):
    path = write_episode(tmp_path)
    assert "Did you mean 'success'" in understudy("inspect", path, "--relabel", "sucess").err
    assert "no such folder or" in understudy("inspect", path, tmp_path / "x.bag", "--exclude").err
    assert "a folder, not an episode" in understudy("inspect", tmp_path, "--exclude").err
    assert listing(tmp_path) == ["run.bag"]


def test_a_model_shows_its_card_and_a_tree_its_rules(tmp_path):
    tree = understudy("inspect", write_tree(tmp_path / "model.json"))
    assert "near_centre_height <= 0.1: forward (9 of 10)" in tree.out
    network = inspect(write_network(tmp_path / "model.onnx"))
    assert (network["kind"], network["settings"]["task"]["name"]) == ("resnet18", "pick")


def test_the_shipped_model_is_known_by_its_name():
    assert inspect("pretrained")["kind"] == "map"


def test_a_run_that_needed_a_hand_is_not_called_a_success(tmp_path):
    steps = make_steps()
    steps[1] = replace(steps[1], intervention="stuck")
    path = write_episode(tmp_path, steps=steps)
    assert inspect(path)["outcomes"] == {"assisted": 1}
    assert "success" not in understudy("inspect", path).out


def test_a_continuous_model_shows_each_axis_beside_its_baseline(tmp_path):
    measures = {"r2": 0.4, "baseline_r2": -0.1, "mean_error": 0.02, "baseline_mean_error": 0.3}
    held = {key: {"linear": 0, "angular": value} for key, value in measures.items()}
    held["r2"]["linear"] = None
    training = {"histogram": {"twist": 80}, "validation": {"episodes": ["a"], "steps": 9, **held}}
    card = Card(
        kind="resnet18", settings=driving_settings(), inputs=image_card().inputs, training=training
    )
    text = understudy("inspect", write_network(tmp_path / "model.onnx", card=card)).out
    assert ["angular", "0.400", "-0.100", "0.020", "0.300"] in map(str.split, text.splitlines())
    assert "linear and angular, learnt from 80 steps" in text


def test_several_models_stand_side_by_side(tmp_path):
    models = write_tree(tmp_path / "a.json"), write_network(tmp_path / "b.onnx")
    assert [each["kind"] for each in inspect(*models)] == ["tree", "resnet18"]
    text = understudy("inspect", *models).out
    assert "stepfield" in text and "pick" in text
    assert "either models or episodes" in understudy("inspect", *models, tmp_path).err


def test_names_stay_whole_beside_their_seeds_and_a_task_is_named_once(tmp_path):
    name = "20270101-070846-123abcde-in-the-long-corridor"
    write_episode(tmp_path, name, seed=4711)
    write_episode(tmp_path, "b", settings=revise(SETTINGS, changes={"task": {"step_limit": 7}}))
    text = understudy("inspect", tmp_path).out
    assert [name, "expert", "4711"] in [line.split()[:3] for line in text.splitlines()]
    assert (text.count("Task stepfield"), text.count("in 2 variants")) == (1, 1)


def test_a_refused_step_in_which_no_time_passed_is_no_frozen_camera(tmp_path):
    first = make_step(make_snapshot("run", 0))
    refused = replace(first, result=replace(first.result, action="", stop="tilted"))
    again = make_step(replace(first.snapshot, id=replace(first.snapshot.id, step=1)))
    (found,) = inspect(write_episode(tmp_path, steps=[refused, again]))["details"]
    assert (found["stops"], found["repeated_frames"]) == ({"tilted": 1}, {})
