"""Edits of labels, in the review and through everything that reads them."""

import csv
import json
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import understudy as api
from support.data_commands import understudy
from support.episodes import (
    SETTINGS,
    driving_settings,
    driving_steps,
    listing,
    make_header,
    make_steps,
    write_driving,
    write_episode,
)
from understudy.config.loading import revise
from understudy.datasets import names
from understudy.datasets.edits import Edit
from understudy.datasets.folder import find_episodes, training_episodes
from understudy.datasets.live_edits import LiveEdits
from understudy.datasets.reader import open_episode
from understudy.datasets.repair import repair_file
from understudy.datasets.review import Review, change_review
from understudy.datasets.writer import EpisodeWriter

RECORDED = ["forward", "spin_left", "forward", "reverse", ""]
RELEASED = Path(__file__).parents[1] / "fixtures/format-1/episode.bag"


def run(*arguments):
    ran = understudy(*arguments)
    assert ran.code == 0, ran.err
    return ran


def result(*arguments):
    return json.loads(run(*arguments, "--json").out)


def labels(path):
    (episode,) = find_episodes([path])
    found = [step.label for step in episode.steps()]
    assert found == [step.label for step in episode.outline()]
    return found


def write(folder, name="run", **fields):
    return write_episode(folder, name, make_steps(name, size=(30, 40)), **fields)


def test_steps_are_relabelled_dropped_and_restored_and_the_bag_never_changes(tmp_path):
    path = write_episode(tmp_path)
    before = path.read_bytes()
    run("edit", path, "--steps", "0:2", "--label", "reverse")
    said = run("edit", path, "--steps", "1", "--drop").out
    assert "step 0 relabelled reverse\n  step 1 dropped" in said
    assert labels(path) == ["reverse", "", "reverse", "reverse", ""]
    assert [step.action for step in open_episode(path).outline()] == RECORDED
    run("edit", path, "--steps", "1:", "--restore")
    assert labels(path) == ["reverse", *RECORDED[1:]]
    run("edit", path, "--restore")
    assert (labels(path), path.read_bytes()) == (RECORDED, before)


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.lists(st.tuples(st.integers(0, 9), st.integers(0, 5), st.sampled_from([*"ab", None, 0]))))
def test_each_step_has_the_last_edit_that_covered_it(changes):
    review, expected = Review(), [0] * 16
    for first, more, label in changes:
        last = first + more
        if label == 0:
            review = review.restored(first, last)
        else:
            review = review.edited(Edit(first=first, last=last, label=label))
        expected[first : last + 1] = [label] * (more + 1)
    stored = Review.model_validate_json(review.model_dump_json())
    assert [edit.label if (edit := stored.edit_of(n)) else 0 for n in range(16)] == expected


def test_every_reader_honours_an_edit_made_after_the_cache_was_filled(tmp_path):
    path = write(tmp_path / "data")
    assert len(api.load_dataset(path)) == 4
    run("edit", path, "--steps", "0", "--drop")
    run("edit", path, "--steps", "3", "--label", "spin_left")
    wanted = ["spin_left", "forward", "spin_left"]

    data = api.load_dataset(path)
    assert [data.actions[label] for label in data.labels] == wanted
    trained = result("train", path, "--model", "tree", "--no-mirror", "--out", tmp_path / "t.json")
    assert trained["left_out"] == ["1 step of run.bag: dropped by an edit"]
    for counts in (trained["histogram"], result("inspect", path)["actions"]):
        assert {name: n for name, n in counts.items() if n} == {"spin_left": 2, "forward": 1}
    run("export", path, "--out", tmp_path / "t.csv")
    rows = list(csv.DictReader((tmp_path / "t.csv").read_text().splitlines()))
    assert ([row["action"] for row in rows], rows[-1]["executed"]) == (wanted, "reverse")
    scored = result("evaluate", "forward", "--on", path)
    assert (scored["steps"], scored["agreement"]) == (3, pytest.approx(1 / 3))


