"""Steps on either side of 1 MiB, the size at which rosbags would end a chunk by itself."""

import itertools
import os
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from rosbags.rosbag1 import Writer

from support.episodes import (
    bits,
    make_header,
    make_snapshot,
    make_step,
    stock_messages,
    write_episode,
)
from understudy.datasets import layout
from understudy.datasets.folder import find_episodes
from understudy.datasets.reader import open_episode
from understudy.datasets.repair import repair_file
from understudy.episode import EpisodeResult
from understudy.messages import CompressedImage, Reading, header
from understudy.wire import typestore

MIB = 2**20
BIG = 800 * 600 * 3
SIZES = st.sampled_from([0, 100, MIB // 2, BIG]) | st.integers(MIB - 300, MIB + 1)
STREAMS = st.lists(st.tuples(st.sampled_from("abc"), SIZES), max_size=3).map(dict)


@pytest.fixture(scope="module", autouse=True)
def _no_waiting_for_the_disk():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(os, "fsync", lambda _: None)
        yield


def sized_steps(sizes):
    """A step for each mapping from stream to payload bytes, with the streams in that order."""
    random, steps = np.random.default_rng(0), []
    for number, streams in enumerate(sizes):
        snapshot, readings = make_snapshot("run", number), {}
        for stream, size in streams.items():
            data = np.frombuffer(random.bytes(size), np.uint8)
            readings[stream] = Reading(CompressedImage(header(number, stream), "raw", data))
        steps.append(make_step(replace(snapshot, readings=readings)))
    return steps


def write_with_stale_index(folder, steps):
    """Write as version 0.1.0 did, which ended chunks itself and let rosbags end them too."""
    opening = layout.Opening.of(format=layout.FORMAT, episode=make_header()).on(layout.HEADER)
    digest, chunks = layout.Digest(opening), [[opening]]
    for sensors, record in map(layout.pack, steps):
        digest.add(record)
        chunks += [sensors, [record]]
    chunks.append([digest.closing(EpisodeResult("success", len(steps), 0)).on(layout.ENDING)])
    connections, shapes, times = {}, {}, itertools.count(10**9, 1000)
    with Writer(folder / "run.bag") as bag:
        for messages in chunks:
            for topic, kind, data in messages:
                if topic not in connections:
                    name = kind.name.replace("/", "/msg/")
                    connections[topic] = bag.add_connection(topic, name, typestore=typestore())
                bag.write(connections[topic], next(times), data)
            chunk = bag.chunks[-1]
            bag.write_chunk(chunk)
            chunk.connections = shapes.setdefault(tuple(chunk.connections), chunk.connections)
    return folder / "run.bag"


def assert_we_read(path, steps):
    episode = open_episode(path)
    assert episode.length == len(steps)
    assert [record.id.step for record in episode.records()] == list(range(len(steps)))
    assert bits(list(episode.steps())) == bits(steps)


def assert_stock_rosbag_reads(path, steps):
    expected = []
    for step in steps:
        for stream, reading in step.snapshot.readings.items():
            expected.append((f"/episode/{stream}", reading.message.data.tobytes()))
        expected.append((layout.STEP, layout.pack(step)[1].data[4:].decode()))
    assert [(each.topic, each.message.data) for each in stock_messages(path)[1:-1]] == expected


@settings(derandomize=True, deadline=None, max_examples=25)
@given(st.lists(STREAMS, min_size=1, max_size=5), st.sampled_from([0, 0, 0, MIB]))
@example([{"a": BIG}] * 3, 0)
@example([{"a": MIB // 2, "b": MIB // 2}, {"b": BIG, "a": 1}, {"a": 1, "b": BIG}], 0)
@example([{"a": 1}] * 3, MIB)
def test_messages_of_any_size_and_order_come_back_to_us_and_to_stock_rosbag(
    tmp_path_factory, sizes, text_length
):
    text = "x" * text_length
    steps = [replace(step, intervention=text) for step in sized_steps(sizes)]
    path = write_episode(tmp_path_factory.mktemp("sizes"), steps=steps, tags=(text,))
    assert_we_read(path, steps)
    assert_stock_rosbag_reads(path, steps)
    assert repair_file(path).status == "intact"
    path.unlink()


@pytest.mark.parametrize("sizes", [[BIG] * 4, [1, BIG, BIG, 1], [BIG, 1, BIG, 1, BIG]])
def test_an_episode_with_a_stale_index_opens_whole_and_repair_rebuilds_it(tmp_path, sizes):
    steps = sized_steps({"imu": 10, "colour": size} for size in sizes)
    path = write_with_stale_index(tmp_path, steps)
    before, stale = path.read_bytes(), open_episode(path)
    assert_we_read(path, steps)
    assert [episode.length for episode in find_episodes([tmp_path])] == [len(steps)]

    finding = repair_file(path)

    assert (finding.status, finding.episode, finding.damaged_steps) == ("repaired", path, 0)
    assert finding.original.read_bytes() == before
    assert open_episode(path) == stale
    assert_we_read(path, steps)
    assert_stock_rosbag_reads(path, steps)


def test_an_interrupted_recording_of_big_frames_is_recovered(tmp_path):
    steps = sized_steps([{"colour": BIG}] * 3)
    path = repair_file(write_episode(tmp_path, steps=steps, outcome=None)).episode
    assert_we_read(path, steps)
    assert_stock_rosbag_reads(path, steps)
