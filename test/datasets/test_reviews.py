import pytest

from support.episodes import listing, write_episode
from understudy.datasets.folder import discard, find_episodes
from understudy.datasets.reader import open_episode
from understudy.datasets.repair import files_to_check, repair_file
from understudy.datasets.review import revise_review
from understudy.errors import UnderstudyError


def excluded(folder):
    return {episode.header.name: episode.excluded for episode in find_episodes([folder])}


@pytest.mark.parametrize("name", ["bad.bag", "RUN.BAG", "later/run.bag", "later/bad.bag"])
@pytest.mark.parametrize("released", [False, True])
def test_an_exclusion_follows_a_bag_that_is_renamed_or_moved(tmp_path, name, released):
    path = write_episode(tmp_path)
    if released:
        (tmp_path / "run.review.json").write_text('{"excluded": true}')
    else:
        revise_review(path, excluded=True)
    write_episode(tmp_path / "later", "other")
    path.rename(tmp_path / name)
    assert excluded(tmp_path) == {"run": True, "other": False}


def test_a_renamed_bag_keeps_its_one_review_through_changes_and_repair(tmp_path):
    revise_review(write_episode(tmp_path), excluded=True)
    path = (tmp_path / "run.bag").rename(tmp_path / "bad.bag")
    revise_review(path, note="lens cap")
    path.write_bytes(path.read_bytes()[:-3000])
    assert open_episode(repair_file(path).episode).excluded
    revise_review(path, excluded=False)
    assert excluded(tmp_path) == {"run": False}
    assert listing(tmp_path) == ["bad.bag", "discarded", "run.review.json"]


def test_a_review_does_not_pass_to_an_episode_that_takes_its_bags_name(tmp_path):
    revise_review(write_episode(tmp_path, "a"), excluded=True)
    (tmp_path / "a.bag").rename(tmp_path / "z.bag")
    other = write_episode(tmp_path, "b").rename(tmp_path / "a.bag")
    revise_review(other, note="fine")
    assert excluded(tmp_path) == {"a": True, "b": False}
    discard(other)
    assert excluded(tmp_path) == {"a": True}


def test_a_note_on_a_moved_bag_does_not_silently_undo_its_exclusion(tmp_path):
    revise_review(write_episode(tmp_path), excluded=True)
    (tmp_path / "later").mkdir()
    revise_review((tmp_path / "run.bag").rename(tmp_path / "later" / "run.bag"), note="hm")
    with pytest.raises(UnderstudyError, match="two different reviews"):
        find_episodes([tmp_path])


def test_names_in_capitals_are_episodes_like_any_other(tmp_path):
    write_episode(tmp_path, "a").rename(tmp_path / "A.BAG")
    write_episode(tmp_path, "b", outcome=None).rename(tmp_path / "B.BAG.ACTIVE")
    assert [repair_file(path).status for path in files_to_check(tmp_path)] == ["intact", "repaired"]
    discard(tmp_path / "A.BAG")
    assert excluded(tmp_path) == {"b": False}
