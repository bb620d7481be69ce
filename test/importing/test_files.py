"""Bags as people really have them."""

import json
import os
import shutil
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

from support.data_commands import understudy
from support.importing import CORRIDOR, DRIVEN, commands, labelled, run
from support.plain_bags import START, frames, write_bag, write_ros2_bag
from support.shared import ROOT

PYTHON_38 = ROOT / ".build" / "noetic" / "bin" / "python"
RECORDS = [*frames(6), *commands()]


def refused(tmp_path, *paths):
    ran = understudy("import", *paths, "--task", CORRIDOR, "--out", tmp_path / "none")
    assert ran.code == 1
    return ran.err


@pytest.mark.parametrize("storage", ["SQLITE3", "MCAP"])
@pytest.mark.parametrize("metadata", [None, "", "rosbag2_bagfile_information: {version: 99}"])
def test_a_ros_2_bag_needs_no_metadata_and_may_have_any_name(tmp_path, storage, metadata):
    bag = write_ros2_bag(tmp_path / "day" / "run.mcap", RECORDS, storage)
    file = bag / "metadata.yaml"
    file.unlink() if metadata is None else file.write_text(metadata)
    (lone,) = bag.glob("run.mcap.*")
    for number, path in enumerate((bag.parent, bag, lone)):
        run(tmp_path / str(number), path)
        assert labelled(tmp_path / str(number)) == DRIVEN


@pytest.mark.skipif(not PYTHON_38.exists(), reason="scripts/setup has not made Python 3.8's tier")
def test_python_3_8_reads_the_newest_ros_2_bags(tmp_path):
    later = [*frames(6, start=START + 60), *commands(start=START + 60)]
    bags = write_ros2_bag(tmp_path / "a", RECORDS), write_ros2_bag(tmp_path / "b", later, "MCAP")
    command = [PYTHON_38, ROOT / "bin" / "understudy", "import", *bags, "--task", CORRIDOR]
    environment = {"PYTHONPATH": str(ROOT / "src"), "PATH": os.defpath}
    subprocess.run([*command, "--out", tmp_path / "out"], env=environment, check=True)
    assert labelled(tmp_path) == DRIVEN * 2


@pytest.mark.parametrize("compress", ["FILE", "MESSAGE"])
def test_a_compressed_ros_2_bag_is_read(tmp_path, compress):
    run(tmp_path, write_ros2_bag(tmp_path / "run", RECORDS, compress=compress))
    assert labelled(tmp_path) == DRIVEN


@pytest.mark.parametrize("share", [0.7, 0.83])
def test_an_mcap_file_that_was_cut_short_gives_what_it_holds(tmp_path, share):
    records = [*frames(12, size=(100, 160)), *commands()]
    (file,) = write_ros2_bag(tmp_path / "run", records, "MCAP").glob("*.mcap")
    os.truncate(file, int(share * file.stat().st_size))
    assert "cut short" in run(tmp_path, file)["notes"][0] and labelled(tmp_path) == DRIVEN


def test_messages_in_a_killed_recorders_write_ahead_log_are_read(tmp_path):
    (file,) = write_ros2_bag(tmp_path / "run", RECORDS).glob("*.db3")
    with closing(sqlite3.connect(file, isolation_level=None)) as database:
        rows = database.execute("SELECT * FROM messages").fetchall()
        database.executescript("DELETE FROM messages; PRAGMA journal_mode = WAL")
        database.executemany("INSERT INTO messages VALUES (?, ?, ?, ?)", rows)
        run(tmp_path, file)
    assert labelled(tmp_path) == DRIVEN


def test_a_ros_2_bag_that_cannot_be_read_is_named(tmp_path):
    (file,) = write_ros2_bag(tmp_path / "day" / "run", RECORDS).glob("*.db3")
    write_bag(tmp_path / "day" / "good.bag", RECORDS)
    file.write_bytes(b"no database" * 99)
    said = refused(tmp_path, tmp_path / "day")
    assert f"{file}: not a readable bag" in said and "reindex" not in said
    file.unlink()
    assert "run: a ROS 2 bag whose .db3 or .mcap" in refused(tmp_path, tmp_path / "day")


def test_capitals_in_a_name_and_the_realsense_sdks_longer_image_are_read(tmp_path):
    write_bag(tmp_path / "RUN.BAG", RECORDS, suffix=b"\x6f\x12\x83\x3a")
    run(tmp_path, tmp_path)
    assert labelled(tmp_path) == DRIVEN


@pytest.mark.parametrize("split", [False, True])
def test_the_camera_and_the_commands_may_be_in_two_bags(tmp_path, split):
    seen = list(frames(6))
    for number, part in enumerate((seen[:22], seen[22:]) if split else (seen,)):
        write_bag(tmp_path / f"camera_{number}.bag", part)
    write_bag(tmp_path / "commands.bag", commands())
    assert len(run(tmp_path, tmp_path)["episodes"]) == 1 and labelled(tmp_path) == DRIVEN


def test_simultaneous_runs_are_paired_by_folder_or_else_refused(tmp_path):
    for name, start in (("a", START), ("b", START + 0.1)):
        (tmp_path / name).mkdir()
        write_bag(tmp_path / name / "camera.bag", frames(6, start=start))
        write_bag(tmp_path / name / "commands.bag", commands(start=start))
    ran = understudy("import", tmp_path, "--task", CORRIDOR, "--out", tmp_path / "out", "--json")
    assert json.loads(ran.out)["episodes"] == 2 and labelled(tmp_path) == DRIVEN * 2
    for bag in (tmp_path / "b").iterdir():
        bag.rename(tmp_path / "a" / f"other {bag.name}")
    assert "may belong with" in refused(tmp_path, tmp_path / "a")


def test_a_rerun_clears_what_a_killed_import_left(tmp_path):
    bag, out = write_bag(tmp_path / "drive.bag", RECORDS), tmp_path / "out"
    dying = (
        "import os; from understudy.datasets.writer import EpisodeWriter;"
        "EpisodeWriter.finish = lambda *_: os.kill(os.getpid(), 9);"
        "from understudy.cli.main import main; main()"
    )
    ran = subprocess.run([sys.executable, "-c", dying, "import", bag, "--out", out], check=False)
    assert ran.returncode == -signal.SIGKILL and [path.name[0] for path in out.iterdir()] == ["."]
    (episode,) = run(tmp_path, bag, task=None)["episodes"]
    assert sorted(out.iterdir()) == [Path(episode), out / "task.yaml"]


def test_a_renamed_episode_is_not_imported_again(tmp_path):
    bag = write_bag(tmp_path / "drive.bag", RECORDS)
    Path(run(tmp_path, bag)["episodes"][0]).rename(tmp_path / "out" / "corridor.bag")
    assert run(tmp_path, bag)["episodes"] == []


@pytest.mark.parametrize("place", ["out", "out/discarded"])
def test_a_bag_that_was_imported_in_format_1_is_not_imported_again(tmp_path, place):
    (tmp_path / place).mkdir(parents=True)
    earlier = tmp_path / place / "20200913-122640-imported-12345678-001.bag"
    shutil.copy(ROOT / "test" / "fixtures" / "format-1" / "imported.bag", earlier)
    result = run(tmp_path, write_bag(tmp_path / "drive.bag", RECORDS))
    assert (result["episodes"], result["already_imported"]) == ([], [str(earlier)])
