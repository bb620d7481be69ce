import os
import shutil

import pytest

from support.episodes import ACTIONS, SETTINGS, make_header, make_steps, write_episode
from understudy.config.loading import revise
from understudy.datasets.folder import (
    discard,
    find_episodes,
    recorded_seeds,
    restore,
    training_episodes,
)
from understudy.datasets.review import revise_review
from understudy.datasets.writer import EpisodeWriter
from understudy.errors import UnderstudyError


def names(episodes):
    return [episode.header.name for episode in episodes]


def with_task(**changes):
    return revise(SETTINGS, changes={"task": changes})


def test_episodes_share_one_copy_of_their_settings_only_if_the_actions_are_in_one_order(tmp_path):
    backwards = dict(reversed(SETTINGS.task.actions.items()))
    task = SETTINGS.task.model_copy(update={"actions": backwards})
    for name in "ab":
        write_episode(tmp_path, name)
    write_episode(tmp_path, "c", settings=SETTINGS.model_copy(update={"task": task}))
    a, b, c = (episode.header.settings for episode in find_episodes([tmp_path]))
    assert a is b and list(a.task.actions) == list(SETTINGS.task.actions)
    assert list(c.task.actions) == list(backwards)


def test_each_episode_is_found_once_however_it_is_named_copied_or_linked(tmp_path):
    first = write_episode(tmp_path, "a")
    write_episode(tmp_path / "day 2", "b")
    write_episode(tmp_path / "day 3", "b", seed=1)
    shutil.copy(first, tmp_path / "copy.bag")
    (tmp_path / "day 2" / "loop").symlink_to(tmp_path)
    (tmp_path / "._a.bag").write_text("what macOS leaves on a memory stick")
    assert names(find_episodes([tmp_path, first, tmp_path / "day 2"])) == ["a", "b", "b"]


def test_a_missing_or_empty_folder_is_named(tmp_path):
    write_episode(tmp_path / "full")
    (tmp_path / "empty").mkdir()
    for name, cause in [("empty", "no finished episodes"), ("absent", "no such")]:
        with pytest.raises(UnderstudyError, match=f"{name}: .*{cause}"):
            find_episodes([tmp_path / "full", tmp_path / name])


def test_an_interrupted_episode_is_an_error_and_a_live_one_a_warning(tmp_path, caplog):
    write_episode(tmp_path, "a")
    writer = EpisodeWriter(tmp_path, make_header("b"))
    assert names(find_episodes([tmp_path])) == ["a"]
    assert "b.bag.active is still being recorded" in caplog.text
    writer.abandon()
    with pytest.raises(UnderstudyError, match=r"b.bag.active: .*understudy repair"):
        find_episodes([tmp_path])


def test_training_follows_reviews_and_the_task_and_says_what_it_left_out(tmp_path):
    for name, outcome in zip("abcd", ["success", "failure", "failure", "success"]):
        write_episode(tmp_path, name, outcome=outcome, settings=with_task(train_on="successes"))
    before = (tmp_path / "c.bag").read_bytes()
    revise_review(tmp_path / "c.bag", outcome="success")
    revise_review(tmp_path / "d.bag", excluded=True, note="lens cap")
    kept, left_out = training_episodes([tmp_path])
    assert names(kept) == ["a", "c"]
    assert [(episode.header.name, why) for episode, why in left_out] == [
        ("b", "its outcome is failure, and stepfield trains on successes"),
        ("d", "excluded: lens cap"),
    ]
    assert (tmp_path / "c.bag").read_bytes() == before
    with pytest.raises(UnderstudyError, match=r"no episode to train on .*lens cap"):
        training_episodes([tmp_path / "d.bag"])


def test_a_copy_does_not_bring_an_excluded_episode_back(tmp_path):
    path = write_episode(tmp_path)
    shutil.copy(path, tmp_path / "a copy.bag")
    revise_review(path, excluded=True)
    assert [episode.excluded for episode in find_episodes([tmp_path])] == [True]
    revise_review(write_episode(tmp_path / "backup"), outcome="failure")
    with pytest.raises(UnderstudyError, match="different reviews"):
        find_episodes([tmp_path])


