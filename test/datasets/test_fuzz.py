"""Whatever happens to a bag's bytes, no step comes back changed and no original is lost."""

import os
import shutil
from pathlib import Path

import pytest

from support.episodes import bits, sonar_steps, stock_messages, write_driving, write_episode
from support.fuzz import fuzz
from understudy.datasets.reader import open_episode
from understudy.datasets.repair import repair_file
from understudy.errors import UnderstudyError

FIXTURES = Path(__file__).parents[1] / "fixtures" / "format-1"
SAMPLES = {
    "named steps": write_episode,
    "driving": lambda folder: write_driving(folder, count=12, size=(8, 16)),
    "a plug-in's type": lambda folder: write_episode(folder, steps=list(sonar_steps())),
    "format 1, compressed": lambda _: FIXTURES / "drive.bag",
}


def content(step):
    """All of a step but its link to the one before, which a repair may cut."""
    snapshot = step.snapshot
    return bits([snapshot.id, snapshot.stamp, snapshot.readings, step.proposals, step.result])


@pytest.mark.parametrize("sample", SAMPLES)
def test_a_spoilt_bag_is_read_right_or_refused_and_repair_invents_nothing(
    sample, tmp_path, monkeypatch
):
    monkeypatch.setattr(os, "fsync", lambda _: None)
    sound, folder = open_episode(SAMPLES[sample](tmp_path)), tmp_path / "spoilt"
    whole, path = [content(step) for step in sound.steps()], folder / "run.bag"
    statuses = set()

    def check(data):
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir()
        path.write_bytes(data)
        try:
            episode = open_episode(path)
            assert [content(step) for step in episode.steps()] == whole
            assert (episode.header, episode.result) == (sound.header, sound.result)
        except UnderstudyError as error:
            assert str(error).startswith(str(path)) and "\n" not in str(error)
        finding = repair_file(path)
        statuses.add(finding.status)
        # Or else salvage let a spoilt step by, and the rebuilt bag failed its own check.
        assert finding.status != "failed" or finding.problem.startswith(f"{path}:")
        assert (finding.original or path).read_bytes() == data
        if finding.episode:
            try:
                steps = [content(step) for step in open_episode(finding.episode).steps()]
            except UnderstudyError as error:
                pytest.fail(f"{finding.status}, but {error}")
            assert steps == [step for step in whole if step in steps]
        if finding.status == "repaired":
            assert stock_messages(finding.episode)

    fuzz(check, [sound.path.read_bytes()], cases=60)
    assert {"intact", "repaired"} <= statuses


@pytest.mark.parametrize("fault", [lambda: bytearray(10**9), lambda: [][0], lambda: _spin()])
def test_the_fuzzer_fails_on_too_much_memory_a_traceback_or_too_much_time(fault):
    with pytest.raises(AssertionError, match="case 0 of seed 0"):
        fuzz(lambda data: data == b"12345678" or fault(), [b"12345678"], seconds=0.1)


def _spin():
    while True:
        pass
