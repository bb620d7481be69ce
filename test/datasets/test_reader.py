from pathlib import Path

import pytest
import rosbag
from rospy import Time
from std_msgs.msg import String

from support.episodes import ACTIONS, bits, make_steps, stock_messages, write_episode
from understudy.datasets.reader import open_episode
from understudy.episode import EpisodeResult
from understudy.errors import UnderstudyError

FIXTURES = Path(__file__).parents[1] / "fixtures"


def test_the_episode_of_format_1_opens_whole():
    episode = open_episode(FIXTURES / "format-1" / "episode.bag")
    first, last = episode.steps()
    assert (episode.header.settings.task.name, episode.header.seed) == ("stepfield", 7)
    assert episode.result == EpisodeResult("step_limit", 1, 0)
    assert (first.label, first.result.completed, last.result) == ("forward", True, None)
    assert (last.snapshot.stamp, last.snapshot.previous_action) == (2.92, "forward")
    depth = first.snapshot["range"]
    assert (depth.message.encoding, depth.info.width) == ("16UC1", 160)
    assert (depth.info.K[0], depth.pose[0, 3]) == pytest.approx((82.28, 0.3), abs=0.01)
    assert len(stock_messages(episode.path)) == 12


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda data: b"", "the file is empty"),
        (lambda data: b"\x89PNG\xff" + data, "not a ROS 1 bag"),
        (lambda data: data[:7], "cut short.*understudy repair"),
        (lambda data: data[:-1], "cut short.*understudy repair"),
        (lambda data: data.replace(b'{"format":2', b'{"format":3'), "format 3.*update"),
        (lambda data: data.replace(b'"settle"', b'"nettle"'), "header fails its checksum"),
        (lambda data: data.replace(b'"reverse","sc', b'"forward","sc'), "checksum"),
        (lambda data: data.replace(b'"success"', b'"failure"'), "checksum"),
    ],
)
def test_a_bad_file_gives_one_line_with_its_name_and_the_cause(tmp_path, spoil, cause):
    path = write_episode(tmp_path)
    path.write_bytes(spoil(path.read_bytes()))
    with pytest.raises(UnderstudyError, match=f"^{path}: .*{cause}.*$"):
        open_episode(path)


def test_another_kind_of_bag_points_to_import(tmp_path):
    with rosbag.Bag(str(tmp_path / "plain.bag"), "w") as bag:
        bag.write("/chatter", String("hello"), Time(1))
    with pytest.raises(UnderstudyError, match=r"plain.bag: .*understudy import"):
        open_episode(tmp_path / "plain.bag")


def test_a_spoilt_pixel_is_caught_and_does_not_trouble_the_outline(tmp_path):
    path, pixels = write_episode(tmp_path), make_steps()[2].snapshot["colour"].message.data
    path.write_bytes(path.read_bytes().replace(pixels.tobytes(), pixels[::-1].tobytes()))
    episode = open_episode(path)
    assert [step.label for step in episode.outline()] == [*ACTIONS, ""]
    with pytest.raises(UnderstudyError, match="'colour' message of step 2 fails its checksum"):
        list(episode.steps())


def test_an_episode_compressed_by_stock_rosbag_is_the_same_episode(tmp_path):
    path = write_episode(tmp_path)
    with rosbag.Bag(str(path)) as old, rosbag.Bag(str(tmp_path / "bz2.bag"), "w", "bz2") as new:
        for message in old.read_messages(raw=True):
            new.write(*message, raw=True)
    assert bits(list(open_episode(tmp_path / "bz2.bag").steps())) == bits(make_steps())