def test_a_misspelt_review_is_an_error(tmp_path):
    write_episode(tmp_path)
    (tmp_path / "run.review.json").write_text('{"exclude": true}')
    with pytest.raises(UnderstudyError, match=r"run.review.json: unknown key 'exclude'"):
        find_episodes([tmp_path])


@pytest.mark.parametrize(
    ("changes", "difference"),
    [
        ({"name": "corridor"}, "task corridor, and the other stepfield"),
        ({"actions": {"wait": {}}}, "actions .*wait"),
        ({"actions": {"forward": {"duration": 3}}}, "action forward with duration 3.0"),
        ({"settle": 2}, "settle 2.0"),
    ],
)
def test_actions_that_mean_different_things_are_not_mixed(tmp_path, changes, difference):
    write_episode(tmp_path, "a")
    write_episode(
        tmp_path, "b", settings=with_task(step_limit=9, actions={"forward": {"key": "5"}})
    )
    assert len(training_episodes([tmp_path])[0]) == 2
    write_episode(tmp_path, "c", settings=with_task(**changes))
    with pytest.raises(
        UnderstudyError, match=f"c.bag cannot be mixed with .*a.bag: one has {difference}"
    ):
        training_episodes([tmp_path])


def test_a_discard_is_undone_with_its_review_and_overwrites_nothing(tmp_path):
    write_episode(tmp_path, "a")
    path = write_episode(tmp_path, "b")
    revise_review(path, note="first")
    aside = discard(path)
    assert names(find_episodes([tmp_path])) == ["a"]
    write_episode(tmp_path, "b", seed=2)
    with pytest.raises(UnderstudyError, match="already exists"):
        restore(aside)
    assert discard(path).name == "b-2.bag"
    assert restore(aside) == path
    assert [episode.review.note for episode in find_episodes([tmp_path])] == ["", "first"]


def test_only_seeds_run_to_the_end_with_the_same_settings_count_as_recorded(tmp_path):
    assert recorded_seeds(tmp_path / "absent", SETTINGS) == set()
    for seed, outcome in enumerate(["success", "failure", "interrupted", None]):
        write_episode(tmp_path, f"run{seed}", outcome=outcome, seed=seed)
    write_episode(tmp_path, "other", seed=8, settings=with_task(step_limit=9))
    write_episode(tmp_path, "unseeded")
    write_episode(tmp_path, "clone", seed=5, driver="policy")
    write_episode(tmp_path, "operator", seed=6, driver="teleop")
    assert recorded_seeds(tmp_path, SETTINGS) == {0, 1}


def test_a_run_is_trained_on_once_however_many_files_hold_it(tmp_path):
    whole = write_episode(tmp_path / "backup", "a", seed=1)
    write_episode(tmp_path, "a", make_steps("a")[:2], "interrupted", seed=1)
    write_episode(tmp_path, "b", seed=1)
    write_episode(tmp_path, "c", make_steps("c", ACTIONS[:2]), seed=1)
    write_episode(tmp_path, "d", make_steps("d", ACTIONS[::-1]), seed=1)
    write_episode(tmp_path, "e", seed=1, tags=("difficult",))
    write_episode(tmp_path, "f", seed=2)
    write_episode(tmp_path, "g", seed=1, simulated=False)
    kept, left_out = training_episodes([tmp_path])
    assert names(kept) == list("adefg")
    assert [(episode.path.name, why) for episode, why in left_out] == [
        ("a.bag", f"the same run as {whole}"),
        ("b.bag", f"the same seed and steps as {whole}"),
        ("c.bag", f"the same seed and steps as {whole}"),
    ]


def test_a_relative_link_to_a_bag_is_discarded_and_restored(tmp_path):
    bag, link = write_episode(tmp_path / "store"), tmp_path / "set" / "run.bag"
    link.parent.mkdir()
    link.symlink_to("../store/run.bag")
    assert discard(link).resolve() == bag
    assert restore(link) == link and os.readlink(link) == "../store/run.bag"
