from io import BytesIO
from pathlib import Path

import pytest
import rosbag
from rospy import Time
from std_msgs.msg import String

from support.cuts import Whole
from support.episodes import bits, listing, make_header, make_steps, write_episode
from support.kills import kill_and_repair
from understudy.datasets.folder import find_episodes
from understudy.datasets.reader import open_episode
from understudy.datasets.repair import files_to_check, repair_file
from understudy.datasets.review import revise_review
from understudy.datasets.salvage import Salvage
from understudy.datasets.writer import EpisodeWriter
from understudy.episode import EpisodeResult


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    return Whole(tmp_path_factory.mktemp("whole"))


def repair(folder):
    return [repair_file(path) for path in files_to_check(folder)]


@pytest.mark.parametrize("zeros", [False, True])
def test_a_cut_at_any_byte_leaves_exactly_the_finished_steps(whole, zeros):
    for length in range(len(whole.data)):
        salvage = Salvage(BytesIO(whole.cut(length, zeros)))
        assert len(list(salvage.steps())) == len(whole.survivors(length)), length
        assert (salvage.result is not None) == (length >= whole.ending_end), length


@pytest.mark.parametrize("zeros", [False, True])
def test_a_cut_bag_is_rebuilt_into_one_that_stock_rosbag_reads(whole, zeros, tmp_path_factory):
    ends = [13, *whole.step_ends, whole.ending_end, len(whole.data) - 45]
    near_ends = [end + offset for end in ends for offset in (-1, 0, 1, 44)]
    last = range(len(whole.data) - 24, len(whole.data))
    for length in {*range(90), *near_ends, *last, *range(0, len(whole.data), 499)}:
        whole.check_repair(tmp_path_factory.mktemp("cut"), length, zeros)


@pytest.mark.parametrize("delay", [0, 0.013, 0.08])
def test_a_killed_recorder_loses_no_finished_step(tmp_path, delay):
    counts = kill_and_repair(tmp_path, delay)
    assert counts["finished_steps"] > 0
    assert counts["lost_steps"] == counts["failed"] == 0


def test_an_abandoned_episode_becomes_an_interrupted_one_and_stays_so(tmp_path):
    write_episode(tmp_path, outcome=None)
    assert [finding.status for finding in repair(tmp_path)] == ["repaired"]
    assert open_episode(tmp_path / "run.bag").result == EpisodeResult("interrupted", 4, 0)
    before = (tmp_path / "run.bag").read_bytes()
    assert [finding.status for finding in repair(tmp_path)] == ["intact"]
    assert (tmp_path / "run.bag").read_bytes() == before
    assert listing(tmp_path) == ["discarded", "run.bag"]


def test_a_live_episode_is_left_to_its_recorder(tmp_path):
    writer = EpisodeWriter(tmp_path, make_header())
    writer.append(make_steps()[0])
    assert [finding.status for finding in repair(tmp_path)] == ["in_use"]
    listed = writer.path
    assert open_episode(writer.finish(EpisodeResult("success", 1, 0))).length == 1
    assert repair_file(listed).status == "in_use"


def test_a_damaged_step_is_left_out_and_the_next_is_unlinked(tmp_path):
    path, pixels = write_episode(tmp_path), make_steps()[1].snapshot["colour"].message.data
    revise_review(path, note="kept")
    path.write_bytes(path.read_bytes().replace(pixels.tobytes(), bytes(len(pixels))))
    (finding,), episode = repair(tmp_path), open_episode(path)
    assert (finding.steps, finding.damaged_steps, episode.review.note) == (4, 1, "kept")
    assert episode.result == EpisodeResult("success", 4, 0)
    links = [(record.id.step, record.previous_action) for record in episode.records()]
    assert links == [(0, ""), (2, ""), (3, "forward"), (4, "reverse")]


@pytest.mark.parametrize("renames", [1, 2, 3])
def test_a_repair_stopped_at_any_rename_is_finished_by_the_next(tmp_path, monkeypatch, renames):
    path = write_episode(tmp_path)
    cut = path.read_bytes()[:-100]
    path.write_bytes(cut)
    allowed, rename = iter(range(renames)), Path.rename

    def rename_until_stopped(source, target):
        if next(allowed, None) is None:
            raise KeyboardInterrupt
        rename(source, target)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Path, "rename", rename_until_stopped)
        repair(tmp_path)
    repair(tmp_path)
    assert listing(tmp_path) == ["discarded", "run.bag"]
    assert (tmp_path / "discarded" / "run.original").read_bytes() == cut
    assert bits(list(find_episodes([tmp_path])[0].steps())) == bits(make_steps())


def test_what_repair_does_not_understand_stays_as_it_is(tmp_path):
    data = write_episode(tmp_path).read_bytes()
    (tmp_path / "run.bag").unlink()
    with rosbag.Bag(str(tmp_path / "plain.bag"), "w") as bag:
        bag.write("/chatter", String("hello"), Time(1))
    files = {
        "newer.bag.active": data.replace(b'{"format":2', b'{"format":3'),
        "headless.bag": data.replace(b'{"format":2', b'["format":2'),
        "plain.bag": (tmp_path / "plain.bag").read_bytes(),
        "plain.bag.active": (tmp_path / "plain.bag").read_bytes()[:-20],
        "text.bag": b"a shopping list",
        "text.bag.active": b"a shopping list",
    }
    for name, content in files.items():
        (tmp_path / name).write_bytes(content)
    for finding in repair(tmp_path):
        assert finding.status == "failed"
        assert finding.problem.startswith(f"{finding.file}: ")
    assert {path.name: path.read_bytes() for path in tmp_path.iterdir()} == files
