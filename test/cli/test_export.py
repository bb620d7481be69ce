import csv
import json
import re
import subprocess
from dataclasses import replace

import arff
import cv2
import numpy as np
import pyarrow.parquet as pq
import pytest

from support.blocks import PLACES, write_block_episodes
from support.data_commands import understudy
from support.episodes import (
    ACTIONS,
    SETTINGS,
    driving_settings,
    driving_steps,
    listing,
    make_steps,
    retimed,
    write_driving,
    write_episode,
)
from support.weka import JAR
from understudy.config import Settings
from understudy.config.loading import revise
from understudy.datasets.reader import open_episode
from understudy.datasets.review import revise_review
from understudy.perception import decode
from understudy.tasks.stepfield.features import FEATURE_NAMES, TerrainEncoder
from understudy.training.examples import Demonstrations, Silence, read_examples

SIZE = (60, 80)
TAGS = ('=HYPERLINK("x")', "é %'\r\n@data\n1,2")


@pytest.fixture
def episodes(tmp_path):
    for name in "abc":
        write_episode(tmp_path / "episodes", name, make_steps(name, size=SIZE), tags=TAGS)
    revise_review(tmp_path / "episodes" / "a.bag", note=" +1")
    revise_review(tmp_path / "episodes" / "c.bag", excluded=True)
    return tmp_path / "episodes"


def export(episodes, out, *more):
    ran = understudy("export", episodes, "--out", out, *more, "--json")
    assert ran.code == 0, ran.err
    return json.loads(ran.out)


def features():
    encoder = TerrainEncoder(SETTINGS)
    return [list(encoder.update(step.snapshot).values) for step in make_steps(size=SIZE)[:-1]]


def pixels(cell):
    return cv2.imdecode(np.frombuffer(cell["bytes"], np.uint8), cv2.IMREAD_UNCHANGED)


def test_weka_trains_on_the_arff_whatever_the_tags_say(episodes, tmp_path):
    out = tmp_path / "steps.arff"
    result = export(episodes, out)
    assert (result["steps"], result["left_out"]) == (8, ["c.bag: excluded"])
    j48 = ["java", "-cp", JAR, "weka.classifiers.trees.J48", "-no-cv", "-t", out]
    said = subprocess.run(j48, capture_output=True, text=True, check=True).stdout
    assert re.search(r"Correctly Classified Instances +8 +100", said)
    rows = [[*values, action] for values, action in zip(features(), ACTIONS)]
    assert arff.loads(out.read_text())["data"] == rows * 2


def test_the_csv_has_exact_features_and_no_formulas(episodes, tmp_path):
    export(episodes, tmp_path / "steps.csv")
    with (tmp_path / "steps.csv").open(newline="", encoding="utf-8") as file:
        rows = list(csv.DictReader(file))
    assert [[float(row[name]) for name in FEATURE_NAMES] for row in rows] == features() * 2
    assert [row["action"] for row in rows] == [*ACTIONS] * 2
    assert (rows[0]["tags"], rows[0]["note"]) == ("'" + ", ".join(TAGS), "' +1")


def test_a_blind_frame_is_counted_and_never_given_features(tmp_path):
    steps = make_steps(size=SIZE)
    steps[1].snapshot["range"].message.data[:] = 0
    result = export(write_episode(tmp_path, steps=steps), tmp_path / "steps.csv")
    assert (result["steps"], len(result["left_out"])) == (3, 1)


def test_an_export_has_the_very_steps_and_features_of_training(episodes, tmp_path):
    steps = make_steps("d", size=SIZE)
    raised = steps[1].snapshot["range"].pose.copy()
    raised[2, 3] += 0.2
    steps[1].snapshot.readings["range"] = replace(steps[1].snapshot["range"], pose=raised)
    newest = revise(SETTINGS, changes={"task": {"terrain": {"window": {"x": [0.5, 1.0]}}}})
    write_episode(episodes, "d", steps, settings=newest)
    result = export(episodes, tmp_path / "steps.arff")
    source = Demonstrations.find([episodes], Silence())
    examples = read_examples(source, {"terrain": source.settings.inputs["terrain"]}, Silence())
    rows = [row[:-1] for row in arff.loads((tmp_path / "steps.arff").read_text())["data"]]
    assert rows == examples.inputs["terrain"].tolist() and rows[:4] == features()
    assert (result["steps"], result["left_out"]) == (11, list(examples.left_out))


