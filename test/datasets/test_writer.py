import json
import math
import os
import resource
import shutil
import signal
import threading
import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
import rosbag
import sensor_msgs.msg
from hypothesis import example, given, settings
from hypothesis import strategies as st

from support.episodes import (
    SETTINGS,
    bits,
    listing,
    make_header,
    make_snapshot,
    make_step,
    make_steps,
    only,
    stock_messages,
    write_driving,
    write_episode,
)
from understudy.config.loading import revise
from understudy.datasets import layout
from understudy.datasets.reader import open_episode
from understudy.datasets.repair import repair_file
from understudy.datasets.writer import EpisodeWriter
from understudy.episode import EpisodeResult, Step
from understudy.errors import UnderstudyError
from understudy.messages import (
    ActionResult,
    Choice,
    CompressedImage,
    Proposal,
    Reading,
    header,
    noetic,
)

FLOATS = st.floats(allow_nan=False) | st.just(math.nan)
QUICK = settings(derandomize=True, deadline=None, max_examples=25)


def test_an_episode_comes_back_bit_for_bit(tmp_path):
    fields = {"seed": 2**40, "tags": ("é\n",), "policy": "m.json", "model_hash": "ab"}
    episode = open_episode(write_episode(tmp_path, "día 1", **fields))
    assert episode.header == make_header("día 1", **fields)
    assert episode.result == EpisodeResult("success", 4, 0)
    assert bits(list(episode.steps())) == bits(make_steps("día 1"))
    assert listing(tmp_path) == ["día 1.bag"]


@QUICK
@given(st.lists(FLOATS), st.lists(FLOATS, min_size=16, max_size=16), st.text(), st.binary())
def test_any_scores_poses_text_and_payloads_survive(tmp_path_factory, scores, pose, text, payload):
    data, stamped = np.frombuffer(payload, np.uint8), header(3, text)
    field = noetic.sensor_msgs__msg__PointField("x", 0, 7, 1)
    cloud = noetic.sensor_msgs__msg__PointCloud2(stamped, 1, 0, [field], False, 4, 0, data, True)
    readings = {
        "colour": Reading(CompressedImage(stamped, text, data), np.reshape(pose, (4, 4))),
        "range": Reading(cloud),
    }
    snapshot = replace(make_snapshot("run", 0), readings=readings, previous_action=text)
    proposal = Proposal(snapshot.id, "policy", Choice(text, tuple(scores), text))
    result = ActionResult(snapshot.id, text, False, text, text, True, True)
    step = Step(snapshot, "policy", (proposal,), result, text)

    path = write_episode(tmp_path_factory.mktemp("any"), steps=[step])

    assert bits(list(open_episode(path).steps())) == bits([step])
    record = stock_messages(path)[-2].message.data
    json.loads(record, parse_constant=lambda name: pytest.fail(f"{name} is not JSON"))


def test_numpy_scalars_are_written_as_plain_values(tmp_path):
    snapshot = make_snapshot("run", 0, stamp=np.float64(4))
    proposal = Proposal(snapshot.id, "policy", Choice("forward", (np.float32(0.5),)))
    step = Step(snapshot, "policy", (proposal,), None)
    (read,) = open_episode(write_episode(tmp_path, steps=[step])).outline()
    assert (read.proposals[0].choice.scores, read.snapshot.stamp) == ((0.5,), 4)


def test_stock_rosbag_finds_standard_types_with_their_real_stamps(tmp_path):
    path = write_episode(tmp_path)
    messages = stock_messages(path)
    streams = ["range", "range/camera_info", "colour", "imu", "odometry", "step"]
    assert [m.topic for m in messages] == [
        f"/episode/{t}" for t in ["header", *streams * 5, "ending"]
    ]
    assert json.loads(messages[0].message.data)["format"] == 2
    depths = [m.message for m in messages if m.topic == "/episode/range"]
    assert [depth.header.stamp.to_sec() for depth in depths] == [100, 101.5, 103, 104.5, 106]
    assert depths[2].data == make_steps()[2].snapshot["range"].message.data.tobytes()
    with rosbag.Bag(str(path)) as bag:
        types = bag.get_type_and_topic_info().msg_types
        assert bag.get_end_time() - bag.get_start_time() == pytest.approx(6, abs=0.01)
    assert {name.split("/")[0] for name in types} == {"std_msgs", "sensor_msgs", "nav_msgs"}
    for name in ("Image", "CameraInfo", "Imu"):
        assert types[f"sensor_msgs/{name}"] == getattr(sensor_msgs.msg, name)._md5sum


@QUICK
@given(st.lists(st.sampled_from([0, 1e-7, 5, 1.7e9]) | st.floats(0, 2e9), min_size=1, max_size=6))
@example(stamps=[1e-12, 0, 1.7e9, 5])
def test_bag_time_only_advances_and_never_sleeps_long(tmp_path_factory, stamps):
    steps = [only(make_step(make_snapshot("run", *each)), "colour") for each in enumerate(stamps)]
    path = write_episode(tmp_path_factory.mktemp("clock"), steps=steps)
    times = [message.timestamp.to_nsec() for message in stock_messages(path)]
    assert times[0] > 0
    assert all(0 < pause <= 60e9 for pause in np.diff(times))
    assert bits(list(open_episode(path).steps())) == bits(steps)


def test_a_step_is_whole_in_the_file_when_it_is_synced(tmp_path, monkeypatch):
    writer, synced = EpisodeWriter(tmp_path, make_header()), []
    monkeypatch.setattr(os, "fsync", lambda _: synced.append(writer.path.read_bytes()))
    for step in make_steps():
        writer.append(step)
        assert layout.pack(step)[1].data in synced[-1]
    writer.abandon()


