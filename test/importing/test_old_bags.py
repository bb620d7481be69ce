"""ROS 1 bags as they were written in 2010 and before, and the advice for unreadable ones."""

import re
import subprocess

import numpy as np
import pytest
import rosbag
from rosbags import rosbag1

from support.importing import DRIVEN, commands, labelled, refusal, run
from support.plain_bags import ROS1, START, by_arrival, frames, write_bag
from understudy import wire
from understudy.datasets.bag_format import UINT32, pack_fields, sized
from understudy.importing.bags import find_recordings
from understudy.messages import header

RECORDS = [*frames(6), *commands()]
INDEX = re.compile(rb"(?s)op=\x04.{29}count=(.{4}).{4}")
"""An index record, up to its count and its length."""
PARTS = (
    f"\n{'=' * 80}\nMSG: roslib/Header\nuint32 seq\ntime stamp\nstring frame_id"
    f"\n{'=' * 80}\nMSG: sensor_msgs/RegionOfInterest\n"
    "uint32 x_offset\nuint32 y_offset\nuint32 height\nuint32 width"
)
OLD_INFO = (
    "Header header\nuint32 height\nuint32 width\nRegionOfInterest roi\n"
    f"float64[5]  D # 5x1 vector\nfloat64[9]  K\nfloat64[9]  R\nfloat64[12] P{PARTS}"
)
HEADER = wire.encode(header(START, "eye"))


def write_with(path, topic, kind, definition, raw):
    """The usual records, and one message of a type that is defined as given."""
    with rosbag1.Writer(path) as bag:
        old = bag.add_connection(topic, kind, msgdef=definition, md5sum="0" * 32)
        bag.write(old, round(START * 1e9), raw)
        types = {topic: message.__msgtype__ for _, topic, message in RECORDS}
        usual = {topic: bag.add_connection(topic, types[topic], typestore=ROS1) for topic in types}
        for arrival, topic, message in by_arrival(RECORDS):
            bag.write(usual[topic], round(arrival * 1e9), wire.encode(message))
    return path


def write_as_stock(path):
    """`rosbag reindex` empties a bag that rosbags wrote, whose header is 8 bytes shorter."""
    plain = write_bag(path.with_name("plain.bag"), RECORDS)
    with rosbag.Bag(str(plain)) as source, rosbag.Bag(str(path), "w", chunk_threshold=999) as copy:
        for each in source.read_messages(raw=True):
            copy.write(*each, raw=True)
    return path


def stock_tool(*arguments):
    subprocess.run(["rosbag", *arguments], check=True, capture_output=True, timeout=100)


def test_a_bag_whose_indexes_have_the_wrong_length_is_read_as_rosbag_reads_it(tmp_path):
    bag = write_as_stock(tmp_path / "2010.bag")
    content, changed = INDEX.subn(lambda found: found[0][:-4] + UINT32.pack(8), bag.read_bytes())
    bag.write_bytes(content)
    with rosbag.Bag(str(bag)) as stock:
        assert changed and len(list(stock.read_messages(raw=True))) == len(RECORDS)
    run(tmp_path, bag)
    assert labelled(tmp_path) == DRIVEN


def test_the_camera_info_of_2010_is_read_as_todays(tmp_path):
    numbers = np.arange(35.0)
    raw = HEADER + np.array([4, 6, 1, 0, 4, 5], "<u4").tobytes() + numbers.tobytes()
    topic = "/front/camera_info"
    bag = write_with(tmp_path / "2010.bag", topic, "sensor_msgs/msg/CameraInfo", OLD_INFO, raw)
    run(tmp_path, bag)
    assert labelled(tmp_path) == DRIVEN
    info = find_recordings([bag])[0].firsts([topic])[topic]
    assert (info.header, info.height, info.width) == (header(START, "eye"), 4, 6)
    assert (info.distortion_model, info.roi.x_offset, info.roi.width) == ("plumb_bob", 1, 5)
    assert np.array_equal(np.concatenate([info.D, info.K, info.R, info.P]), numbers)


def test_another_version_of_a_type_is_not_called_damage(tmp_path):
    kind = "sensor_msgs/msg/CameraInfo"
    write_with(tmp_path / "bad.bag", "/info", kind, f"Header header{PARTS}", HEADER)
    assert "/info has another version of sensor_msgs/CameraInfo" in refusal(tmp_path, None)
    (tmp_path / "bad.bag").unlink()
    write_bag(tmp_path / "bad.bag", RECORDS, suffix=b"?")
    assert "/front/image is damaged" in refusal(tmp_path, None)


@pytest.mark.parametrize("spoilt", ["count", "time"])
def test_a_wrong_index_is_named_without_advice_to_reindex_which_would_keep_it(tmp_path, spoilt):
    bag = write_as_stock(tmp_path / "bad.bag")
    content = bytearray(bag.read_bytes())
    index = INDEX.search(content)
    content[index.start(1) if spoilt == "count" else index.end() + 4] ^= 4
    bag.write_bytes(content)
    said = refusal(tmp_path, None)
    assert "index does not match" in said and "reindex" not in said.rpartition("bad.bag")[2]


def test_the_advice_for_a_bag_that_was_cut_short_mends_it(tmp_path):
    bag = write_as_stock(tmp_path / "bad.bag")
    content = bag.read_bytes()
    bag.write_bytes(content[: content.rindex(b"compression=") + 100])
    assert "`rosbag reindex`" in refusal(tmp_path, None)
    stock_tool("reindex", bag)
    run(tmp_path, bag)
    assert labelled(tmp_path) == DRIVEN


def test_a_bag_in_format_1_is_named_and_the_advice_updates_it(tmp_path):
    content = b"#ROSRECORD V1.2\n"
    defined = set()
    for arrival, topic, message in by_arrival(RECORDS):
        name = wire.type_name(type(message))
        text, md5 = wire.definition(name)
        fields = {"topic": topic.encode(), "md5": md5.encode(), "type": name.encode()}
        if topic not in defined:
            defined.add(topic)
            content += sized(pack_fields(op=b"\1", **fields, **{"def": text.encode()})) + sized(b"")
        sec, nsec = map(UINT32.pack, divmod(round(arrival * 1e9), 10**9))
        content += sized(pack_fields(op=b"\2", **fields, sec=sec, nsec=nsec))
        content += sized(wire.encode(message))
    (tmp_path / "bad.bag").write_bytes(content)
    assert "old format 1); `rosbag fix OLD NEW`" in refusal(tmp_path, None)
    stock_tool("fix", tmp_path / "bad.bag", tmp_path / "new.bag")
    run(tmp_path, tmp_path / "new.bag")
    assert labelled(tmp_path) == DRIVEN
