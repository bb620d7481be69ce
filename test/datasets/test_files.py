import subprocess
import sys

from support.episodes import listing, write_episode
from understudy.files import atomic, scratch_folder

KILLED = """
import os, pathlib, sys
from understudy.files import atomic
with atomic(pathlib.Path(sys.argv[1])) as scratch:
    scratch.write_text("half")
    os._exit(9)
"""


def test_what_a_killed_command_left_is_cleared_by_the_next(tmp_path):
    subprocess.run([sys.executable, "-c", KILLED, tmp_path / "a.csv"], timeout=100)
    assert len(listing(tmp_path)) == 1
    (tmp_path / ".understudy-mine.tmp").mkdir()
    with atomic(tmp_path / "b.csv") as scratch:
        scratch.write_text("whole")
    assert listing(tmp_path) == [".understudy-mine.tmp", "b.csv"]


def test_a_running_commands_scratch_is_left_alone(tmp_path):
    with scratch_folder(tmp_path) as folder:
        path = write_episode(folder)
        with scratch_folder(tmp_path):
            assert path.exists()
    assert listing(tmp_path) == []