def test_5000_steps_take_flat_memory_and_come_back_once_each(tmp_path, monkeypatch):
    monkeypatch.setattr(os, "fsync", lambda _: None)
    writer = EpisodeWriter(tmp_path, make_header())
    snapshot = only(make_step(make_snapshot("run", 0, size=(40, 50))), "colour").snapshot
    held = []
    for number in range(5000):
        if number == 4400:
            tracemalloc.start()
        if number >= 4400 and number % 100 == 0:
            held.append(tracemalloc.get_traced_memory()[0])
        writer.append(make_step(replace(snapshot, id=replace(snapshot.id, step=number))))
    tracemalloc.stop()
    episode = open_episode(writer.finish(EpisodeResult("step_limit", 5000, 0)))
    # The median, since a table of the interpreter's that is moved counts whole, in one window.
    growth = np.median(np.diff(held)) / 100
    assert growth < 200  # bytes a step; its image has 6,000
    assert [record.id.step for record in episode.records()] == list(range(5000))


def test_a_step_that_cannot_be_written_is_refused_and_spoils_nothing(tmp_path):
    writer = EpisodeWriter(tmp_path, make_header())
    with pytest.raises(UnderstudyError, match="step 0: /episode/range holds a value"):
        writer.append(make_step(make_snapshot("run", 0, stamp=2.0**40)))
    writer.append(make_steps()[0])
    assert open_episode(writer.finish(EpisodeResult("success", 1, 0))).length == 1


def test_an_episode_without_steps_is_still_an_episode(tmp_path):
    episode = open_episode(write_episode(tmp_path, steps=[], outcome="interrupted"))
    assert (episode.length, list(episode.steps())) == (0, [])


@pytest.mark.parametrize("outcome", ["success", None])
def test_a_name_in_use_is_refused(tmp_path, outcome):
    path = write_episode(tmp_path, outcome=outcome)
    before = path.read_bytes()
    with pytest.raises(UnderstudyError, match="already exists"):
        EpisodeWriter(tmp_path, make_header())
    assert path.read_bytes() == before


def test_finishing_never_replaces_a_file_that_appeared_meanwhile(tmp_path):
    writer = EpisodeWriter(tmp_path, make_header())
    writer.append(make_steps()[0])
    (tmp_path / "run.bag").write_text("mine")
    with pytest.raises(UnderstudyError, match="already exists"):
        writer.finish(EpisodeResult("success", 1, 0))
    assert repair_file(writer.path).episode == tmp_path / "run-2.bag"
    assert (tmp_path / "run.bag").read_text() == "mine"


@pytest.mark.parametrize("name", ["", "../up", ".hidden", "two\nlines"])
def test_a_name_that_would_misplace_the_file_is_refused(tmp_path, name):
    with pytest.raises(UnderstudyError, match="cannot be the name"):
        EpisodeWriter(tmp_path, make_header(name))


def test_a_stream_may_not_take_the_topic_of_the_records(tmp_path):
    changes = {"robot": {"streams": {"step": {"kind": "colour", "topic": "/camera"}}}}
    with pytest.raises(UnderstudyError, match="may not be named 'step'"):
        EpisodeWriter(tmp_path, make_header(settings=revise(SETTINGS, changes=changes)))


def test_recording_does_not_start_on_a_nearly_full_disk_or_in_a_file(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    with pytest.raises(UnderstudyError, match=r"cannot record in .*file: File exists"):
        EpisodeWriter(tmp_path / "file", make_header())
    usage = shutil.disk_usage(tmp_path)._replace(free=5_000_000)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: usage)
    with pytest.raises(UnderstudyError, match="only 5 MB are free"):
        EpisodeWriter(tmp_path, make_header())
    assert listing(tmp_path) == ["file"]


def test_a_failed_write_ends_the_recording_and_keeps_the_finished_steps(tmp_path):
    steps, writer = make_steps(size=(100, 100)), EpisodeWriter(tmp_path, make_header())
    for step in steps[:2]:
        writer.append(step)
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    handler = signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (writer.path.stat().st_size + 9000, limits[1]))
    try:
        with pytest.raises(UnderstudyError, match=f"cannot record in {tmp_path}: File too large"):
            writer.append(steps[2])
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        signal.signal(signal.SIGXFSZ, handler)
    with pytest.raises(UnderstudyError, match="closed"):
        writer.append(steps[3])
    assert bits(list(open_episode(repair_file(writer.path).episode).steps())) == bits(steps[:2])


def test_two_recorders_share_a_folder(tmp_path):
    writers = {name: EpisodeWriter(tmp_path, make_header(name)) for name in "ab"}
    for number in range(5):
        for name, writer in writers.items():
            writer.append(make_steps(name)[number])
    for name, writer in writers.items():
        episode = open_episode(writer.finish(EpisodeResult("success", 4, 0)))
        assert bits(list(episode.steps())) == bits(make_steps(name))


def test_append_waits_for_a_disk_that_hangs_so_that_the_robot_is_stopped(tmp_path, monkeypatch):
    episode = open_episode(write_driving(tmp_path / "source", count=2))
    writer, steps = EpisodeWriter(tmp_path, episode.header), list(episode.steps())
    hanging, mended = threading.Event(), threading.Event()
    monkeypatch.setattr("understudy.datasets.writer.SLOWEST_SYNC", 0)
    monkeypatch.setattr("os.fsync", lambda _: (hanging.set(), mended.wait()))
    assert hanging.wait(20)
    appending = threading.Thread(target=writer.append, args=[steps[0]])
    appending.start()
    appending.join(0.3)
    waited = appending.is_alive()
    mended.set()
    appending.join()
    assert waited and open_episode(writer.finish(episode.result)).length == 1