@pytest.mark.parametrize("label", ["0.1,-0.2", "0.1, -0.2", "angular=-0.2,linear=.1", "0.1 -2e-1"])
def test_a_stretch_of_driving_takes_a_number_for_each_axis(tmp_path, label):
    path = write_driving(tmp_path, count=4)
    before = labels(path)
    run("edit", path, "--steps", "1:2", "--label", label)
    assert labels(path) == [before[0], (0.1, -0.2), (0.1, -0.2), before[3]]
    assert api.load_dataset(path).labels[1].tolist() == pytest.approx([0.1, -0.2])


def test_edits_of_a_format_1_episode_follow_it_through_a_rename(tmp_path):
    path = Path(shutil.copy(RELEASED, tmp_path))
    run("edit", path, "--steps", "0", "--label", "reverse", "--tag", "old")
    (tmp_path / "later").mkdir()
    path.rename(tmp_path / "later/renamed.bag")
    run("edit", tmp_path, "--tag", "kept")
    assert labels(tmp_path) == ["reverse", ""]
    assert find_episodes([tmp_path])[0].tags == ("old", "kept")


def test_of_a_failed_run_a_relabelled_step_is_a_correction(tmp_path):
    strict = revise(SETTINGS, changes={"task": {"train_on": "successes"}})
    path = write_episode(tmp_path, outcome="failure", settings=strict)
    assert "left out of training" in run("edit", path, "--steps", "0", "--drop").out
    run("edit", path, "--steps", "1", "--label", "reverse")
    (episode,), _ = training_episodes([path])
    assert [step.label for step in episode.steps()] == ["", "reverse", "", "", ""]


def test_of_two_recordings_of_one_run_the_edited_one_is_learnt(tmp_path):
    write_episode(tmp_path, "a", seed=1)
    run("edit", write_episode(tmp_path, "b", seed=1), "--steps", "0", "--drop")
    assert [episode.header.name for episode in training_episodes([tmp_path])[0]] == ["b"]


def test_edits_made_at_once_are_all_kept(tmp_path):
    path = write_episode(tmp_path)
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda n: change_review(path, lambda old: old.marked(n)), range(8)))
    assert open_episode(path).review.marks == tuple(range(8))


MISTAKES = {
    "--steps 9 --drop": "has the steps 0 to 4",
    "--steps 3:1 --drop": "the first step comes after the last",
    "--steps 1-3 --drop": "as 12 or 12:20",
    "--steps -1 --drop": "as 12 or 12:20",
    "--steps= --restore": "needs --steps",
    "--steps 1": "needs one of --label",
    "--drop": "inspect --exclude",
    "--steps 1 --drop --restore": "only one of --drop and --restore",
    "--steps 1:2 --mark": "takes one step",
    "--steps 1 --label foward --tag a": "Did you mean 'forward'",
    "--steps 1 --drop --tag=": "cannot be empty",
    "--untag wet": "unknown tag 'wet'",
}


@pytest.mark.parametrize(("options", "message"), MISTAKES.items())
def test_a_mistaken_edit_says_why_and_changes_nothing(tmp_path, options, message):
    ran = understudy("edit", write_episode(tmp_path), *options.split())
    assert (ran.code, listing(tmp_path)) == (1, ["run.bag"])
    assert message in ran.err


@pytest.mark.parametrize(
    "label", ["forward", "0.1", "0,1,0,2", "linear=0,linear=0", "nan,0", "0,9"]
)
def test_a_command_that_the_task_could_not_give_is_no_label(tmp_path, label):
    ran = understudy("edit", write_driving(tmp_path, count=2), "--steps", "0", "--label", label)
    assert "a number for each axis" in ran.err or " must be " in ran.err
    assert listing(tmp_path) == ["drive.bag"]


