"""The simulated tutorials, command by command, at a small size.

Their launches, and the tutorial on your own robot, are in test/ros.
"""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from support.data_commands import understudy
from support.manual import DOCS, commands

COMMAND = Path(sys.executable).with_name("understudy")


@pytest.fixture(autouse=True)
def in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("OMP_NUM_THREADS", "1")


def run(words, episodes=1):
    """Return what the command prints. A later option replaces an earlier one."""
    words = words[1:]
    if "--episodes" in words:
        words += ["--episodes", str(episodes), "--jobs", "1"]
    if "resnet18" not in words:
        code, out, err = understudy(*words)
    else:  # Torch's optimisers crash a process in which MuJoCo has rendered.
        done = subprocess.run([COMMAND, *words, "--epochs", "1"], capture_output=True, text=True)
        code, out, err = done.returncode, done.stdout, done.stderr
    assert code == 0, err
    return out


def scored():
    return [Path(each["policy"]).name for each in json.loads(Path("scores.json").read_text())]


def test_the_stepfield_tutorial_ends_in_a_tree_of_demonstrations_and_corrections():
    *before, retrain = commands(DOCS / "tutorial-stepfield.md", "understudy ")
    printed = "".join(map(run, before))
    assert "Majority baseline" in printed and "Wrote tree.json" in printed
    assert scored() == ["tree.json", "forward", "expert"]
    assert "Next disagreement" in Path("report.html").read_text("utf-8")

    # The expert stands in for the operator, who takes over in the page's launch.
    assert understudy("collect", "--episodes", 1, "--seed", 50, "--out", "corrections").code == 0
    assert "in 3 simulated episodes" in run(retrain)


def test_the_pick_tutorial_trains_a_clone_and_tries_it_in_a_furnished_room():
    collect, *rest = commands(DOCS / "tutorial-pick.md", "understudy ")
    assert "3 successes" in run(collect, episodes=3)
    *_, compared = map(run, rest)
    assert scored() == ["pick.onnx", "expert"]
    assert all(Path(name).stat().st_size for name in ("pick.curves.png", "runs.mp4", "report.html"))
    assert "pick.onnx" in compared and "furnished" in compared