def test_a_task_with_a_view_is_exported_through_it(tmp_path):
    write_block_episodes(tmp_path / "blocks", 2, repeats=1)
    result = export(tmp_path / "blocks", tmp_path / "set", "--format", "lerobot")
    assert result["steps"] == 2 * len(PLACES)


def test_a_task_without_terrain_has_a_csv_but_no_arff(tmp_path):
    path = write_episode(tmp_path, settings=revise(SETTINGS, changes={"task": {"terrain": None}}))
    assert export(path, tmp_path / "steps.csv")["steps"] == 4
    assert "has none" in understudy("export", path, "--out", tmp_path / "steps.arff").err


def test_the_lerobot_data_set_holds_the_very_frames_and_actions(episodes, tmp_path):
    out = tmp_path / "set"
    export(episodes, out, "--format", "lerobot")
    info = json.loads((out / "meta/info.json").read_text())
    assert (info["codebase_version"], info["total_episodes"], info["total_frames"]) == (
        "v3.0",
        2,
        8,
    )
    rows = pq.read_table(out / info["data_path"].format(chunk_index=0, file_index=1)).to_pylist()
    assert list(rows[0]) == list(info["features"])
    assert [(row["index"], row["timestamp"]) for row in rows] == [(4, 0), (5, 1), (6, 2), (7, 3)]
    for row, step in zip(rows, make_steps(size=SIZE)):
        colour, depth = (step.snapshot[name].message for name in ("colour", "range"))
        assert info["features"]["action"]["names"][np.argmax(row["action"])] == step.label
        assert row["stamp_ns"] == step.snapshot.stamp * 1e9
        assert np.array_equal(
            pixels(row["observation.images.colour"])[..., ::-1], decode.colour(colour)
        )
        assert np.array_equal(pixels(row["observation.images.range"]), decode.depth(depth))
    statistics = json.loads((out / "meta/stats.json").read_text())
    assert statistics["action"]["mean"] == [0.5, 0, 0, 0.25, 0, 0.25, 0, 0]
    assert np.shape(statistics["observation.images.colour"]["mean"]) == (3, 1, 1)


def test_a_lerobot_episode_never_spans_a_break(tmp_path):
    steps = make_steps(actions=["forward"] * 6, size=SIZE)
    steps[1] = replace(steps[1], proposals=())
    steps[4] = replace(steps[4], snapshot=replace(steps[4].snapshot, previous_action=""))
    export(write_episode(tmp_path, steps=steps), tmp_path / "set", "--format", "lerobot")
    listed = pq.read_table(tmp_path / "set/meta/episodes/chunk-000/file-000.parquet").to_pydict()
    assert (listed["length"], listed["dataset_from_index"]) == ([1, 2, 2], [0, 1, 3])


def test_an_export_that_fails_leaves_nothing_behind(episodes, tmp_path):
    write_episode(episodes, "d", make_steps("d", size=(90, 120)))
    ran = understudy("export", episodes, "--out", tmp_path / "set", "--format", "lerobot")
    assert re.search(
        r"d.bag: step 0: .* \(90, 120, 1\), and earlier steps have \(60, 80, 1\)", ran.err
    )
    clone = write_episode(episodes, "e", make_steps("e", driver="policy"))
    assert "no step to train on" in understudy("export", clone, "--out", tmp_path / "x.csv").err
    assert listing(tmp_path) == ["episodes"]


@pytest.mark.parametrize("target", [["steps.csv"], ["set", "--format", "lerobot"]])
def test_only_an_export_is_overwritten_and_only_when_asked(episodes, tmp_path, target):
    out, more, before = tmp_path / target[0], target[1:], listing(episodes)
    export(episodes, out, *more)
    assert "--overwrite" in understudy("export", episodes, "--out", out, *more).err
    assert export(episodes / "a.bag", out, *more, "--overwrite")["steps"] == 4
    for precious in (episodes, episodes / "a.bag"):
        assert understudy("export", episodes, "--out", precious, *more, "--overwrite").code == 1
    assert listing(episodes) == before


