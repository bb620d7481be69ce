"""Bags are decoded once, and what the cache gives is always what decoding would."""

import os
import sys
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from zipfile import ZipFile

import numpy as np
import pytest

from support.episodes import make_steps, write_driving, write_episode
from support.training import Listener
from understudy import registry
from understudy.config.inputs import Input
from understudy.config.loading import revise
from understudy.datasets.reader import Episode
from understudy.datasets.review import revise_review
from understudy.errors import UnderstudyError
from understudy.training import cache
from understudy.training.examples import Demonstrations, read_examples

TERRAIN = {"terrain": Input(encoder="terrain")}


@pytest.fixture
def bags(tmp_path, monkeypatch):
    monkeypatch.setenv("UNDERSTUDY_CACHE", str(tmp_path / "cache"))
    return [
        write_episode(tmp_path / "bags", name, make_steps(name, size=(12, 16))) for name in "ab"
    ]


@pytest.fixture
def decoded(monkeypatch):
    """The names of the episodes whose sensor messages were read."""
    names, steps = [], Episode.steps
    monkeypatch.setattr(
        Episode, "steps", lambda self: names.append(self.header.name) or steps(self)
    )
    return names


def read(bags, listener=None, **changes):
    source = Demonstrations.find(bags, Listener())
    source = replace(source, settings=revise(source.settings, changes=changes))
    examples = read_examples(source, TERRAIN, listener or Listener())
    columns = examples.inputs["terrain"], examples.labels, examples.origins, examples.numbers
    return [each.tolist() for each in columns], examples.cameras, examples.left_out


def test_each_episode_is_decoded_once_whatever_the_selection(bags, decoded):
    alone, both = read(bags[:1]), read(bags)
    assert read(bags) == both
    revise_review(bags[1], excluded=True)
    assert read(bags)[0] == alone[0] != both[0] and decoded == ["a", "b"]


def test_other_settings_content_or_code_are_decoded_afresh(bags, decoded, monkeypatch):
    before = read(bags[:1])
    assert read(bags[:1], task={"terrain": {"window": {"x": [0.5, 0.9]}}}) != before
    monkeypatch.setattr(cache, "ENCODING_CODE", (*cache.ENCODING_CODE, "errors.py"))
    assert read(bags[:1]) == before and len(decoded) == 3

    times = bags[0].stat()
    bags[0].unlink()
    write_episode(bags[0].parent, "a", make_steps("a", size=(15, 20)))
    os.utime(bags[0], ns=(times.st_atime_ns, times.st_mtime_ns))
    assert read(bags[:1]) != before


def test_a_bag_that_is_damaged_after_caching_is_still_reported(bags):
    read(bags)
    pixels = make_steps("a", size=(12, 16))[0].snapshot["range"].message.data.tobytes()
    bags[0].write_bytes(bags[0].read_bytes().replace(pixels, pixels[::-1]))
    with pytest.raises(UnderstudyError, match="checksum"):
        read(bags)


def test_a_damaged_entry_is_replaced(bags, decoded):
    before = read(bags[:1])
    (entry,) = cache.folder().iterdir()
    whole = entry.read_bytes()
    for damaged in (b"", whole[:-30], whole[:-400] + bytes([whole[-400] ^ 1]) + whole[-399:]):
        entry.write_bytes(damaged)
        assert read(bags[:1]) == before
    assert read(bags[:1]) == before and len(decoded) == 4


def test_an_interruption_keeps_whole_entries_only(bags, monkeypatch):
    def interrupted(*_):
        raise KeyboardInterrupt

    read(bags[:1])
    monkeypatch.setattr(ZipFile, "writestr", interrupted)
    with pytest.raises(KeyboardInterrupt):
        read(bags)
    assert len(list(cache.folder().iterdir())) == 1


def test_trainings_share_the_cache_and_write_nothing_beside_the_bags(bags):
    beside = sorted(bags[0].parent.iterdir())
    source = Demonstrations.find(bags, Listener())
    with ThreadPoolExecutor(3) as pool:
        first, *others = pool.map(
            lambda _: read_examples(source, TERRAIN, Listener()).inputs["terrain"], range(3)
        )
    assert all(np.array_equal(first, each) for each in others)
    assert len(list(cache.folder().iterdir())) == 2 and sorted(bags[0].parent.iterdir()) == beside


def test_a_cache_that_cannot_be_written_is_named_and_done_without(bags, monkeypatch):
    before, listener = read(bags), Listener()
    monkeypatch.setenv("UNDERSTUDY_CACHE", str(bags[0]))
    assert read(bags, listener) == before
    assert [line.startswith("Cannot cache") for line in listener.lines] == [True]


def test_past_its_limit_the_cache_drops_what_was_used_longest_ago(bags, decoded, monkeypatch):
    read(bags)
    entries = list(cache.folder().iterdir())
    for entry in entries:
        os.utime(entry, (1, 1))
    monkeypatch.setattr(cache, "MAX_BYTES", max(entry.stat().st_size for entry in entries))
    read(bags[:1])
    read(bags)
    assert decoded == ["a", "b", "b"]


PLUGIN = """
import numpy as np
from understudy.encoders import Encoder
from gauge.gain import GAIN

class Gauge(Encoder):
    name, shape, streams = "gauge", (1,), ()

    def encode(self, snapshot):
        return np.array([GAIN])
"""


def test_a_change_anywhere_in_a_plug_ins_package_is_decoded_afresh(bags, tmp_path, monkeypatch):
    package = tmp_path / "gauge"
    package.mkdir()
    (package / "encoder.py").write_text(PLUGIN)
    monkeypatch.syspath_prepend(tmp_path)
    source = Demonstrations.find(bags, Listener())
    for gain in (1, 20):
        (package / "gain.py").write_text(f"GAIN = {gain}")
        monkeypatch.setattr(registry, "_registered", {})
        registry.register(registry.import_class("gauge.encoder:Gauge"))
        examples = read_examples(source, {"gauge": Input(encoder="gauge")}, Listener())
        assert examples.inputs["gauge"].tolist() == [[gain]] * 8
        for name in ("gauge", "gauge.encoder", "gauge.gain"):
            del sys.modules[name]


def test_a_long_episodes_frames_never_gather_in_memory(bags, tmp_path):
    source = Demonstrations.find([write_driving(tmp_path / "long", count=200)], Listener())
    inputs = {"front": source.settings.inputs["front"].with_options(height=300, width=400)}
    for _ in ("decoded", "from the cache"):
        tracemalloc.start()
        examples = read_examples(source, inputs, Listener())
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert peak < examples.inputs["front"].nbytes / 10


def test_with_no_inputs_there_are_still_labels_and_times(bags, tmp_path):
    source = Demonstrations.find([write_driving(tmp_path / "drive", count=9)], Listener())
    examples, steps = read_examples(source, {}, Listener()), list(source.episodes[0].outline())
    assert examples.inputs == {} and examples.numbers.tolist() == list(range(9))
    assert examples.labels == pytest.approx(np.array([step.label for step in steps]))
    assert examples.stamps.tolist() == [step.snapshot.stamp for step in steps]
