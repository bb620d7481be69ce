import hashlib
import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from support.models import write_tree
from support.scenes import terrain_snapshot
from understudy.config import load_settings
from understudy.errors import UnderstudyError
from understudy.messages import Features, StepId
from understudy.policies.camera import Camera
from understudy.policies.model import load_model
from understudy.tasks.stepfield.features import FEATURE_NAMES

SETTINGS = load_settings("stepfield")
LEVEL = dict.fromkeys(FEATURE_NAMES, 0.0)


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    cameras = {"range": Camera.of(terrain_snapshot(SETTINGS)["range"])}
    return load_model(write_tree(tmp_path_factory.mktemp("model") / "m.json", cameras=cameras))


def refusal(path):
    with pytest.raises(UnderstudyError) as caught:
        load_model(path)
    message = str(caught.value)
    assert message.startswith(str(path)) and "\n" not in message
    return message


def post(x, y):
    return 0.25 * ((abs(x - 0.52) < 0.04) & (abs(y) < 0.04))


def vector(features):
    return np.array([features[name] for name in FEATURE_NAMES])


def test_a_choice_has_scores_in_the_tasks_order_and_its_rule_in_words(model):
    choice = model.decide(vector(LEVEL))
    assert (choice.action, choice.reason) == ("forward", "near_centre_height <= 0.1")
    assert choice.scores == (0.9, 0, 0, 0, 0, 0.1, 0, 0)
    choice = model.decide(vector({**LEVEL, "near_centre_height": 0.2, "roll": 0.1}))
    assert (choice.action, choice.reason) == ("spin_right", "near_centre_height > 0.1 and roll > 0")


def test_the_rules_read_as_an_outline(model):
    assert list(model.predictor.rules(model.card.actions)) == [
        "near_centre_height <= 0.1: forward (9 of 10)",
        "near_centre_height > 0.1",
        "|   roll <= 0: spin_left (4 of 4)",
        "|   roll > 0: spin_right (4 of 4)",
    ]


@pytest.mark.parametrize("features", [{**LEVEL, "pitch": np.nan}, {**LEVEL, "pitch": np.inf}, {}])
def test_no_choice_is_made_on_a_missing_or_non_finite_feature(model, features):
    clone = model.policy()
    given = Features(StepId(), tuple(features), tuple(features.values()))
    clone.encoders["terrain"].extractors = {"features": lambda snapshot: given}
    choice = clone.choose(terrain_snapshot(model.card.settings))
    assert not choice.action and "has no finite value" in choice.reason


def test_the_hash_is_the_files(model):
    assert model.hash == hashlib.sha256(model.path.read_bytes()).hexdigest()


def test_a_policy_looks_through_the_window_that_is_stored_in_the_model(tmp_path):
    far = {"task": {"terrain": {"window": {"x": [0.7, 1.1], "y": [-0.3, 0.3]}}}}
    usual = write_tree(tmp_path / "usual.json")
    distant = write_tree(tmp_path / "far.json", load_settings("stepfield", changes=far))
    snapshot = terrain_snapshot(SETTINGS, post, roll=-0.05)
    assert load_model(usual).policy().choose(snapshot).action == "spin_left"
    assert load_model(distant).policy().choose(snapshot).action == "forward"


def test_a_policy_checks_the_camera_itself(model):
    snapshot = terrain_snapshot(SETTINGS)
    raised = snapshot["range"].pose.copy()
    raised[2, 3] += 0.1
    readings = {**snapshot.readings, "range": replace(snapshot["range"], pose=raised)}
    assert model.policy().choose(snapshot).action == "forward"
    with pytest.raises(UnderstudyError, match="'range' is 10 cm from where it was"):
        model.policy().choose(replace(snapshot, readings=readings))