def test_any_name_of_an_action_is_a_class_to_weka(tmp_path):
    names = ["?", "50%", "it's, {odd}", "a\\b", "?"]
    settings = revise(SETTINGS, changes={"task": {"actions": {name: {} for name in names}}})
    path = write_episode(tmp_path, steps=make_steps(actions=names, size=SIZE), settings=settings)
    export(path, tmp_path / "steps.arff")
    command = ["java", "-cp", JAR, "weka.core.Instances", tmp_path / "steps.arff"]
    said = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    assert re.search(r"action +Nom +100% +0% +0% +0 / +0% +3 / +60% +4", said), said
    assert [row[-1] for row in arff.loads((tmp_path / "steps.arff").read_text())["data"]] == names


def test_a_csv_has_a_column_per_axis_and_arff_is_refused_without_features(tmp_path):
    path = write_driving(tmp_path, count=5, kind="ackermann")
    assert understudy("export", path, "--out", tmp_path / "x.csv").code == 0
    with (tmp_path / "x.csv").open() as file:
        rows = [(float(row["speed"]), float(row["steering"])) for row in csv.DictReader(file)]
    assert rows == [step.label for step in open_episode(path).outline()]
    assert "has none" in understudy("export", path, "--out", tmp_path / "x.arff").err


def test_lerobot_gets_the_real_rate_times_velocities_and_jpegs(tmp_path):
    steps = retimed(driving_steps(count=40), lambda n: 1.7e9 + n / 10 + 7 * (n >= 30))
    path, out = (
        write_episode(tmp_path, "drive", steps, settings=driving_settings()),
        tmp_path / "set",
    )
    assert understudy("export", path, "--out", out, "--format", "lerobot").code == 0
    info = json.loads((out / "meta/info.json").read_text())
    assert (info["fps"], info["total_episodes"]) == (10, 2)
    assert info["features"]["action"]["names"] == ["linear", "angular"]
    assert "float64" not in {each["dtype"] for each in info["features"].values()}
    rows = pq.read_table(out / "data/chunk-000/file-001.parquet").to_pylist()
    assert [row["timestamp"] for row in rows] == pytest.approx(np.arange(10) / 10)
    for row, step in zip(rows, steps[30:]):
        assert row["action"] == pytest.approx(step.label)
        assert row["stamp_ns"] / 1e9 == pytest.approx(step.snapshot.stamp, abs=1e-6, rel=0)
        jpeg = step.snapshot["colour"].message.data.tobytes()
        assert row["observation.images.colour"]["bytes"] == jpeg
    write_driving(tmp_path, "quick", 30)
    refused = understudy("export", tmp_path, "--out", tmp_path / "both", "--format", "lerobot")
    assert "has one rate" in refused.err


def test_driving_with_features_has_an_arff_with_both_axes(tmp_path):
    given = driving_settings().model_dump()
    given["task"]["terrain"], given["robot"] = SETTINGS.task.terrain, SETTINGS.robot
    steps = [
        replace(driven, snapshot=sensed.snapshot)
        for driven, sensed in zip(driving_steps("run", 4), make_steps(size=SIZE))
    ]
    path = write_episode(tmp_path, steps=steps, settings=Settings.model_validate(given))
    export(path, tmp_path / "steps.arff")
    table = arff.loads((tmp_path / "steps.arff").read_text())
    assert table["attributes"][-2:] == [("linear", "NUMERIC"), ("angular", "NUMERIC")]
    assert table["data"] == [[*values, *step.label] for values, step in zip(features(), steps)]


def test_a_lerobot_export_holds_few_frames_in_memory_at_once(tmp_path, monkeypatch):
    monkeypatch.setattr("understudy.datasets.lerobot.GROUP_BYTES", 1)
    path = write_driving(tmp_path, count=3)
    assert understudy("export", path, "--format", "lerobot", "--out", tmp_path / "out").code == 0
    footer = pq.read_metadata(tmp_path / "out/data/chunk-000/file-000.parquet").to_dict()
    assert [group["num_rows"] for group in footer["row_groups"]] == [1, 1, 1]
    columns = footer["row_groups"][0]["columns"]
    frames = [each for each in columns if each["path_in_schema"].endswith(".bytes")]
    assert [each["statistics"] for each in frames] == [None]  # Those would keep whole frames.


@pytest.mark.parametrize("name", ["out.csv", "out.arff"])
def test_a_run_that_needed_help_is_not_exported_as_a_success(tmp_path, name):
    steps = make_steps(size=SIZE)
    steps[1] = replace(steps[1], intervention="stuck")
    export(write_episode(tmp_path, steps=steps), tmp_path / name)
    text = (tmp_path / name).read_text()
    assert '"assisted"' in text and "success" not in text