def test_tags_select_what_is_trained_on_exported_and_reported(tmp_path):
    data = tmp_path / "data"
    paths = [write(data, name, tags=("wet",)) for name in "abc"]
    run("edit", *paths[:2], "--tag", "night")
    run("edit", paths[0], "--untag", "wet")
    tree = ("--model", "tree", "--out", tmp_path / "t.json")
    assert result("train", data, *tree, "--tag", "night")["episodes"] == 2
    table = ("--out", tmp_path / "t.csv")
    assert result("export", data, *table, "--tag", "night", "--skip-tag", "wet")["episodes"] == 1
    (shown,) = result("report", data, "--out", tmp_path / "r.html", "--tag", "night,wet")["tables"]
    assert shown["rows"][0]["score"]["episodes"] == 3
    assert set(api.load_dataset(data, tags="wet", skip_tags=["night"]).episodes) == {"c"}
    typo = understudy("export", data, *table, "--overwrite", "--skip-tag", "nigth")
    assert "the choices are night, wet" in typo.err


def test_an_episode_is_found_by_its_name_or_a_unique_part(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("run-1", "run-11", "walk"):
        write_episode(tmp_path / "data", name)
    Path("data/walk.bag").rename("data/stroll.bag")
    meant = {"run-1": "run-1", "data/-11": "run-11", "run-1.bag": "run-1", "alk": "walk"}
    for given_as, name in {**meant, "troll": "walk"}.items():
        assert result("inspect", given_as)["details"][0]["name"] == name
    assert "could mean 2 episodes: data/run-1.bag, data/run-11" in understudy("edit", "run").err
    assert "no such folder or episode" in understudy("edit", "11.bag").err
    assert result("repair", "troll")["intact"] == 1
    run("inspect", "troll", "--discard")
    assert "no such" in understudy("edit", "troll").err
    run("inspect", "troll", "--restore")
    assert "stroll.bag" in listing(tmp_path / "data")
    monkeypatch.setattr(names, "MAX_ENTRIES", 2)
    assert "put its folder before it" in understudy("edit", "troll").err


def recording(folder, settings, steps):
    writer = EpisodeWriter(folder, make_header(settings=settings))
    edits = LiveEdits(writer, bool(settings.task.action_space))
    for step in steps:
        yield edits
        writer.append(step)
        edits.add(step)
    writer.abandon()


def test_each_press_drops_one_more_step_and_survives_a_crash(tmp_path):
    for number, edits in enumerate(recording(tmp_path, SETTINGS, make_steps())):
        if number == 0:
            assert edits.drop_last() == "No demonstrated step is left to drop"
            edits.mark()
        if number == 2:
            edits.drop_last(under_way=2)
            edits.drop_last(under_way=2)
    repaired = repair_file(tmp_path / "run.bag.active").episode
    assert labels(repaired) == ["forward", "", "", "reverse", ""]
    assert (open_episode(repaired).review.marks, open_episode(repaired).tags) == ((0,), ("marked",))


def test_restoring_everything_also_clears_a_step_that_a_crash_lost(tmp_path):
    path = write_episode(tmp_path)
    change_review(path, lambda old: old.marked(5).edited(Edit(first=4, last=5, label=None)))
    run("edit", path, "--restore")
    assert open_episode(path).review == Review()


def test_two_numbers_are_not_joined_into_one_step(tmp_path):
    path = write_driving(tmp_path, count=14)
    assert "as 12 or 12:20" in understudy("edit", path, "--steps", "1 2", "--drop").err
    run("edit", path, "--steps", " 1 : 2 ", "--drop")
    assert open_episode(path).review.edits == (Edit(first=1, last=2, label=None),)


def test_a_press_drops_five_seconds_of_driving(tmp_path):
    slow = driving_settings(rate=8)
    for number, edits in enumerate(recording(tmp_path, slow, driving_steps("run", 91, slow))):
        if number == 90:
            assert edits.drop_last() == "Dropped steps 50 to 89 from training"
            assert edits.drop_last() == "Dropped steps 10 to 49 from training"
    found = labels(repair_file(tmp_path / "run.bag.active").episode)
    assert [number for number, label in enumerate(found) if label] == [*range(10), 90]