@pytest.mark.parametrize(
    "task, difference",
    [
        ({"name": "rubble"}, "task stepfield, not rubble"),
        ({"actions": {"reverse": None}}, r"actions \[forward, .*reverse, .*\], not \["),
        ({"actions": {"forward": {"linear": 0.01}}}, "action forward with linear .*, not 0.01"),
        ({"actions": {"reverse": {"duration": 2}}}, "action reverse with duration 1.0, not 2.0"),
    ],
)
def test_other_actions_are_refused_by_name(model, task, difference):
    with pytest.raises(UnderstudyError, match=difference):
        model.check_settings(load_settings("stepfield", changes={"task": task}))


def test_keys_limits_and_topics_may_change_but_not_the_streams(model):
    task = {"actions": {"forward": {"key": "w"}}, "step_limit": 5}
    robot = {"streams": {"range": {"topic": "/points"}}}
    model.check_settings(load_settings("stepfield", changes={"task": task, "robot": robot}))
    renamed = {
        "task": {"terrain": {"stream": "tof"}},
        "robot": {"streams": {"range": None, "tof": {"kind": "range", "topic": "/points"}}},
    }
    with pytest.raises(UnderstudyError, match="needs a stream named 'range'"):
        model.check_settings(load_settings("stepfield", changes=renamed))


@pytest.mark.parametrize(
    "place, value, cause",
    [
        (("card", "format_version"), 3, "format 3 is newer"),
        (("card",), [], "not a model"),
        (("tree", "nodes", 2, "below"), 0, "not a tree"),
        (("tree", "nodes", 2, "below"), 2, "not a tree"),
        (("tree", "nodes", 2, "below"), 4, "not a tree"),
        (("tree", "nodes", 2, "below"), 99, "not a tree"),
        (("tree", "nodes", 0, "feature"), "luck", "is not an input"),
        (("tree", "nodes", 0, "threshold"), float("nan"), "threshold.*finite"),
        (("tree", "nodes", 1, "counts"), [1], "one count per action"),
        (("tree", "nodes", 1, "counts"), [0] * 8, "positive sum"),
        (("card", "settings", "task", "terrain"), None, "no `terrain` section"),
        (("card", "inputs", "type"), "two\nlines", "inputs"),
    ],
)
def test_a_damaged_tree_is_refused_in_one_line(model, tmp_path, place, value, cause):
    holder = document = json.loads(model.path.read_text())
    for key in place[:-1]:
        holder = holder[key]
    holder[place[-1]] = value
    (tmp_path / "m.json").write_text(json.dumps(document))
    with pytest.raises(UnderstudyError, match=cause):
        load_model(tmp_path / "m.json")
    refusal(tmp_path / "m.json")


@pytest.mark.parametrize(
    "content", [b"", b"[]", b"{}", b"{\xff", b"\x80\x04K.", b'{"a":' * 99999], ids=len
)
def test_other_files_are_refused_in_one_line(tmp_path, content, capfd):
    (tmp_path / "m.json").write_bytes(content)
    refusal(tmp_path / "m.json")
    assert capfd.readouterr() == ("", "")


@settings(derandomize=True, deadline=None, max_examples=40)
@given(st.floats(0, 0.999))
def test_a_tree_cut_anywhere_is_refused(model, share):
    content, cut = model.path.read_bytes(), model.path.with_name("cut.json")
    cut.write_bytes(content[: int(share * len(content))])
    refusal(cut)


@pytest.mark.parametrize("size", [60_000_000, 600_000_000])
def test_an_oversized_file_is_refused(tmp_path, size):
    with (tmp_path / "m.json").open("wb") as file:
        file.write(b"{")
        file.truncate(size)
    assert "past the limit" in refusal(tmp_path / "m.json")


def test_a_missing_file_is_named(tmp_path):
    assert "no such model" in refusal(tmp_path / "m.json")


def test_a_tree_of_format_1_still_drives():
    model = load_model(Path(__file__).parents[1] / "fixtures/format-1/model.json")
    assert model.policy().choose(terrain_snapshot(SETTINGS)).action == "forward"
    assert model.policy().choose(terrain_snapshot(SETTINGS, post)).action == "reverse"
