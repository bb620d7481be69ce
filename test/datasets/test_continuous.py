"""Recording, repairing and inspecting continuous driving."""

import errno
import json
import os
import re
import shutil
import threading
import tracemalloc
from dataclasses import replace
from pathlib import Path

import pytest

from support.data_commands import understudy
from support.episodes import (
    bits,
    driving_settings,
    driving_steps,
    make_header,
    retimed,
    stock_messages,
    write_driving,
    write_episode,
)
from understudy.datasets.folder import training_episodes
from understudy.datasets.reader import open_episode
from understudy.datasets.repair import repair_file
from understudy.datasets.writer import EpisodeWriter
from understudy.errors import UnderstudyError

SETTINGS = driving_settings()
HEADER = make_header("drive", SETTINGS, driver="teleop")


def test_a_step_is_in_the_file_at_once_and_another_thread_syncs_it(tmp_path, monkeypatch):
    steps, writer = list(driving_steps(count=3)), EpisodeWriter(tmp_path, HEADER)
    threads, synced = set(), threading.Event()
    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", lambda _: (threads.add(threading.get_ident()), synced.set()))
        for step in steps:
            writer.append(step)
        killed = Path(shutil.copy(writer.path, tmp_path / "killed.bag.active"))
        synced.clear()
        assert synced.wait(30) and threading.get_ident() not in threads
        writer.abandon()
    assert bits(list(open_episode(repair_file(killed).episode).steps())) == bits(steps)


def test_a_sync_that_fails_ends_the_recording(tmp_path, monkeypatch):
    def fail(_):
        raise OSError(errno.EIO, "Input/output error")

    writer = EpisodeWriter(tmp_path, HEADER)
    monkeypatch.setattr(os, "fsync", fail)
    with pytest.raises(UnderstudyError, match="Input/output error"):
        for step in driving_steps(count=100_000):
            writer.append(step)


def test_reading_takes_no_memory_per_step_and_stock_rosbag_reads_every_chunk(tmp_path):
    peaks = []
    for count in (100, 1000):
        path = write_driving(tmp_path, f"run{count}", count)
        tracemalloc.start()
        assert sum(1 for _ in open_episode(path).steps()) == count
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] - peaks[0] < 900 * 100  # bytes; a step has over 2,000
    assert len(stock_messages(path)) == 2 + 2 * 1000


def test_repair_goes_on_past_a_stretch_of_zeros(tmp_path):
    path = write_driving(tmp_path, count=50)
    data = bytearray(path.read_bytes())
    data[60_000:64_096] = bytes(4096)
    path.write_bytes(data)
    finding, episode = repair_file(path), open_episode(path)
    assert 1 <= finding.damaged_steps <= 3 and finding.steps + finding.damaged_steps == 50
    assert episode.result.outcome == "success"
    assert sum(not record.previous_action for record in episode.records()) == 2


def test_velocities_mix_whatever_their_limits_but_not_across_types_or_units(tmp_path):
    write_driving(tmp_path, "a", 3)
    write_driving(tmp_path, "b", 3, settings=driving_settings(rate=10))
    assert len(training_episodes([tmp_path])[0]) == 2
    for settings in (driving_settings("ackermann"), driving_settings(unitless=True)):
        path = write_driving(tmp_path, "c", 3, settings=settings)
        with pytest.raises(UnderstudyError, match=r"ackermann|without units"):
            training_episodes([tmp_path])
        path.unlink()


def test_inspect_gives_the_real_rate_gaps_and_ranges_and_not_every_step(tmp_path):
    steps = retimed(driving_steps(count=201), lambda n: 50 + n / 10 + 7 * (n > 100))
    steps[150] = replace(steps[150], intervention="takeover")
    path = write_episode(tmp_path, "drive", steps, settings=SETTINGS, driver="teleop")
    (found,) = json.loads(understudy("inspect", path, "--json").out)["details"]
    assert (found["rate"], found["duration"]) == pytest.approx((10, 19.9))
    assert [gap["step"] for gap in found["gaps"]] == [101]
    turns = [step.label[1] for step in steps]
    angular = found["axes"]["angular"]
    assert (angular["min"], angular["max"], angular["unit"]) == (min(turns), max(turns), "rad/s")
    text = understudy("inspect", path).out
    assert "10.0 Hz" in text and "takeover" in text and len(text.splitlines()) < 30


@pytest.mark.parametrize("write", [write_driving, write_episode])
def test_the_manuals_snippet_runs_on_compressed_and_raw_images(write, tmp_path, capsys):
    page = (Path(__file__).parents[2] / "docs" / "data.md").read_text()
    (snippet,) = re.findall(r"```python\n(.*?)```", page, re.S)
    exec(snippet.replace("episodes/NAME.bag", str(write(tmp_path))), {})
    assert capsys.readouterr().out.splitlines()[0].endswith(", 3)")
